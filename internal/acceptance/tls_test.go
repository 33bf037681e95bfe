package acceptance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"database/sql"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	sqldriver "github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// authority is a folder with ca.pem, and with cert.pem and key.pem, which that has signed for localhost.
type authority struct {
	dir   string
	files map[string]string
}

func newAuthority(t *testing.T) authority {
	a := authority{t.TempDir(), map[string]string{}}
	keep := func(name, kind string, der []byte) {
		a.files[name] = string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
		if err := os.WriteFile(a.path(name), []byte(a.files[name]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	from, to := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	root := &x509.Certificate{
		Subject: pkix.Name{CommonName: "authority"}, NotBefore: from, NotAfter: to, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "localhost"}, NotBefore: from, NotAfter: to, DNSNames: []string{"localhost"}}
	rootKey, key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	keep("ca.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, root, root, rootKey.Public(), rootKey)))
	keep("cert.pem", "CERTIFICATE", must(x509.CreateCertificate(rand.Reader, leaf, root, key.Public(), rootKey)))
	keep("key.pem", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
	return a
}

func (a authority) path(name string) string { return filepath.Join(a.dir, name) }

// ping logs in with a real driver, over TLS with all checks if an authority is given.
func ping(t *testing.T, at testdb.Database, trusted *authority, options string) error {
	if at.Dialect == "postgres" {
		mode := "disable"
		if trusted != nil {
			mode, at.Host = "verify-full&sslrootcert="+trusted.path("ca.pem"), strings.Replace(at.Host, "127.0.0.1", "localhost", 1)
		}
		address := at.URL() + "?sslmode=" + mode + options
		if filepath.IsAbs(at.Host) {
			address = fmt.Sprintf("host=%s port=6432 user=%s password=%s dbname=%s", filepath.Dir(at.Host), at.User, at.Password, at.Name)
		}
		c, err := pgconn.Connect(t.Context(), address)
		if err != nil {
			return err
		}
		defer func() { _ = c.Close(t.Context()) }()
		return c.Ping(t.Context())
	}
	config := sqldriver.NewConfig()
	config.Addr, config.User, config.Passwd, config.DBName, config.Logger = at.Host, at.User, at.Password, at.Name, &sqldriver.NopLogger{}
	if filepath.IsAbs(at.Host) {
		config.Net = "unix"
	}
	if trusted != nil {
		config.TLS = &tls.Config{ServerName: "localhost", RootCAs: x509.NewCertPool()}
		config.TLS.RootCAs.AppendCertsFromPEM([]byte(trusted.files["ca.pem"]))
	}
	db := sql.OpenDB(must(sqldriver.NewConnector(config)))
	defer func() { _ = db.Close() }()
	return db.PingContext(t.Context())
}

func expectError(t *testing.T, what string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("%s: got %v, want %q", what, err, want)
	}
}

func TestTLSTowardsClients(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		a, other := newAuthority(t), newAuthority(t)
		r := StartOn(t, dialect, 1, fmt.Sprintf("tls: {cert: %s, key: %s, required: true}\n", a.path("cert.pem"), a.path("key.pem")))
		at := r.Proxy.Database
		expectError(t, "its authority", ping(t, at, &a, ""), "")
		expectError(t, "another authority", ping(t, at, &other, ""), "certificate")
		expectError(t, "without TLS", ping(t, at, nil, ""), map[string]string{"postgres": "28000", "mysql": "3159"}[dialect])
		if dialect == "postgres" {
			for _, options := range []string{"&channel_binding=require", "&channel_binding=disable", "&sslnegotiation=direct"} {
				expectError(t, options, ping(t, at, &a, options), "")
			}
		}
		denied := map[string]string{"postgres": "28P01", "mysql": "1045"}[dialect]
		for _, login := range [][2]string{{at.User, ""}, {at.User, "wrong"}, {"nobody", ""}, {"nobody", at.Password}} {
			at.User, at.Password = login[0], login[1]
			expectError(t, fmt.Sprint(login), ping(t, at, &a, ""), denied)
		}
	})
}

// testUnixSocket also shows that a socket needs no TLS, and that a dead proxy's is taken over.
func testUnixSocket(p program, dialect string) {
	a := newAuthority(p.t)
	r := prepareOn(p.t, dialect, 1, fmt.Sprintf("tls: {cert: %s, key: %s, required: true}\n", a.path("cert.pem"), a.path("key.pem")))
	dir := must(os.MkdirTemp("", "socket")) // a test's own can be too long for a socket
	p.t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, ".s.PGSQL.6432")
	left := must(net.ListenUnix("unix", &net.UnixAddr{Name: socket}))
	left.SetUnlinkOnClose(false)
	_ = left.Close()
	path := p.file(strings.Replace(string(must(os.ReadFile(r.Path))), "127.0.0.1:0", socket, 1))
	p.serve(path).await("serving")
	p.expect(1, "already in use", "serve", "--config", path)
	expectError(p.t, "on the socket", ping(p.t, r.loginAt(socket), nil, ""), "")
}

// startSecure starts a server whose user "secure" must show a certificate, and so use TLS.
func startSecure(t *testing.T, dialect string, a authority) *localdb.Server {
	o := localdb.Options{Quick: true, Files: a.files, Arguments: []string{"--ssl-ca=../ca.pem", "--ssl-cert=../cert.pem", "--ssl-key=../key.pem"}}
	admin, setup := "", "CREATE USER secure IDENTIFIED BY 'hunter2' REQUIRE X509; GRANT ALL ON *.* TO secure"
	if dialect == "postgres" {
		a.files["hba"] = "host all lab all scram-sha-256\nhostssl all secure all scram-sha-256 clientcert=verify-ca\n"
		o.Arguments = []string{"--ssl=on", "--ssl_ca_file=../ca.pem", "--ssl_cert_file=../cert.pem", "--ssl_key_file=../key.pem", "--hba_file=hba"}
		admin, setup = "postgres", "CREATE USER secure SUPERUSER PASSWORD 'hunter2'"
	}
	server, err := localdb.Start(t.Context(), dialect, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	c := Connect(t, testdb.Database{Dialect: dialect, Host: server.Host, User: server.User, Password: server.Password, Name: admin})
	for _, sql := range []string{setup, "CREATE DATABASE origin", "CREATE DATABASE a", "CREATE DATABASE b"} {
		c.Must(sql)
	}
	return server
}

func testTLSTowardsServers(p program, dialect string) {
	a, other := newAuthority(p.t), newAuthority(p.t)
	server := startSecure(p.t, dialect, a)
	_, port, _ := net.SplitHostPort(server.Host)
	modes := map[string]string{"off": "DISABLED", "chain": "VERIFY_CA", "name": "VERIFY_IDENTITY"}
	options := "ssl-mode=%s&ssl-cert=%s&ssl-key=%s&ssl-ca=%s"
	if dialect == "postgres" {
		modes, options = map[string]string{"off": "disable", "chain": "verify-ca", "name": "verify-full"}, "sslmode=%s&sslcert=%s&sslkey=%s&sslrootcert=%s"
	}
	url := func(host, database, mode string, trusted authority) string {
		query := fmt.Sprintf(options, modes[mode], a.path("cert.pem"), a.path("key.pem"), trusted.path("ca.pem"))
		if mode == "off" {
			query, _, _ = strings.Cut(query, "&")
		}
		return fmt.Sprintf("%s://secure:hunter2@%s:%s/%s?%s", dialect, host, port, database, query)
	}
	file := func(first, rest string) string {
		return p.file("listen: 127.0.0.1:0\ndatabase: app\nusers: {secure: hunter2}\nshards:\n  a: " + first + "\n  b: " + url("127.0.0.1", "b", "chain", a) + "\n" + petTable + rest)
	}
	for _, bad := range []struct {
		host, mode string
		trusted    authority
		want       string
	}{
		{"localhost", "off", a, "no encryption|Access denied"}, {"localhost", "name", other, "certificate signed by unknown"},
		{"localhost", "chain", other, "certificate signed by unknown"}, {"127.0.0.1", "name", a, "IP SANs"},
	} {
		out := p.expect(1, bad.want, "serve", "--config", file(url(bad.host, "a", bad.mode, bad.trusted), ""))
		out += p.expect(1, bad.want, "advise", "--source", url(bad.host, "origin", bad.mode, bad.trusted))
		if strings.Contains(out, "hunter2") {
			p.t.Errorf("a password is shown: %s", out)
		}
	}

	origin := Connect(p.t, testdb.Database{Dialect: dialect, Host: server.Host, User: server.User, Password: server.Password, Name: "origin"})
	origin.Must("CREATE TABLE pet (id int PRIMARY KEY); INSERT INTO pet VALUES (1), (2)")
	first := url("localhost", "a", "name", a)
	path := file(first, "source: "+url("localhost", "origin", "name", a))
	p.expect(0, "", "replicate", "--until-caught-up", "--config", path)
	origin.Must("INSERT INTO pet VALUES (3), (4)")
	p.expect(0, "", "replicate", "--until-caught-up", "--config", path)
	testPassage(p, dialect, path)
	p.expect(0, "", "replicate", "--remove", "--config", path)

	s := p.serve(file(first, ""))
	at := testdb.Database{Dialect: dialect, Host: s.await(`serving listen=(\S+)`), User: "secure", Password: "hunter2", Name: logicalName}
	c := Connect(p.t, at)
	if n := c.Must("SELECT count(*) FROM pet").First(); n != "4" {
		p.t.Errorf("%s rows came over TLS, want 4", n)
	}
	testCancel(p.t, c, at)
	c.Close()
	s.signal(syscall.SIGTERM)
}

// testPassage shows that the guards hold while clients still reach the source.
func testPassage(p program, dialect, path string) {
	s := p.serve(path)
	at := testdb.Database{Dialect: dialect, Host: s.await(`serving listen=(\S+)`), User: "secure", Password: "hunter2", Name: logicalName}
	c := Connect(p.t, at)
	for _, sql := range map[string][]string{
		"postgres": {"DROP TABLE shardway.fence", "DO $$ BEGIN DELETE FROM shardway.fence; END $$"},
		"mysql":    {"DROP TABLE _shardway_fence", "SELECT * FROM a.pet"},
	}[dialect] {
		for _, prepared := range []bool{false, true} {
			if o := c.Run(Step{SQL: sql, Prepared: prepared}); !o.Refused() {
				p.t.Errorf("%s: %v", sql, o)
			}
		}
	}
	testCancel(p.t, c, at)
	c.Close()
	s.signal(syscall.SIGTERM)
	_ = s.Wait()
}

// testCancel stops a statement that would outlast the test.
func testCancel(t *testing.T, c *Client, at testdb.Database) {
	cancel, ended := canceller(t, at, c), make(chan Outcome)
	go func() {
		ended <- c.Try(map[string]string{"postgres": "SELECT pg_sleep(999)", "mysql": "SELECT id FROM pet WHERE id = 1 AND SLEEP(999) = 0"}[at.Dialect])
	}()
	for {
		select {
		case o := <-ended:
			if o.Err != nil && o.Code != "57014" && o.Code != "1317" {
				t.Errorf("a statement that was cancelled gave %v", o)
			}
			return
		case <-time.After(50 * time.Millisecond):
			cancel()
		}
	}
}
