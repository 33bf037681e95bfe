package stream

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/replicate/change"
)

// keepLimit bounds the events of prepared transactions that are kept in memory.
const keepLimit = 16 << 20

// branch is an XA transaction. Its rows are logged when it prepares, and count only when it commits.
type branch struct {
	// start is where its events are in the log. It is 0 if they cannot be found.
	start change.Position
	// events is its table maps and rows, unless there was no room for them.
	events  [][]byte
	dropped bool
	undone  bool
}

// keep holds an event of the preparing branch back.
func (d *decoder) keep(e *event) {
	switch {
	case d.xa.dropped || !d.tables.concerns(e):
	case d.kept+len(e.data) > keepLimit:
		d.drop(d.xa)
	default:
		d.xa.events, d.kept = append(d.xa.events, bytes.Clone(e.data)), d.kept+len(e.data)
	}
}

func (d *decoder) drop(b *branch) {
	for _, data := range b.events {
		d.kept -= len(data)
	}
	b.events, b.dropped = nil, true
}

// xidOf spells the id in a prepare event as the statement that ends the transaction does.
func xidOf(e *event) (xid string, onePhase bool, err error) {
	const fixed = 1 + 3*4
	body := e.body()
	if len(body) < fixed {
		return "", false, errMalformed
	}
	global, local := int(binary.LittleEndian.Uint32(body[5:])), int(binary.LittleEndian.Uint32(body[9:]))
	if len(body) < fixed+global+local {
		return "", false, errMalformed
	}
	format := int32(binary.LittleEndian.Uint32(body[1:]))
	return fmt.Sprintf("x'%x',x'%x',%d", body[fixed:][:global], body[fixed+global:][:local], format), body[0] != 0, nil
}

func (d *decoder) prepare(e *event) error {
	xid, onePhase, err := xidOf(e)
	if err != nil || d.xa == nil {
		return errMalformed
	}
	b := d.xa
	if b.start, d.xa = d.start, nil; onePhase {
		err = d.replay(e, b)
	} else {
		d.prepared[xid] = b
	}
	if err != nil {
		return err
	}
	return d.commit(e)
}

// finish handles XA COMMIT and XA ROLLBACK.
func (d *decoder) finish(e *event, statement string) (err error) {
	words := strings.Fields(strings.ToLower(statement))
	if len(words) < 3 {
		return errMalformed
	}
	b := d.prepared[words[2]]
	delete(d.prepared, words[2])
	switch {
	case words[1] == "commit" && d.start >= d.after:
		if b == nil {
			b, err = d.search(words[2])
		}
		if err == nil {
			err = d.replay(e, b)
		}
	case b != nil:
		d.drop(b)
	}
	if err != nil {
		return err
	}
	return d.commit(e)
}

func (d *decoder) replay(commit *event, b *branch) error {
	defer d.drop(b)
	if b.start == 0 {
		return d.note(change.Halt, "", "an XA transaction has committed whose rows are no longer in the source's binary log")
	}
	if b.dropped {
		return d.reread(b.start)
	}
	for _, data := range b.events {
		if err := d.tables.receive(&event{data: data, end: commit.end, parser: commit.parser}); err != nil {
			return err
		}
	}
	if b.undone {
		return d.undone()
	}
	return nil
}

// reread adds the rows of the group that starts at a position.
func (d *decoder) reread(start change.Position) error {
	ended := false
	var receive func(e *event) error
	receive = func(e *event) error {
		switch e.kind() {
		case binlog.TRANSACTION_PAYLOAD_EVENT:
			return d.unpack(e, receive)
		case binlog.XA_PREPARE_LOG_EVENT:
			ended = true
		case binlog.QUERY_EVENT:
			if bytes.Contains(e.body(), []byte("\x00ROLLBACK TO ")) {
				return d.undone()
			}
		}
		return d.tables.receive(e)
	}
	return d.source.scan(d.ctx, start, func(e *event) (bool, error) {
		if e.end <= start {
			return true, nil
		}
		err := receive(e)
		return !ended, err
	})
}

// search finds a transaction that prepared before the stream began, from the latest file back.
func (d *decoder) search(xid string) (*branch, error) {
	files, err := d.source.files(d.ctx)
	b := &branch{dropped: true}
	for _, f := range slices.Backward(files) {
		if err != nil || b.start != 0 {
			break
		}
		if f.start > d.after {
			continue
		}
		var group change.Position
		var receive func(e *event) error
		receive = func(e *event) error {
			switch kind := e.kind(); {
			case startsGroup(kind):
				group = e.start
			case kind == binlog.TRANSACTION_PAYLOAD_EVENT:
				return d.unpack(e, receive)
			case kind == binlog.XA_PREPARE_LOG_EVENT:
				if found, _, _ := xidOf(e); found == xid {
					b.start = group
				}
			}
			return nil
		}
		err = d.source.scan(d.ctx, f.start, func(e *event) (bool, error) { return e.end < min(f.end, d.after), receive(e) })
	}
	return b, err
}
