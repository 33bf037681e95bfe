package stream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	binlog "github.com/go-mysql-org/go-mysql/replication"
	"github.com/klauspost/compress/zstd"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

// preparedXA is the flag of a MariaDB GTID event that starts the changes of an XA transaction.
const preparedXA = 64

// decoder turns events into changes.
type decoder struct {
	ctx      context.Context
	source   *source
	sink     change.Sink
	syntax   query.Syntax
	database string
	after    change.Position

	start change.Position // of the open group of events, or 0
	// alone says that the group ends with its first statement.
	alone   bool
	touched []*change.Relation
	// xa is the XA transaction that the group prepares.
	xa       *branch
	prepared map[string]*branch
	kept     int // bytes, in all branches

	tables   tables
	unpacker *zstd.Decoder
}

// Stream implements replicate.Source.
func (s *source) Stream(ctx context.Context, _ string, after change.Position, sink change.Sink) error {
	d := &decoder{ctx: ctx, source: s, sink: sink, database: s.Connector.Database(), after: after, prepared: map[string]*branch{}}
	var err error
	if d.syntax, err = s.syntax(ctx); err != nil {
		return err
	}
	if d.unpacker, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
		return err
	}
	defer d.unpacker.Close()
	d.tables = newTables(d)
	return s.scan(ctx, after, func(e *event) (bool, error) { return true, d.receive(e) })
}

func (d *decoder) ours(database []byte) bool {
	return string(database) == d.database || d.syntax.FoldTables && strings.EqualFold(string(database), d.database)
}

func (d *decoder) add(c *change.Change) error {
	if d.start < d.after {
		return nil
	}
	if n := len(d.touched); n == 0 || d.touched[n-1] != c.Relation && !slices.Contains(d.touched, c.Relation) {
		d.touched = append(d.touched, c.Relation)
	}
	return d.sink.Add(c, d.start)
}

// note adds a change without rows.
func (d *decoder) note(kind change.Kind, table, cause string) error {
	return d.add(&change.Change{Kind: kind, Relation: &change.Relation{Name: schema.Name{Name: table}}, Cause: cause})
}

func (d *decoder) commit(e *event) error {
	d.start, d.touched, d.xa = 0, d.touched[:0], nil
	d.tables.prune()
	return d.sink.Commit(change.Mark{Position: e.end, Time: e.time()})
}

// lost ends a group after which no table can be trusted.
func (d *decoder) lost(e *event, cause string) error {
	if err := d.note(change.Halt, "", cause); err != nil {
		return err
	}
	return d.commit(e)
}

func (d *decoder) receive(e *event) error {
	if startsGroup(e.kind()) {
		return d.begin(e)
	}
	switch e.kind() {
	case binlog.QUERY_EVENT, binlog.MARIADB_QUERY_COMPRESSED_EVENT:
		return d.query(e)
	case binlog.XID_EVENT:
		return d.commit(e)
	case binlog.XA_PREPARE_LOG_EVENT:
		return d.prepare(e)
	case binlog.TRANSACTION_PAYLOAD_EVENT:
		return d.unpack(e, d.receive)
	case binlog.EXECUTE_LOAD_QUERY_EVENT:
		return d.loaded(e)
	case binlog.INCIDENT_EVENT:
		d.start = e.start
		return d.lost(e, "the source's binary log reports that it has lost changes")
	case binlog.HEARTBEAT_EVENT, binlog.HEARTBEAT_LOG_EVENT_V2:
		if d.start == 0 {
			return d.sink.Commit(change.Mark{Position: e.end, Time: time.Now()})
		}
		return nil
	case binlog.FORMAT_DESCRIPTION_EVENT:
		if len(d.touched) > 0 {
			return d.lost(e, "a file of the source's binary log ends within a transaction")
		}
		d.start, d.xa = 0, nil
	}
	switch {
	case d.start == 0:
		return d.sink.Commit(change.Mark{Position: e.end})
	case d.xa != nil:
		d.keep(e)
		return nil
	}
	return d.tables.receive(e)
}

func startsGroup(k binlog.EventType) bool {
	return k == binlog.MARIADB_GTID_EVENT || k == binlog.GTID_EVENT || k == binlog.ANONYMOUS_GTID_EVENT || k == binlog.GTID_TAGGED_LOG_EVENT
}

func (d *decoder) begin(e *event) error {
	d.start, d.alone, d.xa = e.start, true, nil
	if e.kind() == binlog.MARIADB_GTID_EVENT {
		if len(e.body()) < 13 {
			return errMalformed
		}
		flags := e.body()[12]
		if d.alone = flags&binlog.BINLOG_MARIADB_FL_STANDALONE != 0; flags&preparedXA != 0 {
			d.xa = new(branch)
		}
	}
	return nil
}

func (d *decoder) query(e *event) error {
	parsed, err := e.parse(e.data)
	if err != nil {
		return err
	}
	q := parsed.(*binlog.QueryEvent)
	begins := func(word string) bool { return bytes.HasPrefix(q.Query, []byte(word)) }
	switch text := string(q.Query[:min(len(q.Query), 16)]); {
	case text == "BEGIN":
		d.alone = false
		return nil
	case text == "COMMIT":
		return d.commit(e)
	case text == "ROLLBACK":
		if err := d.undone(); err != nil {
			return err
		}
		return d.commit(e)
	case begins("ROLLBACK TO "):
		if d.xa != nil {
			d.xa.undone = true
		}
		return d.undone()
	case begins("SAVEPOINT ") || begins("XA END "):
		return nil
	case begins("XA START "):
		d.alone, d.xa = false, new(branch)
		return nil
	case begins("XA COMMIT "), begins("XA ROLLBACK "):
		return d.finish(e, string(q.Query))
	}
	if err := d.statement(q); err != nil || !d.alone {
		return err
	}
	return d.commit(e)
}

// undone deals with a rollback, which is logged only if a table without transactions was changed.
func (d *decoder) undone() error {
	for _, r := range slices.Clone(d.touched) {
		if err := d.add(&change.Change{Kind: change.Recopy, Relation: r, Cause: "a transaction was rolled back in part"}); err != nil {
			return err
		}
	}
	return nil
}

// unpack passes on the events of a compressed transaction, one at a time.
func (d *decoder) unpack(e *event, each func(*event) error) error {
	payload, compressed := payloadOf(e.body())
	in := io.Reader(bytes.NewReader(payload))
	if compressed {
		if err := d.unpacker.Reset(in); err != nil {
			return err
		}
		in = d.unpacker
	}
	inner := event{data: make([]byte, headerSize), end: e.end, parser: e.parser}
	for {
		if _, err := io.ReadFull(in, inner.data[:headerSize]); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errMalformed
		}
		size := max(int(binary.LittleEndian.Uint32(inner.data[9:])), headerSize)
		inner.data = slices.Grow(inner.data[:headerSize], size-headerSize)[:size]
		if _, err := io.ReadFull(in, inner.body()); err != nil {
			return errMalformed
		}
		if err := each(&inner); err != nil {
			return err
		}
	}
}

// payloadOf skips the fields of a payload event: each a type, a length and a value, up to type 0.
func payloadOf(body []byte) (payload []byte, compressed bool) {
	for len(body) > 2 && body[0] != binlog.OTW_PAYLOAD_HEADER_END_MARK {
		if body[0] == binlog.OTW_PAYLOAD_COMPRESSION_TYPE_FIELD {
			compressed = body[2] == binlog.ZSTD
		}
		body = body[min(2+int(body[1]), len(body)):]
	}
	return body[min(1, len(body)):], compressed
}
