package wire

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/endpoint"
)

// clientWindow is the only buffer that an idle client holds.
const clientWindow = 4 << 10

// Listener serves clients on behalf of a server.
type Listener struct {
	server  endpoint.Server
	started time.Time
	clients atomic.Int64
}

// NewListener returns a Listener for server.
func NewListener(server endpoint.Server) *Listener {
	return &Listener{server: server, started: time.Now()}
}

// peer is one client's connection.
type peer struct {
	listener *Listener
	socket   net.Conn
	in       reader
	output
	drain endpoint.Drain

	id              uint32
	challenge       []byte
	multiStatements bool
	statements      clientStatements
}

// Serve speaks to one client, and closes conn. It returns nil if the client left or was drained.
// Once ctx ends, it returns as soon as the client is waiting outside a transaction.
func (l *Listener) Serve(ctx context.Context, conn net.Conn) error {
	l.clients.Add(1)
	defer l.clients.Add(-1)
	p := &peer{listener: l, in: reader{window: make([]byte, clientWindow)}}
	p.attach(conn)
	defer p.close()
	p.drain.Begin() // until the client has proved its password
	defer p.drain.Watch(ctx, func() { _ = conn.Close() })()
	err := p.logIn(ctx)
	for err == nil {
		err = p.serveCommand(ctx)
	}
	if errors.Is(err, io.EOF) || ctx.Err() != nil && errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (p *peer) attach(socket net.Conn) { p.socket, p.in.source, p.client = socket, socket, socket }

func (p *peer) close() {
	p.closeSession()
	_ = p.socket.Close()
}

func (p *peer) closeSession() {
	if p.session != nil {
		p.session.Close()
	}
	p.statements.closeCursors()
	p.session, p.statements = nil, clientStatements{}
}

// serveCommand waits for a command and answers it. io.EOF is the orderly end.
func (p *peer) serveCommand(ctx context.Context) error {
	var packet []byte
	err := p.drain.Await(p.session, nil, func() (err error) {
		packet, err = p.read()
		return err
	})
	if errors.Is(err, endpoint.ErrDrained) || p.session.Ended() != nil {
		return io.EOF
	}
	if err != nil {
		return err
	}
	defer p.in.large.release()
	switch {
	case len(packet) == 0:
		p.sendError(malformedError())
	case packet[0] == mysql.COM_QUIT:
		return io.EOF
	case packet[0] == mysql.COM_CHANGE_USER:
		return p.changeUser(ctx, packet[1:])
	default:
		if err := p.run(packet[0], packet[1:]); err != nil {
			p.sendError(cmp.Or(p.session.Ended(), err))
		}
	}
	return p.flush()
}

// read returns the client's next packet, and numbers the reply after it.
func (p *peer) read() ([]byte, error) {
	packet, err := p.in.next()
	p.out.sequence = p.in.sequence + 1
	if errors.Is(err, errTooLarge) {
		return nil, p.hangUp(tooLargeError())
	}
	return packet, err
}

// hangUp tells the client of an error that ends the connection, and returns it.
func (p *peer) hangUp(err error) error {
	p.sendError(err)
	_ = p.flush() // err says more
	return err
}
