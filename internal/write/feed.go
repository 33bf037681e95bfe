package write

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// batchRows and batchBytes bound the rows that go to the shards at one time.
	batchRows  = 1 << 15
	batchBytes = 4 << 20
	// MaxRow is the most bytes of one row in bulk.
	MaxRow = 64 << 20
)

func rowTooLarge(line int64) error {
	return &RowError{Line: line, Err: sqlerr.New(sqlerr.LimitExceeded, "the row at line %d is larger than %d MB", line, MaxRow>>20).
		WithHint("Check the input's quotes and line ends, or write this row with INSERT.")}
}

// RowError is an error that one row of a bulk write caused.
type RowError struct {
	Line   int64
	Column string // if the server named one
	Err    error
}

func (e *RowError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *RowError) Unwrap() error { return e.Err }

// rowSet is some rows in a Format, each with its line in the input.
type rowSet struct {
	data  []byte
	ends  []int
	lines []int64
}

func (s *rowSet) len() int   { return len(s.ends) }
func (s *rowSet) full() bool { return len(s.ends) >= batchRows || len(s.data) >= batchBytes }
func (s *rowSet) reset()     { s.data, s.ends, s.lines = s.data[:0], s.ends[:0], s.lines[:0] }

// end ends the row that was appended to data.
func (s *rowSet) end(line int64) {
	if s.data == nil {
		s.data = []byte{} // a nil row would have no field
	}
	s.ends, s.lines = append(s.ends, len(s.data)), append(s.lines, line)
}

func (s *rowSet) row(i int) []byte {
	if i == 0 {
		return s.data[:s.ends[0]]
	}
	return s.data[s.ends[i-1]:s.ends[i]]
}

// portion is the rows for one shard.
type portion struct {
	shard, count int
	// parts appends the parts of row i, as Format.AppendRow takes them. They last until the next call.
	parts func(dst [][]byte, i int) [][]byte
	line  func(i int) int64 // nil for rows of shardway's own
}

func (s *rowSet) portion(at int) portion {
	return portion{
		shard: at, count: s.len(),
		parts: func(dst [][]byte, i int) [][]byte { return append(dst, s.row(i)) },
		line:  func(i int) int64 { return s.lines[i] },
	}
}

// portionReader spells a portion as a stream, while its shard loads it.
type portionReader struct {
	portion
	format Format
	width  int
	next   int
	fields [][]byte
	buffer []byte
	unread []byte
}

func (r *portionReader) Read(p []byte) (int, error) {
	if len(r.unread) == 0 {
		r.fill(len(p))
	}
	n := copy(p, r.unread)
	if r.unread = r.unread[n:]; len(r.unread) == 0 && r.next == r.count {
		return n, io.EOF
	}
	return n, nil
}

func (r *portionReader) fill(size int) {
	head, tail := r.format.Frame()
	if r.buffer = r.buffer[:0]; r.next == 0 {
		r.buffer = append(r.buffer, head...)
	}
	for ; r.next < r.count && len(r.buffer) < size-size/16; r.next++ {
		r.fields = r.parts(r.fields[:0], r.next)
		r.buffer = r.format.AppendRow(r.buffer, r.width, r.fields)
	}
	if r.next == r.count {
		r.buffer = append(r.buffer, tail...)
	}
	r.unread = r.buffer
}

// loading is a statement that loads rows into a table.
type loading struct {
	*Writer
	format  Format
	table   string
	targets []string
	// tail, if set, returns what follows the statement on a shard.
	tail func(at int) string
	// lenient leaves it to the format what becomes of duplicates and bad values. verb then starts
	// an INSERT that does the same.
	lenient bool
	verb    string
	sink    shard.Sink

	buffers  [][]byte    // by shard
	disabled bool        // a shard does not load streams
	warnings []*RowError // yet to be reported
	// general has the warnings that are about the statement, which the client gets once.
	general map[string]bool
}

// send loads portions, on all their shards at once, and returns the result of each.
func (l *loading) send(portions []portion) (results []shard.Result, err error) {
	d := &l.Dialect.Bulk
	if !d.Lenient {
		return l.stream(portions)
	}
	if !l.disabled {
		err = l.Tx.Try(func() (err error) {
			if results, err = l.stream(portions); err == nil && !l.lenient && sum(results).Warnings > 0 {
				return errDoubtful
			}
			return err
		})
		// INSERT does what the session's sql_mode says, and raises the errors that loading hides.
		l.disabled = d.Disabled(err) && l.tail == nil
		if !l.disabled && (l.lenient || !errors.Is(err, errDoubtful) && !isAboutValue(err)) {
			return results, err
		}
	}
	return l.insertAll(portions)
}

var errDoubtful = errors.New("the load raised warnings")

func sum(results []shard.Result) (total shard.Result) {
	for _, r := range results {
		total.Add(r)
	}
	return total
}

func (l *loading) stream(portions []portion) ([]shard.Result, error) {
	if l.buffers == nil {
		l.buffers = make([][]byte, len(l.Databases))
	}
	statement := l.format.Statement(l.table, l.targets)
	parts, readers := make([]txn.Part, len(portions)), make([]portionReader, len(portions))
	for i, p := range portions {
		readers[i] = portionReader{portion: p, format: l.format, width: len(l.targets), buffer: l.buffers[p.shard]}
		parts[i] = txn.Part{Shard: p.shard, Request: &shard.Request{SQL: []byte(statement), Input: &readers[i]}}
		if l.tail != nil {
			parts[i].Request.SQL = append(parts[i].Request.SQL, l.tail(p.shard)...)
		}
	}
	defer l.muteWarnings()() // await reads them, which knows their rows
	results := make([]shard.Result, len(portions))
	err := l.Tx.RunAll(txn.Write, parts, func(conns []shard.Conn) error { return l.await(conns, portions, results) })
	for i, p := range portions {
		l.buffers[p.shard] = readers[i].buffer
	}
	return results, err
}

// await lets all shards start, and then reads their replies. Of several errors it returns that of
// the earliest line, as one database would have met it first.
func (l *loading) await(conns []shard.Conn, portions []portion, results []shard.Result) (failure error) {
	errs := make([]error, len(conns))
	for i, c := range conns {
		_, errs[i] = shard.AwaitInput(c, l.sink)
	}
	for i, c := range conns {
		if errs[i] == nil {
			results[i], errs[i] = shard.Relay(c, l.sink)
		}
		if errs[i] == nil && results[i].Warnings > 0 && l.lenient && l.sink != nil {
			errs[i] = l.readWarnings(c, portions[i], &results[i])
		}
		if errs[i] != nil {
			failure = earlier(failure, l.located(errs[i], portions[i]))
		}
	}
	return failure
}

func earlier(a, b error) error {
	first, _ := errors.AsType[*RowError](a)
	second, _ := errors.AsType[*RowError](b)
	if second != nil && (first == nil || second.Line < first.Line) {
		return b
	}
	return cmp.Or(a, b)
}

// located returns an error with the line of its row, if it names one.
func (l *loading) located(err error, p portion) error {
	row, column := l.Dialect.Bulk.Locate(err)
	if row < 1 || row > p.count || p.line == nil {
		return err
	}
	line := p.line(row - 1)
	return &RowError{Line: line, Column: column, Err: l.Dialect.Bulk.Renumber(err, line)}
}

// readWarnings notes those of the statement that loaded a portion. One that names no row gets the
// line of the one before it.
func (l *loading) readWarnings(c shard.Conn, p portion, result *shard.Result) error {
	const noDefault = 1364
	rows, err := shard.Query(c, l.Codec, "SHOW WARNINGS")
	line := p.line(0)
	for _, row := range rows {
		number, message := shard.Record(row).Int(1), string(row[2])
		if l.general[message] {
			result.Warnings--
			continue
		} else if number == noDefault {
			l.general[message] = true
		}
		warning := warningOf(row)
		if located, ok := errors.AsType[*RowError](l.located(warning, p)); ok {
			warning, line = located.Err, located.Line
		}
		l.warnings = append(l.warnings, &RowError{Line: line, Err: atLevel(row, warning)})
	}
	return err
}

// Feed loads rows into a table on the shards that its caller names. It places nothing.
type Feed struct {
	// Result counts the rows that were loaded.
	Result  shard.Result
	loading loading
	sets    []rowSet // by shard
	rows    int
	bytes   int
}

// Feed returns a feed into the quoted columns of a quoted table. It must be used inside a transaction.
func (w *Writer) Feed(table string, columns []string) *Feed {
	return &Feed{
		loading: loading{Writer: w, format: w.Dialect.Bulk.Text, table: table, targets: columns, verb: "INSERT"},
		sets:    make([]rowSet, len(w.Databases)),
	}
}

// Add adds a row of text values, nil for NULL, which it copies. It flushes when enough have gathered.
func (f *Feed) Add(shardIndex int, line int64, values [][]byte) error {
	s := &f.sets[shardIndex]
	before := len(s.data)
	s.data = appendValues(s.data, values)
	s.end(line)
	if f.rows, f.bytes = f.rows+1, f.bytes+len(s.data)-before; f.rows >= batchRows || f.bytes >= batchBytes {
		return f.Flush()
	}
	return nil
}

// Flush loads the rows that have gathered, on all shards at once.
func (f *Feed) Flush() error {
	var portions []portion
	for at := range f.sets {
		if s := &f.sets[at]; s.len() > 0 {
			portions = append(portions, s.portion(at))
			defer s.reset()
		}
	}
	f.rows, f.bytes = 0, 0
	results, err := f.loading.send(portions)
	if err == nil {
		f.Result.Add(sum(results))
	}
	return err
}
