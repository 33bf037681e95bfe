package wire

import (
	"slices"
	"strconv"
	"sync"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// flushSize is how much a client is sent at once, in the middle of a reply.
const flushSize = 64 << 10

// outputs holds the write buffers, so that an idle client has none.
var outputs = sync.Pool{New: func() any { return &writer{data: make([]byte, 0, 4<<10)} }}

func (c *client) output() *writer {
	if c.out == nil {
		c.out = outputs.Get().(*writer)
	}
	return c.out
}

func (c *client) flush() error {
	if c.out == nil {
		return c.gone
	}
	if c.gone == nil {
		_, c.gone = c.socket.Write(c.out.data)
	}
	if cap(c.out.data) <= 4*flushSize {
		c.out.data = c.out.data[:0]
		outputs.Put(c.out)
	}
	c.out = nil
	return c.gone
}

func (c *client) flushIfFull() error {
	if c.out != nil && len(c.out.data) >= flushSize {
		return c.flush()
	}
	return c.gone
}

// sendError sends err, and reports whether there was one.
func (c *client) sendError(err error) bool {
	if err == nil {
		return false
	}
	if c.session.Ended() == nil { // else that is the last word
		c.output().report('E', "ERROR", sqlerr.From(err))
	}
	return true
}

// reportSettings sends a ParameterStatus for each reported setting that has changed.
func (c *client) reportSettings() {
	settings := c.session.Settings()
	if settings == c.settings {
		return
	}
	for _, v := range settings.Reported {
		if c.settings == nil || !slices.Contains(c.settings.Reported, v) {
			w := c.output()
			w.begin('S')
			w.string(v.Name)
			w.string(v.Value)
			w.end()
		}
	}
	c.settings = settings
}

// Header implements endpoint.Output, as the methods below do.
func (c *client) Header(h shard.Header) error {
	c.output().message('T', h)
	return c.flushIfFull()
}

func (c *client) Row(row []byte) error {
	c.output().message('D', row)
	return c.flushIfFull()
}

func (c *client) Notice(message []byte) {
	c.output().bytes(message)
	_ = c.flushIfFull()
}

func (c *client) Done(r shard.Result) error {
	w := c.output()
	w.begin('C')
	w.data = append(w.data, r.Command...)
	if r.Counted {
		w.data = strconv.AppendUint(append(w.data, ' '), r.Rows, 10)
	}
	w.byte(0)
	w.end()
	if endsPortals(r.Command) {
		c.dropPortals()
	}
	return c.flushIfFull()
}

func (c *client) Empty() error {
	c.output().message('I', nil)
	return c.gone
}

func (c *client) Warn(code, message string) {
	c.output().report('N', "WARNING", sqlerr.New(sqlerr.Condition{Code: code}, "%s", message))
}
