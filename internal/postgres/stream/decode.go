package stream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

var errMalformed = errors.New("the source sent a message that is not in pgoutput's protocol")

// table is a published table, which may be a partition of the one that its relation names.
type table struct {
	*change.Relation
	parts int // how many partitions that one has, or 1
}

// decoder turns the messages of a replication connection into changes.
type decoder struct {
	source *source
	sink   change.Sink
	tables map[uint32]*table
	commit change.Position // where the open transaction's commit record starts, or 0
	change change.Change
	shown  snapshot // the last that awaitShown has seen
}

// fields reads a message.
type fields struct {
	rest []byte
	bad  bool
	// unknown says that a row lacks a value.
	unknown bool
}

func (f *fields) take(n int) []byte {
	if n > len(f.rest) {
		f.rest, f.bad = nil, true
		return make([]byte, 8)
	}
	b := f.rest[:n:n]
	f.rest = f.rest[n:]
	return b
}

func (f *fields) byte() byte     { return f.take(1)[0] }
func (f *fields) uint16() int    { return int(binary.BigEndian.Uint16(f.take(2))) }
func (f *fields) uint32() uint32 { return binary.BigEndian.Uint32(f.take(4)) }
func (f *fields) position() change.Position {
	return change.Position(binary.BigEndian.Uint64(f.take(8)))
}
func (f *fields) time() time.Time { return time.UnixMicro(int64(f.position()) + epoch) }

func (f *fields) name() string {
	name, rest, ok := bytes.Cut(f.rest, []byte{0})
	f.rest, f.bad = rest, f.bad || !ok
	return string(name)
}

func (d *decoder) receive(ctx context.Context, data []byte) error {
	f := &fields{rest: data}
	if f.byte() == 'k' {
		return d.keepalive(f)
	}
	f.take(3 * 8) // where the data starts, where the log ends, and the time
	switch kind := f.byte(); kind {
	case 'B':
		d.commit = f.position()
		if f.time(); d.source.shard && !f.bad {
			return d.awaitShown(ctx, f.uint32())
		}
	case 'C':
		f.take(1 + 8) // flags, and where the commit starts
		m := change.Mark{Position: f.position(), Time: f.time()}
		if d.commit = 0; !f.bad {
			return d.sink.Commit(m)
		}
	case 'R':
		return d.relation(ctx, f)
	case 'I', 'U', 'D':
		return d.row(kind, f)
	case 'T':
		return d.truncate(f)
	}
	if f.bad {
		return errMalformed
	}
	return nil
}

// keepalive tells how far the log has been read. One that asks for no reply is sent when the server
// has nothing more to read, so its time is the log's too.
func (d *decoder) keepalive(f *fields) error {
	m := change.Mark{Position: f.position(), Time: f.time()}
	if f.byte() != 0 {
		m.Time = time.Time{}
	}
	if f.bad || d.commit != 0 {
		return nil
	}
	return d.sink.Commit(m)
}

// relation names a table as the source does now, and a partition by its root.
func (d *decoder) relation(ctx context.Context, f *fields) error {
	oid := f.uint32()
	t := &table{Relation: &change.Relation{Name: schema.Name{Schema: f.name(), Name: f.name()}}}
	f.byte() // its replica identity
	for n := f.uint16(); n > 0 && !f.bad; n-- {
		f.byte() // whether it is part of that
		t.Columns = append(t.Columns, f.name())
		t.Types = append(t.Types, fmt.Sprintf("%d:%d", f.uint32(), int32(f.uint32())))
	}
	if f.bad {
		return errMalformed
	}
	row, err := d.source.Row(ctx, fmt.Sprintf(`WITH RECURSIVE
		up (oid, partition) AS (SELECT oid, relispartition FROM pg_class WHERE oid = %d
			UNION ALL SELECT c.oid, c.relispartition FROM up JOIN pg_inherits ON partition AND inhrelid = up.oid JOIN pg_class c ON c.oid = inhparent),
		down (oid, kind) AS (SELECT oid, relkind FROM up JOIN pg_class USING (oid) WHERE NOT partition
			UNION ALL SELECT c.oid, c.relkind FROM down JOIN pg_inherits ON kind = 'p' AND inhparent = down.oid JOIN pg_class c ON c.oid = inhrelid)
		SELECT nspname, relname, (SELECT count(*) FROM down WHERE kind <> 'p')
		FROM up JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = relnamespace WHERE NOT partition`, oid))
	if row != nil {
		t.Name, t.parts = schema.Name{Schema: row.Text(0), Name: row.Text(1)}, int(row.Int(2))
	}
	d.tables[oid] = t
	return err
}

func (d *decoder) row(kind byte, f *fields) error {
	t := d.tables[f.uint32()]
	if t == nil {
		return errMalformed
	}
	c := &d.change
	*c = change.Change{Kind: change.Insert, Relation: t.Relation, Old: c.Old[:0], New: c.New[:0]}
	if kind != 'I' {
		if f.byte() != 'O' {
			return d.note(change.Recopy, t, "its replica identity was changed")
		}
		c.Kind, c.Old = change.Delete, f.tuple(c.Old, nil, t)
	}
	if kind == 'U' {
		c.Kind = change.Update
	}
	if kind != 'D' {
		f.byte()
		c.New = f.tuple(c.New, c.Old, t)
	}
	if f.unknown {
		return d.note(change.Recopy, t, "the log lacks a large value of a row")
	} else if f.bad {
		return errMalformed
	}
	return d.sink.Add(c, d.commit)
}

// tuple appends a row's values. A large one that an update left untouched is taken from old.
func (f *fields) tuple(dst, old [][]byte, t *table) [][]byte {
	f.bad = f.uint16() != len(t.Columns) || f.bad
	for i := range t.Columns {
		var v []byte
		switch kind := f.byte(); {
		case kind == 't':
			v = f.take(int(f.uint32()))
		case kind == 'u' && i < len(old):
			v = old[i]
		case kind == 'u':
			f.unknown = true
		case kind != 'n':
			f.bad = true
		}
		dst = append(dst, v)
	}
	return dst
}

func (d *decoder) note(kind change.Kind, t *table, cause string) error {
	return d.sink.Add(&change.Change{Kind: kind, Relation: t.Relation, Cause: cause}, d.commit)
}

func (d *decoder) truncate(f *fields) error {
	var tables []*table
	emptied := map[schema.Name]int{}
	n := f.uint32()
	for f.byte(); n > 0; n-- { // after its options
		t := d.tables[f.uint32()]
		if t == nil {
			return errMalformed
		}
		if emptied[t.Name]++; emptied[t.Name] == 1 {
			tables = append(tables, t)
		}
	}
	for _, t := range tables {
		kind, cause := change.Truncate, ""
		if emptied[t.Name] < t.parts {
			kind, cause = change.Recopy, "some of its partitions were truncated"
		}
		if err := d.note(kind, t, cause); err != nil {
			return err
		}
	}
	return nil
}
