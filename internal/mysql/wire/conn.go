package wire

import (
	"bytes"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
)

// blindWrite is how much any socket takes while its peer is not reading.
const blindWrite = 16 << 10

// The states of a conn, which tell Close whether it may write.
const (
	resting int32 = iota
	busy
	closed
)

var (
	errBusy    = errors.New("a reply is still outstanding on the shard connection")
	errNoReply = errors.New("no reply is outstanding on the shard connection")
)

// conn implements shard.Conn.
type conn struct {
	connector *connector
	login     shard.Login
	id        uint64
	version   version
	greeted   byte // the collation in the server's greeting
	maxPacket int  // the server's max_allowed_packet

	socket  net.Conn
	in      reader
	out     writer
	writing sync.WaitGroup // a large group is being written from out
	state   atomic.Int32
	failure error // why it broke

	replies []reply // of the last group; those before current have ended
	current int
	inRows  bool
	header  []byte
	scratch []byte
	result  shard.Result
	rows    uint64
	status  uint16

	statements statementCache
	sessionState
}

// reply is what one request of a group is waiting for.
type reply struct {
	err       error // set if the server will not answer it
	binary    bool
	continues bool      // the next request is in the same packet
	input     io.Reader // until the server has asked for it
}

// Send implements shard.Conn.
func (c *conn) Send(group ...*shard.Request) error {
	if err := c.start(); err != nil {
		return err
	}
	commands, err := c.encode(group)
	if err == nil {
		err = c.write(commands)
	}
	if err != nil {
		c.replies = c.replies[:0]
		c.out.release()
	}
	if c.Pending() == 0 {
		c.rest()
	}
	return err
}

// start claims the socket for an exchange, which rest ends.
func (c *conn) start() error {
	if c.Pending() > 0 && !c.Broken() {
		return errBusy
	}
	c.replies, c.current = c.replies[:0], 0
	if !c.state.CompareAndSwap(resting, busy) {
		return c.fail(net.ErrClosed)
	}
	c.statements.startGroup()
	return nil
}

func (c *conn) rest() {
	c.writing.Wait()
	c.in.large.release()
	c.state.CompareAndSwap(busy, resting)
}

// encode fills out and replies, and returns how many commands the server will answer.
func (c *conn) encode(group []*shard.Request) (commands int, err error) {
	ready, refusal := c.prepareAll(group)
	if c.failure != nil {
		return 0, c.failure
	}
	c.closeDropped()
	for rest := group[:ready]; len(rest) > 0; commands++ {
		if rest[0].Prepared {
			c.encodeExecute(rest[0])
			rest = rest[1:]
		} else {
			rest = c.encodeRun(rest)
		}
		if c.out.size() >= c.maxPacket { // the server would hang up
			return 0, tooLargeError()
		}
		c.out.end()
	}
	c.statements.dropped = c.statements.dropped[:0]
	for range group[ready:] {
		c.replies = append(c.replies, reply{err: refusal})
		refusal = shard.ErrSkipped
	}
	return commands, nil
}

// encodeRun joins the text requests at the start of group, and returns the others.
func (c *conn) encodeRun(group []*shard.Request) []*shard.Request {
	c.out.command(mysql.COM_QUERY)
	for {
		sql, input := group[0].SQL, group[0].Input
		group = group[1:]
		continues := len(group) > 0 && !group[0].Prepared
		c.replies = append(c.replies, reply{continues: continues, input: input})
		if !continues {
			c.out.b = append(c.out.b, sql...)
			return group
		}
		// The line break ends a trailing comment.
		c.out.b = append(append(c.out.b, bytes.TrimRight(sql, "; \t\r\n")...), '\n', ';')
	}
}

// write sends out. The server reads no command while it is writing the reply to the one before,
// so a large group is written in the background while its replies are read.
func (c *conn) write(commands int) error {
	if commands > 1 && len(c.out.b) > blindWrite {
		c.writing.Go(func() {
			if c.out.flush(c.socket) != nil {
				c.Close()
			}
		})
		return nil
	}
	if err := c.out.flush(c.socket); err != nil {
		return c.fail(err)
	}
	return nil
}

// fail breaks the connection, and returns the first cause.
func (c *conn) fail(err error) error {
	if c.failure == nil {
		c.failure = err
	}
	c.Close()
	return c.failure
}

// Result implements shard.Conn.
func (c *conn) Result() shard.Result { return c.result }

// Pending implements shard.Conn.
func (c *conn) Pending() int { return len(c.replies) - c.current }

// Status implements shard.Conn.
func (c *conn) Status() shard.TxStatus {
	if c.status&mysql.SERVER_STATUS_IN_TRANS != 0 {
		return shard.Active
	}
	return shard.Idle
}

// Broken implements shard.Conn.
func (c *conn) Broken() bool { return c.state.Load() == closed }

// ID implements shard.Conn.
func (c *conn) ID() uint64 { return c.id }

// Close implements shard.Conn.
func (c *conn) Close() {
	if c.state.Swap(closed) == resting { // take leave, or the server logs an aborted connection
		_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
		_, _ = c.socket.Write([]byte{1, 0, 0, 0, mysql.COM_QUIT})
	}
	_ = c.socket.Close()
}
