package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"net"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	loginTimeout  = 10 * time.Second
	maxLogin      = 64 << 10 // the largest packet before a client has proved its password
	challengeSize = 20

	honouredFlags = resultFlags | mysql.CLIENT_LONG_FLAG | mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_PROTOCOL_41 |
		mysql.CLIENT_TRANSACTIONS | mysql.CLIENT_SECURE_CONNECTION | mysql.CLIENT_MULTI_STATEMENTS |
		mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS | mysql.CLIENT_PLUGIN_AUTH |
		mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA | mysql.CLIENT_DEPRECATE_EOF | mysql.CLIENT_LOCAL_FILES | mysql.CLIENT_SESSION_TRACK
	// Without these a client speaks the protocol of MySQL 4.0.
	modernFlags = mysql.CLIENT_PROTOCOL_41 | mysql.CLIENT_SECURE_CONNECTION
)

// credentials is what a client sends to log in or to change its user.
type credentials struct {
	user, database, plugin string
	proof                  []byte
	collation              int
}

var insecureTransport = sqlerr.Condition{Number: 3159, State: "HY000"}

func handshakeError() *sqlerr.Error { return sqlerr.New(badHandshake, "Bad handshake") }

// logIn runs the handshake and opens the session.
func (p *peer) logIn(ctx context.Context) error {
	if err := p.restrict(); err != nil {
		return err
	}
	config := p.listener.server.TLS()
	offered, err := p.greet(config != nil)
	if err != nil {
		return err
	}
	packet, err := p.read()
	if err == nil && uint32((&fields{rest: packet}).fixed(4))&mysql.CLIENT_SSL != 0 {
		if config == nil {
			return p.hangUp(handshakeError().WithHint("This server has no TLS"))
		}
		early := bytes.Clone(p.in.window[p.in.from:p.in.to]) // the start of the TLS handshake
		p.in.from = p.in.to
		p.attach(tls.Server(socket.Prefixed(p.socket, early), config))
		packet, err = p.read()
	} else if err == nil && p.listener.server.RequiresTLS() && !socket.IsUnix(p.socket) {
		return p.hangUp(sqlerr.New(insecureTransport, "Connections using insecure transport are prohibited").WithHint("Turn on TLS in the client."))
	}
	if err != nil {
		return err
	}
	c, ok := p.parseResponse(packet, offered)
	if !ok {
		return p.hangUp(handshakeError())
	}
	p.multiStatements = p.has(mysql.CLIENT_MULTI_STATEMENTS)
	return p.admit(ctx, c)
}

// restrict sets the limits that hold until admit has checked a password.
func (p *peer) restrict() error {
	p.in.limit = maxLogin
	return p.socket.SetDeadline(time.Now().Add(loginTimeout))
}

// greet sends the first packet, and returns the capabilities that it offers.
func (p *peer) greet(secure bool) (offered uint32, err error) {
	defaults := p.listener.server.Defaults()
	p.id, p.version = p.listener.server.NewID(), parseVersion(defaults.Report(reportedVersion))
	p.challenge = make([]byte, challengeSize)
	_, _ = rand.Read(p.challenge) // it never fails
	for i, b := range p.challenge {
		p.challenge[i] = '0' + b%64 // clients read it as text
	}
	offered = honouredFlags
	if secure {
		offered |= mysql.CLIENT_SSL
	}
	if !p.version.mariaDB { // MariaDB tells itself apart by the lack of this flag
		offered |= mysql.CLIENT_LONG_PASSWORD
	}
	p.out.begin()
	b := append(p.out.b, 10) // the protocol's version
	if p.version.mariaDB && p.version.number < 110000 {
		b = append(b, mariaDBPrefix...)
	}
	b = appendUint32(append(append(b, p.version.text...), 0), p.id)
	b = appendUint16(append(append(b, p.challenge[:8]...), 0), uint16(offered))
	b = appendUint16(append(b, greetedID(defaults)), statusFlags(defaults, shard.Idle))
	b = append(appendUint16(b, uint16(offered>>16)), challengeSize+1)
	if b = append(b, make([]byte, 10)...); p.version.extendsMetadata() {
		b[len(b)-4] = extendedMetadata
	}
	b = append(append(b, p.challenge[8:]...), 0)
	p.out.b = append(append(b, p.version.defaultPlugin()...), 0)
	p.out.end()
	return offered, p.flush()
}

func (v version) defaultPlugin() string {
	if v.mariaDB || v.number < 80000 {
		return mysql.AUTH_NATIVE_PASSWORD
	}
	return mysql.AUTH_CACHING_SHA2_PASSWORD
}

// parseResponse reads the answer to the greeting, and notes the agreed capabilities.
func (p *peer) parseResponse(packet []byte, offered uint32) (c credentials, ok bool) {
	f := fields{rest: packet}
	asked := uint32(f.fixed(4))
	p.capabilities = asked & offered
	f.take(4) // the client's largest packet
	c.collation = int(f.fixed(1))
	f.take(19)
	p.extended = f.fixed(4)&extendedMetadata != 0 && asked&mysql.CLIENT_LONG_PASSWORD == 0 && p.version.extendsMetadata()
	c.user = string(f.terminated())
	if p.has(mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA) {
		c.proof = f.counted()
	} else {
		c.proof = f.take(int(f.fixed(1)))
	}
	if p.has(mysql.CLIENT_CONNECT_WITH_DB) {
		c.database = string(f.terminated())
	}
	c.plugin = string(f.terminated())
	return c, !f.bad && p.capabilities&modernFlags == modernFlags
}

// changeUser replaces the session. A failure ends the connection, as on MySQL.
func (p *peer) changeUser(ctx context.Context, packet []byte) error {
	p.closeSession()
	if err := p.restrict(); err != nil {
		return err
	}
	f := fields{rest: packet}
	c := credentials{user: string(f.terminated())}
	c.proof = f.take(int(f.fixed(1)))
	c.database = string(f.terminated())
	if len(f.rest) > 0 {
		c.collation, c.plugin = int(f.fixed(2)), string(f.terminated())
	}
	if f.bad {
		return p.hangUp(malformedError())
	}
	return p.admit(ctx, c)
}

// admit checks the password and opens a session.
func (p *peer) admit(ctx context.Context, c credentials) error {
	if err := p.agreeOnPlugin(&c); err != nil {
		return err
	}
	server := p.listener.server
	password, known := server.Password(c.user)
	prove := mysql.CalcNativePassword
	if c.plugin == mysql.AUTH_CACHING_SHA2_PASSWORD {
		prove = mysql.CalcCachingSha2Password
	}
	if !known {
		password = string(p.challenge) // so that the refusal takes as long
	}
	if subtle.ConstantTimeCompare(c.proof, prove(p.challenge, []byte(password))) != 1 || !known {
		return p.hangUp(p.accessDenied(c))
	}
	if c.plugin == mysql.AUTH_CACHING_SHA2_PASSWORD {
		p.out.packet([]byte{mysql.MORE_DATE_HEADER, mysql.CACHE_SHA2_FAST_AUTH})
	}
	p.drain.End()
	p.in.limit = maxPayload
	p.in.large.release()
	if err := p.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	hello := endpoint.Hello{
		ID: p.id, Database: c.database,
		Login:           shard.Login{User: c.user, Password: password, Flags: p.capabilities & resultFlags},
		MultiStatements: true, // COM_SET_OPTION can change it, so peer.query checks
	}
	hello.Setup, hello.Names = p.version.collationSetup(c.collation, server.Defaults().Report(reportedCollation))
	session, err := server.Open(ctx, hello)
	if err != nil {
		return p.hangUp(err)
	}
	p.session, p.tracked, p.conditions = session, session.Settings(), 0
	session.OnDeallocate(func(string) bool { return false }) // this protocol's statements have no names
	if c.database == "" {
		p.sendOK()
	} else {
		p.sendUsed(c.database)
	}
	return p.flush()
}

// agreeOnPlugin asks for a new proof, unless the client used the plugin of the greeting. One that
// prefers another may not have sent a proof at all.
func (p *peer) agreeOnPlugin(c *credentials) (err error) {
	switch {
	case !p.has(mysql.CLIENT_PLUGIN_AUTH) || c.plugin == "":
		c.plugin = mysql.AUTH_NATIVE_PASSWORD
		return nil
	case c.plugin == p.version.defaultPlugin():
		return nil
	case c.plugin != mysql.AUTH_NATIVE_PASSWORD && c.plugin != mysql.AUTH_CACHING_SHA2_PASSWORD:
		c.plugin = p.version.defaultPlugin()
	}
	p.out.packet([]byte("\xfe" + c.plugin + "\x00" + string(p.challenge) + "\x00"))
	if err := p.flush(); err != nil {
		return err
	}
	c.proof, err = p.read()
	return err
}

func (p *peer) accessDenied(c credentials) error {
	host, _, err := net.SplitHostPort(p.socket.RemoteAddr().String())
	if err != nil {
		host = "localhost"
	}
	using := "YES"
	if len(c.proof) <= 1 { // some clients send a zero for no password
		using = "NO"
	}
	return sqlerr.New(sqlerr.AccessDenied, "Access denied for user '%.128s'@'%s' (using password: %s)", c.user, host, using)
}
