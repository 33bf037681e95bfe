package wire

import (
	"errors"
	"io"
	"slices"

	"github.com/shardway/shardway/internal/shard"
)

// filePacket is the most data of a file that goes to a shard in one packet.
const filePacket = 64 << 10

var errUnaskedFile = errors.New("the shard asked for a file, but the statement has none to send")

// startInput answers the server's request for a file with the request's Input, whatever name it
// asks for. The data goes out in the background, so that several shards can be fed at once.
func (c *conn) startInput(name []byte) (shard.Event, error) {
	r := &c.replies[c.current]
	input := r.input
	if r.input = nil; input == nil {
		return shard.Event{}, c.fail(errUnaskedFile)
	}
	c.writing.Wait()
	c.out.sequence = c.in.sequence + 1
	c.writing.Go(func() {
		// The protocol cannot take a file back. Losing the connection does.
		if c.pump(input) != nil {
			c.Close()
		}
	})
	return shard.Event{Kind: shard.InputEvent, Data: name}, nil
}

func (c *conn) pump(input io.Reader) error {
	w, size := &c.out, min(filePacket, c.maxPacket-1)
	defer w.release()
	for {
		w.begin()
		w.b = slices.Grow(w.b, size)
		n, err := input.Read(w.b[len(w.b) : len(w.b)+size])
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if w.b = w.b[:len(w.b)+n]; n > 0 {
			w.end()
		} else {
			w.b = w.b[:w.start]
		}
		if err != nil {
			w.packet(nil)
			return w.flush(c.socket)
		}
		if err := w.flush(c.socket); err != nil {
			return err
		}
	}
}
