package wire

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// reply is what a connection has to remember of a request until it is answered.
type reply struct {
	statement     *statement         // nil unless it is in the cache
	layout        *layout            // nil unless its header may be kept
	cached        bool               // the header comes from layout, not from the server
	description   *shard.Description // for Describe to fill
	input, output bool               // as in its request
}

// Next implements shard.Conn.
func (c *conn) Next() (shard.Event, error) {
	if c.Pending() == 0 {
		return shard.Event{}, errNoReply
	}
	event, err := c.receive()
	if err != nil {
		c.forgetFailed(c.replies[c.current].statement, err)
	}
	if err != nil || event.Kind == shard.DoneEvent {
		if c.replies[c.current].input {
			c.stream.input = nil
			c.writing.Wait()
		}
		c.current++
	}
	return event, err
}

func (c *conn) receive() (shard.Event, error) {
	switch {
	case c.lost != nil:
		return shard.Event{}, c.lost
	case c.skipping:
		return shard.Event{}, shard.ErrSkipped
	}
	for {
		message, err := c.in.next(math.MaxInt32)
		if err != nil {
			return shard.Event{}, c.fail(err)
		}
		if message[0] == 'D' {
			if c.nested != nil {
				c.numbers.Load().showRow(message[headLength:], c.nested)
			}
			return shard.Event{Kind: shard.RowEvent, Data: message[headLength:]}, nil
		}
		if event, err := c.handle(message); event.Kind != 0 || err != nil {
			return event, err
		}
	}
}

// handle returns the event that a message stands for, if there is one.
func (c *conn) handle(message []byte) (event shard.Event, err error) {
	r, body := &c.replies[c.current], message[headLength:]
	switch kind := message[0]; kind {
	case '1': // ParseComplete
		if r.statement != nil {
			r.statement.parsed = true
		}
	case '2': // BindComplete
		if r.cached && r.layout.header != nil {
			event, c.nested = shard.Event{Kind: shard.HeaderEvent, Data: r.layout.header}, r.layout.nested
		}
	case 't': // ParameterDescription
		c.numbers.Load().showParams(body)
		if f := (fields{rest: body}); r.description != nil {
			r.description.Params = f.oids(nil)
		}
	case 'T': // RowDescription
		c.nested = c.numbers.Load().showHeader(body)
		r.keep(body, c.nested)
		event = shard.Event{Kind: shard.HeaderEvent, Data: body}
	case 'n': // NoData
		r.keep(nil, nil)
	case 'C', 'I': // CommandComplete, EmptyQueryResponse
		c.setResult(bytes.TrimSuffix(body, []byte{0}))
		if c.Pending() > 1 {
			return c.endReply()
		}
		if r.input {
			c.dropInput()
		}
	case 'Z': // ReadyForQuery
		return c.endGroup(body)
	case 'E':
		e := decodeError(body)
		if isFatal(e) {
			return event, c.fail(e)
		}
		c.failure = e
		c.dropInput()
	case 'A':
		event = c.notified(message)
	case 'N':
		event = shard.Event{Kind: shard.NoticeEvent, Data: message}
	case 'S': // ParameterStatus
		f := fields{rest: body}
		c.noteReported(string(f.text()), string(f.text()))
	case 'G': // CopyInResponse
		if !r.input || c.stream.input == nil {
			return event, c.refuseCopyIn()
		}
		event = c.startInput(body)
	case 'H': // CopyOutResponse
		if r.output {
			event = shard.Event{Kind: shard.HeaderEvent, Data: body}
		} else {
			c.failure = refuseCopy()
		}
	case 'd': // CopyData
		if r.output {
			event = shard.Event{Kind: shard.RowEvent, Data: body}
		}
	case '3', 'c': // CloseComplete, CopyDone
	default:
		err = c.fail(fmt.Errorf("unexpected message %q from the server", kind))
	}
	return event, err
}

// keep copies the header to wherever it is wanted later.
func (r *reply) keep(header []byte, nested []uint32) {
	switch {
	case r.description != nil:
		r.description.Header = bytes.Clone(header)
	case r.layout != nil && !r.layout.known:
		r.layout.header, r.layout.nested, r.layout.known = bytes.Clone(header), nested, true
	}
}

// setResult splits a command tag from its count.
func (c *conn) setResult(tag []byte) {
	c.result = shard.Result{}
	if space := bytes.LastIndexByte(tag, ' '); space >= 0 && isInteger(tag[space+1:]) {
		for _, digit := range tag[space+1:] {
			c.result.Rows = 10*c.result.Rows + uint64(digit-'0')
		}
		c.result.Counted, tag = true, tag[:space]
	}
	command, ok := c.commands[string(tag)]
	if !ok {
		command = string(tag)
		c.commands[command] = command
	}
	c.result.Command = command
	if command == "DEALLOCATE ALL" || command == "DISCARD ALL" {
		c.Forget()
	}
}

func (c *conn) endReply() (shard.Event, error) {
	if err := c.failure; err != nil {
		c.failure = nil
		return shard.Event{}, err
	}
	return shard.Event{Kind: shard.DoneEvent}, nil
}

func (c *conn) endGroup(status []byte) (shard.Event, error) {
	if len(status) != 1 || c.failure == nil && c.Pending() > 1 {
		return shard.Event{}, c.fail(errors.New("unexpected ReadyForQuery from the server"))
	}
	c.status, c.skipping = shard.TxStatus(status[0]), true
	if c.status == shard.Idle {
		c.endTransaction()
	}
	c.in.shrink(shardKeepSize)
	return c.endReply()
}

// forgetFailed drops a statement that err shows to be missing or out of date on the server.
func (c *conn) forgetFailed(s *statement, err error) {
	if s == nil {
		return
	}
	e, _ := errors.AsType[*sqlerr.Error](err)
	switch {
	case e != nil && e.Condition == unknownStatement:
		c.Forget() // whatever took it has probably taken the rest
	case !s.parsed, e != nil && e.Fields['R'] == revalidateRoutine:
		c.statements.drop(s)
	}
}
