package stream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	headerSize = binlog.EventHeaderSize
	// firstEvent is the offset of a file's first event.
	firstEvent = 4
	heartbeat  = 500 * time.Millisecond
	silence    = time.Minute
)

var (
	errMalformed = errors.New("the source's binary log holds an event that cannot be read")
	cannotRead   = sqlerr.Condition{Number: mysql.ER_MASTER_FATAL_ERROR_READING_BINLOG}
)

// event is one event of the log. It is valid until the next.
type event struct {
	// data is its header and its body, without a checksum.
	data []byte
	// end is the position after it, or after the last event that had one. start is the end before it.
	start, end change.Position
	parser     *binlog.BinlogParser
}

func (e *event) kind() binlog.EventType { return binlog.EventType(e.data[4]) }
func (e *event) body() []byte           { return e.data[headerSize:] }

// time is zero for an event that is not in a file.
func (e *event) time() time.Time {
	if seconds := binary.LittleEndian.Uint32(e.data); seconds != 0 {
		return time.Unix(int64(seconds), 0)
	}
	return time.Time{}
}

// parse returns what borrows from data. The library's errors would show rows.
func (e *event) parse(data []byte) (binlog.Event, error) {
	parsed, err := e.parser.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%w: %v before %s", errMalformed, e.kind(), Dialect{}.Format(e.end))
	}
	return parsed.Event, nil
}

// file is a file of the log.
type file struct {
	name       string
	start, end change.Position
}

func (s *source) files(ctx context.Context) (files []file, err error) {
	results, err := s.Query(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return nil, err
	}
	for _, row := range results[0] {
		start, err := PositionOf(row.Text(0), firstEvent)
		if err != nil {
			return nil, err
		}
		files = append(files, file{row.Text(0), start, fileOf(start) + change.Position(row.Int(1))})
	}
	return files, nil
}

// scan passes the events from a position on to each, while that returns true. A file's description
// comes first. From an offset past 32 bits, it starts with the file.
func (s *source) scan(ctx context.Context, from change.Position, each func(*event) (bool, error)) error {
	files, err := s.files(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(files, func(f file) bool { return fileOf(f.start) == fileOf(from) })
	if i < 0 || from > files[i].end {
		return fmt.Errorf("%w: its binary log at %s was purged or reset", replicate.ErrGone, Dialect{}.Format(from))
	}
	if offsetOf(from) > math.MaxUint32 {
		from = files[i].start
	}
	conn, err := s.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	r := reader{event: event{end: from, parser: newParser()}}
	if r.log, err = dump(conn, files[i].name, uint32(offsetOf(from))); err != nil {
		return cmp.Or(context.Cause(ctx), classify(err))
	}
	for {
		if err := r.next(); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		if r.described {
			if more, err := each(&r.event); err != nil || !more {
				return err
			}
		}
	}
}

func newParser() *binlog.BinlogParser {
	p := binlog.NewBinlogParser()
	p.SetTimestampStringLocation(time.UTC)
	p.SetRenderJSONAsMySQLText(true)
	return p
}

func dump(conn shard.Conn, file string, offset uint32) (*wire.Binlog, error) {
	// The server sends its first event without a checksum, and the others as they are in the file.
	err := shard.Exec(conn, fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @mariadb_slave_capability = 4, "+
		"@master_heartbeat_period = %d, @source_heartbeat_period = %[1]d", heartbeat.Nanoseconds()))
	if err != nil {
		return nil, err
	}
	// The server ends another connection with the same id.
	return wire.ReadBinlog(conn, 1<<31|rand.Uint32(), file, offset, silence)
}

// classify tells the failures that may pass from those that will not.
func classify(err error) error {
	e, ok := errors.AsType[*sqlerr.Error](err)
	switch {
	case !ok || e.Number == mysql.ER_SERVER_SHUTDOWN || e.Number == mysql.ER_QUERY_INTERRUPTED || e.State == "70100" || e.State == "08S01":
		return replicate.Unreachable(err)
	case sqlerr.Is(err, cannotRead):
		return fmt.Errorf("%w: %w", replicate.ErrGone, err)
	}
	return err
}

// reader follows the position, and checks and removes the checksums.
type reader struct {
	event
	log       *wire.Binlog
	described bool // a file's description has come
	summed    bool
}

func (r *reader) next() (err error) {
	r.start = r.end
	if r.data, err = r.log.Next(); err != nil {
		return classify(err)
	}
	if len(r.data) < headerSize {
		return errMalformed
	}
	if r.kind() == binlog.FORMAT_DESCRIPTION_EVENT {
		err = r.describe()
	} else if r.summed {
		err = r.unsum()
	}
	switch offset := change.Position(binary.LittleEndian.Uint32(r.data[13:])); {
	case err != nil:
	case r.kind() == binlog.ROTATE_EVENT && r.described && len(r.body()) > 8:
		r.end, err = PositionOf(string(r.body()[8:]), firstEvent)
	case offset == 0 || r.time().IsZero() && (r.kind() == binlog.HEARTBEAT_EVENT || r.kind() == binlog.HEARTBEAT_LOG_EVENT_V2):
	case r.kind() == binlog.FORMAT_DESCRIPTION_EVENT:
		r.end = max(r.end, fileOf(r.end)+offset)
	default: // the offset has only 32 bits
		r.end += (offset - r.end) & math.MaxUint32
	}
	return err
}

func (r *reader) describe() error {
	parsed, err := r.parse(bytes.Clone(r.data))
	if err != nil {
		return err
	}
	format := parsed.(*binlog.FormatDescriptionEvent)
	r.described, r.summed = true, format.ChecksumAlgorithm == binlog.BINLOG_CHECKSUM_ALG_CRC32
	format.ChecksumAlgorithm = binlog.BINLOG_CHECKSUM_ALG_OFF // for the parser
	if r.parser.SetFlavor(mysql.MySQLFlavor); strings.Contains(format.ServerVersion, "MariaDB") {
		r.parser.SetFlavor(mysql.MariaDBFlavor)
	}
	return nil
}

func (r *reader) unsum() error {
	n := len(r.data) - crc32.Size
	if n < headerSize || crc32.ChecksumIEEE(r.data[:n]) != binary.LittleEndian.Uint32(r.data[n:]) {
		return fmt.Errorf("%w: its checksum is wrong, after %s", errMalformed, Dialect{}.Format(r.end))
	}
	r.data = r.data[:n]
	binary.LittleEndian.PutUint32(r.data[9:], uint32(n))
	return nil
}

// Before implements replicate.Source. It returns the start of a file.
func (s *source) Before(ctx context.Context, at time.Time) (change.Position, error) {
	files, err := s.files(ctx)
	for i, f := range slices.Backward(files) {
		var created time.Time
		err := s.scan(ctx, f.start, func(e *event) (bool, error) {
			created = e.time()
			return false, nil
		})
		// The file before may end with transactions of the same second.
		if err != nil || created.Before(at.Truncate(time.Second)) || i == 0 && !created.After(at) {
			return f.start, err
		}
	}
	return 0, err
}
