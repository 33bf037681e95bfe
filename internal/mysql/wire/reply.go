package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
)

var errOutOfStep = errors.New("the shard answered fewer statements than it was sent")

// Next implements shard.Conn.
func (c *conn) Next() (shard.Event, error) {
	if c.Pending() == 0 {
		if c.failure != nil {
			return shard.Event{}, c.failure
		}
		return shard.Event{}, errNoReply
	}
	event, err := c.event(c.replies[c.current])
	if err != nil {
		c.inRows = false
		for i := c.current; c.replies[i].continues && c.replies[i+1].err == nil; i++ {
			c.replies[i+1].err = shard.ErrSkipped
		}
		c.endReply()
	}
	return event, err
}

func (c *conn) endReply() {
	if c.current++; c.Pending() == 0 {
		c.rest()
	}
}

func (c *conn) event(r reply) (shard.Event, error) {
	if c.failure != nil { // nothing is known of the requests that were still to be answered
		return shard.Event{}, c.failure
	}
	if r.err != nil {
		return shard.Event{}, r.err
	}
	packet, err := c.read()
	switch {
	case err != nil:
		return shard.Event{}, err
	case c.inRows && (packet[0] != mysql.EOF_HEADER || len(packet) >= maxFrame):
		c.rows++
		return shard.Event{Kind: shard.RowEvent, Data: packet}, nil
	case c.inRows || packet[0] == mysql.OK_HEADER:
		return c.done(r, packet)
	case packet[0] == mysql.LocalInFile_HEADER:
		return c.startInput(packet[1:])
	}
	f := fields{rest: packet}
	columns := f.number()
	if f.bad || columns > math.MaxUint16 {
		return shard.Event{}, c.fail(errMalformed)
	}
	if c.header, err = c.readHeader(c.header[:0], r.binary, int(columns)); err != nil {
		return shard.Event{}, err
	}
	c.inRows, c.rows = true, 0
	return shard.Event{Kind: shard.HeaderEvent, Data: c.header}, nil
}

// read returns the next packet, which is not empty, or the error that it holds.
func (c *conn) read() ([]byte, error) {
	packet, err := c.in.next()
	switch {
	case err != nil:
		return nil, c.fail(err)
	case len(packet) == 0:
		return nil, c.fail(errMalformed)
	case packet[0] != mysql.ERR_HEADER:
		return packet, nil
	}
	refusal := c.connector.names.parseError(packet)
	if c.version.endsConnection(refusal.Number) {
		return nil, c.fail(fmt.Errorf("the server ended the connection: %s (error %d)", refusal.Message, refusal.Number))
	}
	return nil, c.version.explain(refusal)
}

// readHeader reads column definitions, and appends them to dst as a shard.Header.
func (c *conn) readHeader(dst []byte, binaryRows bool, columns int) ([]byte, error) {
	dst = startHeader(dst, binaryRows, columns)
	for range columns {
		packet, err := c.read()
		if err != nil {
			return nil, err
		}
		var ok bool
		if c.scratch, ok = c.connector.names.definition(c.scratch[:0], packet); !ok {
			return nil, c.fail(errMalformed)
		}
		dst = appendCounted(dst, c.scratch)
	}
	return dst, nil
}

// done reads the OK packet that ends a result.
func (c *conn) done(r reply, packet []byte) (shard.Event, error) {
	f := fields{rest: packet[1:]}
	c.result = shard.Result{Rows: f.number(), InsertID: f.number()}
	c.status, c.result.Warnings = uint16(f.fixed(2)), uint16(f.fixed(2))
	if f.bad {
		return shard.Event{}, c.fail(errMalformed)
	}
	if c.inRows {
		c.inRows, c.result.Rows = false, c.rows
	} else if len(f.rest) > 0 {
		c.result.Info = parseInfo(f.counted())
	}
	c.result.OutParams = c.status&mysql.SERVER_PS_OUT_PARAMS != 0
	more := c.status&mysql.SERVER_MORE_RESULTS_EXISTS != 0
	if r.continues && !more {
		return shard.Event{}, c.fail(errOutOfStep)
	}
	if c.result.More = more && !r.continues; !c.result.More {
		c.endReply()
	}
	return shard.Event{Kind: shard.DoneEvent}, nil
}

// infoLabels holds the words before the three counts in each text of an OK packet.
var infoLabels = [...][3]string{
	shard.RecordsInfo: {"Records: ", "  Duplicates: ", "  Warnings: "},
	shard.MatchedInfo: {"Rows matched: ", "  Changed: ", "  Warnings: "},
	shard.LoadedInfo:  {"Records: ", "  Deleted: ", "  Warnings: "},
}

func parseInfo(text []byte) shard.Info {
	for _, kind := range [...]shard.InfoKind{shard.RecordsInfo, shard.MatchedInfo, shard.LoadedInfo} {
		if a, rest, ok := cutCount(text, infoLabels[kind][0]); ok {
			if b, _, ok := cutCount(rest, infoLabels[kind][1]); ok {
				return shard.Info{Kind: kind, A: a, B: b}
			}
		}
	}
	return shard.Info{}
}

func cutCount(text []byte, label string) (count uint64, rest []byte, ok bool) {
	rest, ok = bytes.CutPrefix(text, []byte(label))
	for ; len(rest) > 0 && isDigit(rest[0]); rest = rest[1:] {
		count = count*10 + uint64(rest[0]-'0')
	}
	return count, rest, ok
}
