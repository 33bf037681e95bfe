package wire

import (
	"errors"
	"io"
	"math"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// copyDataSize is the most data that goes to a shard in one message.
const copyDataSize = 64 << 10

var copyBuffers = sync.Pool{New: func() any { return new([headLength + copyDataSize]byte) }}

// stream is the state of a group that ends in a request with Input. The group's Sync goes out only
// when the data has, since the server would swallow it or not, depending on when the COPY fails.
type stream struct {
	input    io.Reader   // nil once the Sync is on its way
	rejected atomic.Bool // the server has failed the COPY
}

// startInput sends the data in the background, so that the server's notices can be read meanwhile.
func (c *conn) startInput(announcement []byte) shard.Event {
	input := c.stream.input
	c.stream.input = nil
	c.stream.rejected.Store(false)
	c.writing.Wait()
	c.writing.Go(func() {
		if err := c.pump(input); err != nil {
			c.Close()
		}
	})
	return shard.Event{Kind: shard.InputEvent, Data: announcement}
}

func (c *conn) pump(input io.Reader) error {
	buffer := copyBuffers.Get().(*[headLength + copyDataSize]byte)
	defer copyBuffers.Put(buffer)
	var failure error
	for failure == nil && !c.stream.rejected.Load() {
		var n int
		if n, failure = input.Read(buffer[headLength:]); n == 0 {
			continue
		}
		w := writer{data: buffer[:0]}
		w.begin('d')
		w.data = w.data[:headLength+n]
		w.end()
		if _, err := c.socket.Write(w.data); err != nil {
			return err
		}
	}
	var w writer
	if failure == nil || errors.Is(failure, io.EOF) {
		w.message('c', nil)
	} else {
		w.begin('f')
		w.string(failure.Error())
		w.end()
	}
	w.message('S', nil)
	_, err := c.socket.Write(w.data)
	return err
}

// dropInput ends the group, because the server wants no data, or no more.
func (c *conn) dropInput() {
	c.stream.rejected.Store(true)
	if c.stream.input != nil {
		c.stream.input = nil
		c.writing.Wait()
		c.writeBehind([]byte{'S', 0, 0, 0, 4})
	}
}

func refuseCopy() error {
	return sqlerr.Refuse("Send it as a statement of its own.", "COPY from or to the client is not supported here")
}

// refuseCopyIn fails a COPY that waits for data, and ends the group.
func (c *conn) refuseCopyIn() error {
	if c.Pending() > 1 {
		// The server takes the next request for data, and cannot recover from that.
		_ = c.fail(errors.New("COPY FROM STDIN inside a group"))
		return refuseCopy()
	}
	// COPY may or may not have swallowed the group's Sync, so a Close marks the real end.
	c.writing.Wait()
	c.out.message('f', []byte{0})
	c.out.message('S', nil)
	c.appendClose("")
	c.out.message('S', nil)
	data := c.out.data
	c.out.data = data[:0]
	c.writeBehind(data)
	for marked := false; ; {
		message, err := c.in.next(math.MaxInt32)
		if err != nil {
			return c.fail(err)
		}
		if marked = marked || message[0] == '3'; marked && message[0] == 'Z' {
			c.failure = refuseCopy()
			_, err := c.endGroup(message[headLength:])
			return err
		}
	}
}
