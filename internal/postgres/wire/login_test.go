package wire_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

func code(err error) string {
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return e.Code
	}
	return fmt.Sprint(err)
}

func selfSigned(t *testing.T) *tls.Config {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{"localhost"}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
}

func TestRefusedLogins(t *testing.T) {
	r := startRelay(t, nil)
	for options, want := range map[string]string{
		"password=wrong":       "28P01",
		"user=nobody":          "28P01",
		"dbname=other":         "3D000",
		"replication=database": "0A000",
		"options=-x":           "42601",
		"nonesuch=1":           "42704",
		"client_encoding=GBK":  "0A000",
	} {
		_, err := pgconn.Connect(t.Context(), r.url()+"?"+options)
		equal(t, options+" "+code(err), options+" "+want)
	}
}

func TestStartupSettings(t *testing.T) {
	r := startRelay(t, nil)
	options := url.Values{
		"options":  {`-c work_mem=7MB  --default-statistics-target=7 -capp.x=it's\ \\é -c timezone=UTC`},
		"TimeZone": {"Asia/Tokyo"},
	}
	suffix := "?" + strings.ReplaceAll(options.Encode(), "+", "%20")
	show := simple("SHOW work_mem", "SHOW default_statistics_target", "SHOW app.x", "SHOW timezone")
	equal(t, exchange(t, r.url()+suffix, show), exchange(t, r.db.URL()+suffix, show))
	relayed, direct := open(t, r.url()+suffix), open(t, r.db.URL()+suffix)
	for _, name := range []string{"TimeZone", "server_version", "client_encoding", "session_authorization", "integer_datetimes"} {
		equal(t, relayed.ParameterStatus(name), direct.ParameterStatus(name))
	}
}

func TestNegotiation(t *testing.T) {
	r := startRelay(t, nil)
	equal(t, len(open(t, r.url()).SecretKey()), 4)
	equal(t, len(open(t, r.url()+"?min_protocol_version=3.2").SecretKey()), 32)

	conn, err := net.Dial("tcp", r.address)
	must(t, err)
	var data []byte
	for _, message := range (script{&pgproto3.GSSEncRequest{}, &pgproto3.SSLRequest{},
		&pgproto3.StartupMessage{ProtocolVersion: 3<<16 | 9, Parameters: map[string]string{"user": "u", "_pq_.x": "1"}}}) {
		data, err = message.Encode(data)
		must(t, err)
	}
	const want = "NNv\x00\x00\x00\x13\x00\x03\x00\x02\x00\x00\x00\x01_pq_.x\x00R"
	equal(t, fmt.Sprintf("%.23q", sendAll(t, conn, data)), fmt.Sprintf("%q", want))
}

func TestCancelOverTLS(t *testing.T) {
	r := startRelay(t, selfSigned(t))
	direct := connect(t, r.connector)
	for _, version := range []string{"3.0", "3.2"} {
		c := open(t, r.url()+"?sslmode=require&min_protocol_version="+version)
		reader := c.Exec(t.Context(), "SELECT pg_sleep(15)")
		for scalar(t, direct, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'") == "0" {
			must(t, shard.Exec(direct, "SELECT pg_sleep(0.01)"))
		}
		must(t, c.CancelRequest(t.Context()))
		equal(t, code(reader.Close()), sqlerr.Canceled.Code)
	}
	equal(t, scalar(t, connect(t, newConnector(t, r.url()+"?sslmode=require")), "SELECT 1"), "1")
}

func TestPsql(t *testing.T) {
	r := startRelay(t, selfSigned(t))
	psql := func(url string) string {
		output, err := exec.CommandContext(t.Context(), "psql", "-X", url, "-c", `\d pg_am`, "-c", "SELEC", "-c", "SELECT 'é', NULL").CombinedOutput()
		must(t, err)
		return string(output)
	}
	equal(t, psql(r.url()+"?sslmode=require"), psql(r.db.URL()))
}

func TestDrain(t *testing.T) {
	r := startRelay(t, nil)
	idle, busy := open(t, r.url()), open(t, r.url())
	must(t, busy.Exec(t.Context(), "BEGIN").Close())
	r.drain()
	expectFarewell := func(c *pgconn.PgConn) {
		message, err := c.Frontend().Receive()
		must(t, err)
		equal(t, spell(t, message), "FATAL 57P01 ")
		_, err = c.Frontend().Receive()
		equal(t, errors.Is(err, io.ErrUnexpectedEOF), true)
	}
	expectFarewell(idle)
	must(t, busy.Exec(t.Context(), "SELECT 1").Close())
	must(t, busy.Exec(t.Context(), "COMMIT").Close())
	expectFarewell(busy)
}
