package wire

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"

	"github.com/xdg-go/scram"

	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// tlsHandshake is the first byte of TLS, which no length of a start-up packet begins with.
	tlsHandshake = 0x16
	tlsProtocol  = "postgresql"
)

// acceptDirectTLS answers a client that starts TLS without asking first.
func (c *client) acceptDirectTLS() error {
	first, err := c.in.peek(1)
	config := c.server.TLS()
	if err != nil || first[0] != tlsHandshake || config == nil {
		return err
	}
	early, _ := c.in.take(c.in.buffered())
	c.socket = socket.Prefixed(c.socket, bytes.Clone(early))
	config = config.Clone()
	config.NextProtos = []string{tlsProtocol}
	if err := c.secure(config); err != nil {
		return err
	}
	if c.socket.(*tls.Conn).ConnectionState().NegotiatedProtocol != tlsProtocol {
		return violation("received direct SSL connection request without ALPN protocol negotiation extension")
	}
	return nil
}

func (c *client) answerEncryption(request uint32) error {
	config := c.server.TLS()
	if request != sslRequest || config == nil || c.isSecure() {
		c.output().byte('N')
		return c.flush()
	}
	if c.in.buffered() > 0 {
		// These bytes would pass for encrypted ones.
		return violation("received unencrypted data after SSL request")
	}
	c.output().byte('S')
	if err := c.flush(); err != nil {
		return err
	}
	return c.secure(config)
}

func (c *client) secure(config *tls.Config) error {
	secure := tls.Server(c.socket, config)
	c.socket, c.in.source = secure, secure
	if leaf := config.Certificates[0].Leaf; leaf != nil {
		// Some kinds of certificate have no hash to bind to, and then none is offered.
		c.binding, _ = scram.NewTLSServerEndpointBinding(&tls.ConnectionState{PeerCertificates: []*x509.Certificate{leaf}})
	}
	return secure.Handshake()
}

func (c *client) isSecure() bool {
	_, ok := c.socket.(*tls.Conn)
	return ok
}

func (c *client) checkTransport() error {
	if c.server.RequiresTLS() && !c.isSecure() && !socket.IsUnix(c.socket) {
		return sqlerr.New(badAuthorization, "connections without TLS are not accepted").WithHint("Connect with sslmode=verify-full or sslmode=require.")
	}
	return nil
}
