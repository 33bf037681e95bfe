package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	loginTimeout = 30 * time.Second
	// maxLoginMessage is the longest message of a client that has not logged in.
	maxLoginMessage = 10000

	protocol32    = 3<<16 | 2
	cancelRequest = 1234<<16 | 5678
	sslRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

// login takes a client from its first byte to an open session. A cancel request ends in io.EOF.
func (c *client) login(ctx context.Context) error {
	if !c.drain.Begin() {
		return endpoint.ErrDrained
	}
	hello, err := c.greet()
	if !c.drain.End() {
		return endpoint.ErrDrained
	}
	if err != nil {
		return err
	}
	if err := c.socket.SetDeadline(time.Time{}); err != nil {
		return err
	}
	if hello.Database != c.server.Database() {
		return sqlerr.New(sqlerr.UnknownDatabase, "database %q does not exist", hello.Database)
	}
	hello.ID = c.server.NewID()
	if c.session, err = c.server.Open(context.WithoutCancel(ctx), hello); err != nil {
		return sqlerr.From(err)
	}
	c.session.OnDeallocate(c.deallocate)
	c.reportSettings()
	w := c.output()
	w.begin('K')
	w.uint32(hello.ID)
	w.bytes(hello.Secret)
	w.end()
	return nil
}

// greet reads what the client wants, and checks its password.
func (c *client) greet() (hello endpoint.Hello, err error) {
	version, body, err := c.readStartup()
	if err != nil {
		return hello, err
	}
	s, err := decodeStartup(body)
	if err = cmp.Or(err, c.checkTransport()); err != nil {
		return hello, err
	}
	if version > protocol32 || len(s.extensions) > 0 {
		c.negotiate(min(version, protocol32), s.extensions)
	}
	hello = endpoint.Hello{Database: cmp.Or(s.database, s.user), Setup: assignSQL(s.settings), MultiStatements: true}
	for _, v := range s.settings {
		hello.Names = append(hello.Names, v.Name)
	}
	hello.Secret = make([]byte, 32)
	if version < protocol32 {
		hello.Secret = hello.Secret[:4]
	}
	_, _ = rand.Read(hello.Secret) // never fails
	hello.Login, err = c.authenticate(s.user)
	return hello, err
}

// readStartup answers the requests that may come first, and returns the StartupMessage.
func (c *client) readStartup() (version uint32, body fields, err error) {
	if err := c.acceptDirectTLS(); err != nil {
		return 0, body, err
	}
	var answered []uint32
	for {
		if body, err = c.readUntyped(); err != nil {
			return 0, body, err
		}
		switch version = body.uint32(); {
		case version>>16 == 3:
			return version, body, nil
		case version == cancelRequest:
			if id := body.uint32(); len(body.rest) > 0 {
				c.server.Cancel(id, body.rest)
			}
			return 0, body, io.EOF
		case version != sslRequest && version != gssRequest, slices.Contains(answered, version):
			return 0, body, sqlerr.Refuse("Use protocol 3.0 or 3.2.", "unsupported frontend protocol %d.%d", version>>16, version&0xffff)
		}
		answered = append(answered, version)
		if err := c.answerEncryption(version); err != nil {
			return 0, body, err
		}
	}
}

// readUntyped reads a message of the first kind, which has no type byte.
func (c *client) readUntyped() (fields, error) {
	head, err := c.in.take(4)
	if err != nil {
		return fields{}, err
	}
	length := binary.BigEndian.Uint32(head)
	if length < 8 || length > maxLoginMessage {
		return fields{}, violation("invalid length of startup packet")
	}
	body, err := c.in.take(int(length) - 4)
	return fields{rest: body}, err
}

// negotiate sends NegotiateProtocolVersion.
func (c *client) negotiate(version uint32, unknown []string) {
	w := c.output()
	w.begin('v')
	w.uint32(version)
	w.uint32(uint32(len(unknown)))
	for _, name := range unknown {
		w.string(name)
	}
	w.end()
}

// startup is the content of a StartupMessage.
type startup struct {
	user, database string
	settings       []shard.Setting // in the order in which they apply
	extensions     []string
}

func decodeStartup(body fields) (s startup, err error) {
	var options string
	for name := string(body.text()); name != ""; name = string(body.text()) {
		switch text := string(body.text()); {
		case name == "user":
			s.user = text
		case name == "database":
			s.database = text
		case name == "options":
			options = text
		case name == "replication":
			if !slices.Contains([]string{"false", "off", "no", "0"}, strings.ToLower(text)) {
				return s, sqlerr.Refuse("Connect to a shard itself.", "replication connections are not supported")
			}
		case strings.HasPrefix(name, "_pq_."):
			s.extensions = append(s.extensions, name)
		default:
			s.settings = append(s.settings, newSetting(name, text))
		}
	}
	if !body.complete() {
		return s, violation("invalid startup packet layout: expected terminator as last byte")
	}
	if s.user == "" {
		return s, sqlerr.New(badAuthorization, "no PostgreSQL user name specified in startup packet")
	}
	first, err := decodeOptions(options)
	s.settings = append(first, s.settings...)
	return s, err
}

func newSetting(name, text string) shard.Setting {
	return shard.Setting{Name: strings.ToLower(name), Value: strings.ToValidUTF8(text, "?")}
}

// decodeOptions reads command-line switches: "-c name=value", "-cname=value" or "--name=value".
func decodeOptions(options string) ([]shard.Setting, error) {
	var settings []shard.Setting
	words := splitOptions(options)
	for i := 0; i < len(words); i++ {
		word := words[i]
		if word == "-c" && i+1 < len(words) {
			i++
			word += words[i]
		}
		name, text, ok := strings.Cut(word, "=")
		if !ok || !strings.HasPrefix(name, "-c") && !strings.HasPrefix(name, "--") {
			return nil, sqlerr.New(sqlerr.Syntax, "invalid command-line argument for server process: %s", words[i]).
				WithHint("Write each option as -c name=value.")
		}
		settings = append(settings, newSetting(strings.ReplaceAll(name[2:], "-", "_"), text))
	}
	return settings, nil
}

// splitOptions splits at white space that no backslash escapes.
func splitOptions(options string) []string {
	var words []string
	var word []byte
	escaped := false
	for _, b := range []byte(options) {
		switch {
		case escaped:
			word, escaped = append(word, b), false
		case b == '\\':
			escaped = true
		case b > ' ':
			word = append(word, b)
		case len(word) > 0:
			words, word = append(words, string(word)), word[:0]
		}
	}
	if len(word) > 0 {
		words = append(words, string(word))
	}
	return words
}
