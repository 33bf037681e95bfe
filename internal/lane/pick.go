package lane

import (
	"bytes"
	"errors"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

const (
	// maxUpdates is how many UPDATEs become one. Each row searches the constants of all.
	maxUpdates = 64
	// restJobs is how many UPDATEs of a shape stay apart after a merged one has failed.
	restJobs = 512
)

// Pick is a shape of statement that reads plain columns of rows, or changes one row, by a unique key.
// Jobs of one Pick become one statement for all their keys.
type Pick struct {
	// Head is the statement up to the test of its key, cut at the constants that each job has for
	// itself. A query has the key, as in RowKey, for one more column.
	Head []string
	// Column is the key, which is an integer unless it is Binary.
	Column string
	Binary bool
	Writes bool

	// layout is that of the last result. It is nearly always the same.
	layout atomic.Pointer[layout]
	rest   atomic.Int32
}

type layout struct {
	header, trimmed shard.Header
	columns         []shard.Column
}

// wanted is a job's wish for a row.
type wanted struct {
	key []byte
	job int
}

func compareKeys(a, b []byte) int {
	if len(a) != len(b) {
		return len(a) - len(b)
	}
	return bytes.Compare(a, b)
}

func compareWanted(a, b wanted) int {
	if order := compareKeys(a.key, b.key); order != 0 {
		return order
	}
	return a.job - b.job
}

var (
	errStrayRow = errors.New("a merged statement returned a row that nobody asked for")
	errUntold   = errors.New("the count of a merged UPDATE does not tell which rows it changed")
)

// resting reports whether a job is to stay apart.
func (p *Pick) resting() bool { return p.rest.Load() > 0 && p.rest.Add(-1) >= 0 }

// takesUpdate reports whether a job changes another row than the unit's, with constants of the same types.
func (u *unit) takesUpdate(j *Job) bool {
	return len(u.jobs) < maxUpdates && 2*maxUpdates*len(j.Constants) < maxMergedParams &&
		slices.EqualFunc(u.jobs[0].Constants, j.Constants, func(a, b Constant) bool { return a.Param.Type == b.Param.Type }) &&
		!slices.ContainsFunc(u.jobs, func(other *Job) bool { return bytes.Equal(other.Keys[0].Text, j.Keys[0].Text) })
}

// mergePicks returns one statement for the keys that the unit's jobs want of a shard.
func (b *batch) mergePicks(u *unit, at int) *shard.Request {
	first := u.jobs[0]
	p, merged := first.Pick, b.start(&u.builder, first.Request.Prepared, first.Request.Formats)
	for i, part := range p.Head {
		if i > 0 {
			appendChoice(merged, u.jobs, i-1)
		}
		merged.SQL(part)
	}
	b.stmt.Prepared = b.dialect.AnyOf(merged.SQL(p.Column), b.listKeys(u, at), p.Binary, b.stmt.Prepared)
	if p.Writes {
		if b.stmt.Formats = nil; b.dialect.Returning {
			merged.SQL(" RETURNING ", p.Column)
		}
	} else if formats := b.stmt.Formats; len(formats) > 1 {
		u.formats = append(append(u.formats[:0], formats...), 0)
		b.stmt.Formats = u.formats
	}
	return merged.Request()
}

// listKeys fills in what the unit wants, and returns each key once.
func (b *batch) listKeys(u *unit, at int) [][]byte {
	u.wanted, b.keys = u.wanted[:0], b.keys[:0]
	for i, j := range u.jobs {
		for _, key := range j.Keys {
			if key.Shard == at || key.Shard == AnyShard {
				u.wanted = append(u.wanted, wanted{key.Text, i})
			}
		}
	}
	slices.SortFunc(u.wanted, compareWanted)
	u.wanted = slices.CompactFunc(u.wanted, func(a, b wanted) bool { return compareWanted(a, b) == 0 })
	for _, w := range u.wanted {
		b.keys = append(b.keys, w.key)
	}
	return slices.CompactFunc(b.keys, bytes.Equal)
}

// appendChoice appends an expression for the nth constant of the job whose row is being changed.
func appendChoice(b *rewrite.Builder, jobs []*Job, n int) {
	first := jobs[0]
	b.SQL(" CASE ", first.Pick.Column)
	for i := range Padded(len(jobs), first.Request.Prepared) {
		j := jobs[min(i, len(jobs)-1)]
		key, _ := value.ParseInt(j.Keys[0].Text)
		if c := j.Constants[n]; c.Literal != nil {
			b.SQL(" WHEN ").Number(key).SQL(" THEN ").Text(c.Literal)
		} else {
			b.SQL(" WHEN ").Number(key).SQL(" THEN ").Param(c.Param)
		}
	}
	b.SQL(" END ")
}

// Padded returns how many items a list of n is to have, by repeating one, so that few variants of a
// prepared statement exist.
func Padded(n int, prepared bool) int {
	if !prepared {
		return n
	}
	unit := 1 << max(bits.Len(uint(n))-2, 0)
	return (n + unit - 1) / unit * unit
}

// receivePicks gives each job the result that its own statement would have had.
func (b *batch) receivePicks(u *unit, c shard.Conn) (failure error) {
	p := u.jobs[0].Pick
	var shape *layout
	for {
		switch event, err := c.Next(); {
		case err != nil:
			return err
		case event.Kind == shard.HeaderEvent:
			shape = b.layoutOf(p, event.Data)
			for i := 0; i < len(u.jobs) && !p.Writes; i++ {
				u.jobs[i].header(shape.trimmed)
			}
		case event.Kind == shard.RowEvent && failure == nil:
			failure = b.deal(u, shape.columns, event.Data)
		case event.Kind == shard.DoneEvent && shape == nil:
			return shareCount(u.jobs, c.Result())
		case event.Kind == shard.DoneEvent:
			for _, j := range u.jobs {
				rows := j.result.Rows
				j.result = c.Result()
				j.result.Rows = rows
			}
			return failure
		}
	}
}

// shareCount gives each job its part of an UPDATE's counts, if all fared alike.
func shareCount(jobs []*Job, r shard.Result) error {
	n := uint64(len(jobs))
	if r.Info.Kind != shard.MatchedInfo || r.Info.A%n != 0 || r.Info.B%n != 0 {
		return errUntold
	}
	r.Rows, r.Info.A, r.Info.B = r.Rows/n, r.Info.A/n, r.Info.B/n
	for _, j := range jobs {
		j.result = r
	}
	return nil
}

func (b *batch) layoutOf(p *Pick, header shard.Header) *layout {
	known := p.layout.Load()
	if known == nil || !bytes.Equal(known.header, header) {
		known = &layout{header: bytes.Clone(header)}
		known.columns = b.codec.Columns(known.header)
		known.trimmed = b.codec.Trim(known.header, len(known.columns)-1)
		p.layout.Store(known)
	}
	return known
}

// deal counts a row for the jobs whose key is in its last column, and gives those that read it the others.
func (b *batch) deal(u *unit, columns []shard.Column, row []byte) (err error) {
	last := len(columns) - 1
	if b.cells, err = b.codec.Split(b.cells[:0], columns, row); err != nil {
		return err
	}
	key := b.cells[last]
	for len(key) > 1 && key[0] == '0' && !u.jobs[0].Pick.Binary { // ZEROFILL
		key = key[1:]
	}
	at, found := slices.BinarySearchFunc(u.wanted, key, func(w wanted, key []byte) int { return compareKeys(w.key, key) })
	if !found {
		return errStrayRow
	}
	b.line = b.codec.Join(b.line[:0], columns[:last], b.cells[:last])
	for ; at < len(u.wanted) && bytes.Equal(u.wanted[at].key, key); at++ {
		j := u.jobs[u.wanted[at].job]
		if j.result.Rows++; !j.Pick.Writes {
			_ = j.reply.Row(b.line)
		}
	}
	return nil
}
