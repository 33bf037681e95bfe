package wire

import (
	"bytes"
	"encoding/binary"
	"math"
	"net"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// directWriteSize is how much a socket takes while the server is not reading.
const directWriteSize = 32 << 10

// Send implements shard.Conn. Several text requests are never joined into one Query: there, a
// syntax error in any of them would be the reply to the first.
func (c *conn) Send(group ...*shard.Request) error {
	if err := c.check(); err != nil || len(group) == 0 {
		return err
	}
	for _, request := range group {
		if err := checkRequest(request.SQL, request.Params, len(request.Params)); err != nil {
			return err
		}
	}
	c.beginGroup()
	if first := group[0]; len(group) == 1 && !first.Prepared && !first.Prompt && first.Input == nil && len(first.Params)+len(first.Formats) == 0 {
		c.out.begin('Q')
		c.out.text(first.SQL)
		c.out.end()
		c.replies = append(c.replies, reply{output: first.Output})
		return c.flush()
	}
	for _, request := range group {
		c.replies = append(c.replies, c.appendRequest(request, len(group) == 1))
	}
	if c.stream.input = group[len(group)-1].Input; c.stream.input != nil {
		c.out.message('H', nil)
	} else {
		c.out.message('S', nil)
	}
	return c.flush()
}

// checkRequest refuses what a message cannot hold.
func checkRequest(sql []byte, params []shard.Param, count int) error {
	size := len(sql)
	for i := range params {
		size += len(params[i].Data)
	}
	switch {
	case count > math.MaxUint16:
		return sqlerr.New(sqlerr.LimitExceeded, "a statement can have at most %d parameters", math.MaxUint16)
	case size > maxMessage:
		return sqlerr.New(sqlerr.LimitExceeded, "a statement and its parameters can take at most 1 GB")
	case bytes.IndexByte(sql, 0) >= 0:
		return sqlerr.New(badEncoding, "a statement cannot hold a NUL byte")
	}
	return nil
}

// beginGroup starts with the statements to close, where no error can make the server skip them.
func (c *conn) beginGroup() {
	clear(c.replies)
	c.replies, c.current, c.skipping = c.replies[:0], 0, false
	for _, name := range c.statements.dropped {
		c.appendClose(name)
	}
	c.statements.dropped = c.statements.dropped[:0]
}

func (c *conn) appendClose(name string) {
	c.out.begin('C')
	c.out.byte('S')
	c.out.string(name)
	c.out.end()
}

func (c *conn) appendRequest(request *shard.Request, alone bool) reply {
	r := reply{input: request.Input != nil, output: request.Output}
	name, fresh := "", true
	if request.Prepared {
		r.statement, fresh = c.statements.get(c.scope, request, c.numbers.Load())
	}
	if r.statement != nil {
		name, r.layout = r.statement.name, r.statement.layout(request.Formats)
	}
	if fresh {
		c.appendParse(name, request)
	}
	c.appendBind(name, request, alone)
	if r.cached = r.layout != nil && r.layout.known; !r.cached {
		c.out.message('D', []byte{'P', 0})
	}
	if request.Prompt {
		c.out.message('H', nil)
	}
	c.out.message('E', []byte{0, 0, 0, 0, 0}) // the unnamed portal, with no row limit
	return r
}

func (c *conn) appendParse(name string, request *shard.Request) {
	c.out.begin('P')
	c.out.string(name)
	c.out.text(request.SQL)
	c.out.paramTypes(request.Params, c.numbers.Load())
	c.out.end()
}

// paramTypes lists the types of params, as the shard numbers them.
func (w *writer) paramTypes(params []shard.Param, n *numbering) {
	w.uint16(uint16(len(params)))
	for i := range params {
		w.uint32(n.ownType(params[i].Type))
	}
}

// splice is a parameter that is written from its own memory, at an offset of the messages.
type splice struct {
	at   int
	data []byte
}

// appendBind does not copy the large parameters of a request that is alone, and so is written at once.
func (c *conn) appendBind(name string, request *shard.Request, alone bool) {
	w := &c.out
	w.begin('B')
	w.string("")
	w.string(name)
	w.uint16(uint16(len(request.Params)))
	for i := range request.Params {
		if request.Params[i].Binary {
			w.uint16(1)
		} else {
			w.uint16(0)
		}
	}
	w.uint16(uint16(len(request.Params)))
	spliced := 0
	for i := range request.Params {
		if data := request.Params[i].Data; alone && len(data) > shardKeepSize {
			w.uint32(uint32(len(data)))
			c.large, spliced = append(c.large, splice{len(w.data), data}), spliced+len(data)
		} else {
			w.value(data)
		}
	}
	w.uint16(uint16(len(request.Formats)))
	for _, format := range request.Formats {
		w.uint16(uint16(format))
	}
	binary.BigEndian.PutUint32(w.data[w.open:], uint32(len(w.data)-w.open+spliced))
}

// flush writes what has been built. A large group goes out while the caller reads, since the
// server stops reading when its replies are not taken.
func (c *conn) flush() error {
	data := c.out.data
	c.out.data = data[:0]
	if cap(data) > shardKeepSize {
		c.out.data = nil
	}
	if len(c.replies) > 1 && len(data) > directWriteSize {
		c.writeBehind(data)
		return nil
	}
	if err := c.writeSpliced(data); err != nil {
		c.current = len(c.replies)
		return c.fail(err)
	}
	return nil
}

func (c *conn) writeSpliced(data []byte) error {
	large, at := c.large, 0
	c.large = nil
	for _, s := range large {
		parts := net.Buffers{data[at:s.at], s.data}
		if _, err := parts.WriteTo(c.socket); err != nil {
			return err
		}
		at = s.at
	}
	_, err := c.socket.Write(data[at:])
	return err
}

func (c *conn) writeBehind(data []byte) {
	c.writing.Go(func() {
		if _, err := c.socket.Write(data); err != nil {
			c.Close()
		}
	})
}

// Describe implements shard.Conn.
func (c *conn) Describe(sql []byte, types []uint32) (*shard.Description, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	if err := checkRequest(sql, nil, len(types)); err != nil {
		return nil, err
	}
	c.beginGroup()
	c.out.begin('P')
	c.out.string("")
	c.out.text(sql)
	if n := c.numbers.Load(); n.translates() {
		types = slices.Clone(types)
		for i, oid := range types {
			types[i] = n.ownType(oid)
		}
	}
	c.out.oids(types)
	c.out.end()
	c.out.message('D', []byte{'S', 0})
	c.out.message('S', nil)
	description := new(shard.Description)
	c.replies = append(c.replies, reply{description: description})
	if err := c.flush(); err != nil {
		return nil, err
	}
	if err := shard.Drain(c); err != nil {
		return nil, err
	}
	return description, nil
}
