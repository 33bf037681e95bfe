package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/xdg-go/scram"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	clientReadSize = 4 << 10
	// clientKeepSize is the largest buffer that a client keeps while it is idle.
	clientKeepSize = 8 << 10
	// farewellTimeout bounds the write of a last error.
	farewellTimeout = time.Second
)

// Listener serves PostgreSQL clients. It is safe for concurrent use.
type Listener struct {
	server    endpoint.Server
	verifiers *verifiers
}

// NewListener returns a listener for the clients of server.
func NewListener(server endpoint.Server) *Listener {
	return &Listener{server: server, verifiers: newVerifiers()}
}

// Serve talks to one client until it leaves, and closes conn. Once ctx ends, the client is sent
// away as soon as it is outside a transaction; its session's context does not end. The error is
// nil if the client left or was sent away.
func (l *Listener) Serve(ctx context.Context, conn net.Conn) error {
	c := &client{Listener: l, socket: conn, in: newReader(conn, clientReadSize)}
	defer func() { _ = c.socket.Close() }()
	if err := conn.SetDeadline(time.Now().Add(loginTimeout)); err != nil {
		return err
	}
	defer c.drain.Watch(ctx, func() { _ = conn.SetReadDeadline(time.Unix(1, 0)) })()

	err := c.login(ctx)
	if err == nil {
		defer c.session.Close()
		defer c.dropPortals()
		err = c.serve()
		err = cmp.Or(c.session.Ended(), err)
	}
	if errors.Is(err, endpoint.ErrDrained) {
		err = errShutdown
	}
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		_ = conn.SetWriteDeadline(time.Now().Add(farewellTimeout))
		c.output().report('E', "FATAL", e)
		_ = c.flush()
	}
	if errors.Is(err, io.EOF) || errors.Is(err, errShutdown) {
		return nil
	}
	return err
}

var errShutdown = sqlerr.New(shuttingDown, "terminating connection due to administrator command")

// client is one client's connection.
type client struct {
	*Listener
	socket  net.Conn
	in      reader
	out     *writer // nil while there is nothing to send
	gone    error   // a write has failed
	drain   endpoint.Drain
	session endpoint.Session
	binding scram.ChannelBinding // to the certificate that it was shown, if any

	settings *shard.Settings // as last reported
	skipping bool            // until Sync, after an error
	unsynced bool            // an Execute has come since the last Sync
	extendedState
}

// serve answers messages until an error ends the connection.
func (c *client) serve() error {
	err := c.ready()
	for err == nil {
		var message []byte
		if message, err = c.in.next(maxMessage); err == nil {
			err = c.handle(message[0], fields{rest: message[headLength:]})
		}
	}
	return err
}

// handle answers one message. It returns only errors that end the connection.
func (c *client) handle(kind byte, body fields) error {
	switch kind {
	case 'X': // Terminate
		_ = c.flush()
		return io.EOF
	case 'S':
		c.sync()
		return c.ready()
	case 'H':
		return c.flush()
	case 'd', 'c', 'f': // the rest of a COPY that has failed
	case 'Q', 'F':
		if !c.skipping {
			c.command(kind, body)
			return c.ready()
		}
	case 'P', 'B', 'D', 'E', 'C':
		if !c.skipping {
			c.skipping = c.sendError(c.extended(kind, body))
		}
	default:
		return violation("invalid frontend message type %d", kind)
	}
	if c.skipping && c.in.buffered() == 0 {
		return c.flush() // the server sends an error without waiting for Sync
	}
	return c.flushIfFull()
}

// command answers a Query or a FunctionCall.
func (c *client) command(kind byte, body fields) {
	c.unnamed = nil
	c.unnamedPortal.drop()
	if kind == 'F' {
		c.sendError(c.callFunction(body))
	} else if sql := body.text(); !body.complete() {
		c.sendError(c.malformed())
	} else if !c.sendError(c.openAsCursor(sql)) {
		c.sendError(c.session.Query(sql, c))
	}
	if c.unsynced {
		c.sync()
	}
}

func (c *client) sync() {
	c.skipping, c.unsynced = false, false
	c.sendError(c.session.Sync())
}

// raise returns an error of the protocol's own, having failed the transaction with it.
func (c *client) raise(e *sqlerr.Error) error {
	c.session.Fail()
	return e
}

func (c *client) malformed() error { return c.raise(violation("invalid message format")) }

// ready sends ReadyForQuery, and waits for the next command.
func (c *client) ready() error {
	c.session.Notifications(c)
	if err := c.session.Ended(); err != nil {
		return err
	}
	c.reportSettings()
	status := c.session.Status()
	c.output().message('Z', []byte{byte(status)})
	if err := c.flush(); err != nil {
		return err
	}
	c.in.shrink(clientKeepSize)
	if status == shard.Idle {
		c.dropPortals()
	}
	return c.drain.Await(c.session, c, func() error {
		_, err := c.in.peek(headLength)
		return err
	})
}
