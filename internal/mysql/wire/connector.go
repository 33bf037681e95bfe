package wire

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	connectTimeout = 3 * time.Second
	shardWindow    = 32 << 10

	// resultFlags are the capabilities that a client passes on to its shard connections.
	resultFlags = mysql.CLIENT_FOUND_ROWS | mysql.CLIENT_IGNORE_SPACE
	// neededFlags are what a shard must offer.
	neededFlags = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_PLUGIN_AUTH | mysql.CLIENT_DEPRECATE_EOF
)

var urlOptions = []string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "tls", "socket"}

var primary = shard.Primary{
	SQL: "SELECT CONCAT_WS(' ', @@hostname, @@port, @@server_id) FROM DUAL WHERE NOT @@read_only", Codec: Codec{},
}

// connector implements shard.Connector.
type connector struct {
	network, address string
	owner            shard.Login
	tls              *tls.Config
	tlsOptional      bool
	names            renamer
}

// NewConnector returns a connector for mysql://user:password@host[:port]/database, which takes
// urlOptions. Its connections show logicalDatabase in place of the shard's own name.
func NewConnector(address, logicalDatabase string) (shard.Connector, error) {
	return primary.Follow(address, func(address string) (shard.Connector, error) { return newConnector(address, logicalDatabase) })
}

func newConnector(address, logicalDatabase string) (shard.Connector, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "mysql" { // the parser's error would show the password
		return nil, errors.New("the URL is not of the form mysql://user:password@host:port/database")
	}
	k := &connector{network: "tcp", names: renamer{own: strings.TrimPrefix(u.Path, "/"), logical: logicalDatabase}}
	if k.names.own == "" {
		return nil, errors.New("the URL names no database: end it with /NAME")
	}
	k.owner.User = u.User.Username()
	k.owner.Password, _ = u.User.Password()
	host := cmp.Or(u.Hostname(), "localhost")
	k.address = net.JoinHostPort(host, cmp.Or(u.Port(), "3306"))
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the URL's options: %w", err)
	}
	for name := range options {
		if !slices.Contains(urlOptions, name) {
			return nil, fmt.Errorf("the URL has the unknown option %q: the options are %s", name, strings.Join(urlOptions, ", "))
		}
	}
	if options.Has("socket") {
		k.network, k.address = "unix", options.Get("socket")
	}
	if err := k.setTLS(options, host); err != nil {
		return nil, err
	}
	return k, nil
}

// Database implements shard.Connector.
func (k *connector) Database() string { return k.names.own }

// Connect implements shard.Connector.
func (k *connector) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	if login.User == "" {
		login.User, login.Password = k.owner.User, k.owner.Password
	}
	c, err := k.open(ctx, login, (*conn).readDefaults)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// open logs in and calls first, all within the time-out and ctx.
func (k *connector) open(ctx context.Context, login shard.Login, first func(*conn) error) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	dialed, err := new(net.Dialer).DialContext(ctx, k.network, k.address)
	if err != nil {
		return nil, err
	}
	quick := socket.Quick(dialed)
	stop := context.AfterFunc(ctx, func() { _ = quick.Close() })
	c := &conn{connector: k, login: login, socket: quick}
	c.in = reader{source: quick, window: make([]byte, shardWindow), limit: shardWindow}
	if err = c.logIn(ctx); err == nil {
		err = first(c)
	}
	if !stop() {
		err = fmt.Errorf("logging in to %s: %w", k.address, ctx.Err())
	}
	if err != nil {
		_ = quick.Close()
		return nil, err
	}
	return c, nil
}

// logIn reads the greeting, which decides on TLS, and lets go-mysql do the rest.
func (c *conn) logIn(ctx context.Context) error {
	k := c.connector
	greeting, err := c.in.next()
	if err != nil {
		return fmt.Errorf("reading the greeting of %s: %w", k.address, err)
	}
	offered, err := c.readGreeting(greeting)
	if err != nil {
		return err
	}
	var again writer
	again.packet(greeting)
	dial := func(context.Context, string, string) (net.Conn, error) {
		if c.version.extendsMetadata() {
			return socket.Prefixed(&extending{Conn: c.socket}, again.b), nil
		}
		return socket.Prefixed(c.socket, again.b), nil
	}
	session, err := client.ConnectWithDialer(ctx, k.network, k.address, c.login.User, c.login.Password, k.names.own, dial,
		func(session *client.Conn) error { return c.configure(session, offered) })
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return k.names.serverError(refusal.Code, refusal.State, refusal.Message)
	} else if err != nil {
		return fmt.Errorf("logging in to %s: %w", k.address, err)
	}
	if secure, ok := session.Conn.Conn.(*tls.Conn); ok {
		c.socket = secure
	}
	c.in.source, c.in.limit, c.maxPacket = c.socket, maxPayload, maxPayload
	return nil
}

// readGreeting notes the connection's id, and returns the server's capabilities.
func (c *conn) readGreeting(greeting []byte) (offered uint32, err error) {
	f := fields{rest: greeting}
	protocol := f.fixed(1)
	if byte(protocol) == mysql.ERR_HEADER {
		return 0, c.connector.names.parseError(greeting)
	}
	c.version = parseVersion(string(f.terminated()))
	c.id = f.fixed(4)
	f.take(8 + 1) // the start of the challenge
	offered = uint32(f.fixed(2))
	c.greeted = byte(f.fixed(1))
	f.take(2) // the status
	offered |= uint32(f.fixed(2)) << 16
	challenge := int(f.fixed(1))
	f.take(10 + max(challenge-8, 13))
	if f.bad || protocol != 10 || offered&neededFlags != neededFlags || bytes.IndexByte(f.rest, 0) < 0 {
		return 0, fmt.Errorf("%s does not speak the protocol of MySQL 5.7, MariaDB 10.2 or later", c.connector.address)
	}
	return offered, nil
}

func (c *conn) configure(session *client.Conn, offered uint32) error {
	session.BufferSize = 1 << 10 // it only reads the login
	session.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
	if k := c.connector; !k.tlsOptional || offered&mysql.CLIENT_SSL != 0 {
		session.SetTLSConfig(k.tls)
	}
	wanted := mysql.CLIENT_MULTI_STATEMENTS | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS | mysql.CLIENT_LOCAL_FILES |
		c.login.Flags&resultFlags
	for ; wanted != 0; wanted &= wanted - 1 {
		if err := session.SetCapability(wanted & -wanted); err != nil {
			return err
		}
	}
	return nil
}

// Cancel implements shard.Conn.
func (c *conn) Cancel(ctx context.Context) error {
	killer, err := c.connector.open(ctx, c.login, func(killer *conn) error {
		err := shard.Exec(killer, fmt.Sprint("KILL QUERY ", c.id))
		if sqlerr.Is(err, noSuchThread) {
			return nil
		}
		return err
	})
	if err == nil {
		killer.Close()
	}
	return err
}
