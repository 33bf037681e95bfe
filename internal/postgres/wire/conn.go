package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	shardReadSize = 32 << 10
	// shardKeepSize is the largest buffer that a connection keeps between groups.
	shardKeepSize = 256 << 10
)

var (
	errBusy    = errors.New("the connection has replies outstanding")
	errNoReply = errors.New("the connection has no reply outstanding")
)

// conn implements shard.Conn.
type conn struct {
	origin  *pgconn.HijackedConn // for Cancel
	socket  net.Conn
	in      reader
	out     writer
	large   []splice       // go out with it
	writing sync.WaitGroup // a large group is still going out
	closed  atomic.Bool
	lost    error // why the connection broke

	replies  []reply // of the current group
	current  int     // the first reply that has not ended
	skipping bool    // the group has ended in an error
	failure  error   // of the current reply, held until the server is ready again
	result   shard.Result
	commands map[string]string // the tags seen, so that a result allocates nothing
	status   shard.TxStatus

	numbers *atomic.Pointer[numbering] // its connector's
	nested  []uint32                   // of the current reply: see showHeader

	hear       func(shard.Notification)
	stream     stream
	statements statementCache
	sessionState
}

func newConn(origin *pgconn.HijackedConn) *conn {
	origin.Frontend = nil // frees its buffers
	quick := socket.Quick(origin.Conn)
	c := &conn{
		origin:   origin,
		socket:   quick,
		in:       newReader(quick, shardReadSize),
		commands: map[string]string{},
		status:   shard.Idle,
		numbers:  new(atomic.Pointer[numbering]),
	}
	c.sessionState = newSessionState(origin.ParameterStatuses)
	return c
}

func (c *conn) Result() shard.Result   { return c.result }
func (c *conn) Pending() int           { return len(c.replies) - c.current }
func (c *conn) Forget()                { c.statements.clear() }
func (c *conn) Status() shard.TxStatus { return c.status }
func (c *conn) Broken() bool           { return c.closed.Load() }
func (c *conn) ID() uint64             { return uint64(c.origin.PID) }

func (c *conn) Cancel(ctx context.Context) error {
	origin := *c.origin
	canceler, err := pgconn.Construct(&origin)
	if err != nil {
		return err
	}
	if err := canceler.CancelRequest(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

func (c *conn) Close() {
	if !c.closed.Swap(true) {
		_ = c.socket.Close()
	}
}

// fail breaks the connection, and returns an error that is not a server's answer.
func (c *conn) fail(cause error) error {
	if c.lost == nil {
		if e, ok := errors.AsType[*sqlerr.Error](cause); ok {
			cause = fmt.Errorf("%s (SQLSTATE %s)", e.Message, e.Code)
		}
		c.lost = cause
	}
	c.Close()
	return c.lost
}

// check returns why nothing can be sent, if that is so.
func (c *conn) check() error {
	switch {
	case c.Broken():
		return c.fail(net.ErrClosed)
	case c.Pending() > 0:
		return errBusy
	}
	c.writing.Wait()
	return nil
}
