package exec

import (
	"errors"
	"math"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// unlimited is the count of no limit, and the largest that every server takes.
const unlimited = math.MaxInt64

// window is the part of the merged rows that the client gets.
type window struct {
	count, offset int64
	ties          bool
}

var everything = window{count: unlimited}

// perShard returns the part of each shard's rows that can matter.
func (w window) perShard() window {
	if w.count == 0 {
		return window{ties: w.ties}
	}
	return window{count: w.count + min(w.offset, unlimited-w.count), ties: w.ties}
}

// admit counts a row, and reports whether it is in the window.
func (w *window) admit() bool {
	if w.offset > 0 {
		w.offset--
		return false
	}
	if w.count == 0 {
		return false
	}
	w.count--
	return true
}

// writeWindow also overrides the limit that the session may have set.
func (r *run) writeWindow(b *rewrite.Builder, w window) {
	switch {
	case w.ties:
		b.SQL(" OFFSET ").Int(w.offset).SQL(" ROWS FETCH FIRST ").Int(w.count).SQL(" ROWS WITH TIES ")
	case w.offset > 0:
		b.SQL(" LIMIT ").Int(w.count).SQL(" OFFSET ").Int(w.offset).SQL(" ")
	case w.count != unlimited || r.Tx.Settings().SelectLimit:
		b.SQL(" LIMIT ").Int(w.count).SQL(" ")
	}
}

// window works out the client's LIMIT and OFFSET.
func (r *run) window() (window, error) {
	limit := r.top.Limit
	if limit.Span.Empty() && r.Tx.Settings().SelectLimit && !r.isNested() {
		return r.askWindow(func(b *rewrite.Builder) { b.SQL(r.rules.SelectLimit) })
	}
	count, plainCount := r.plainNumber(limit.Count, unlimited)
	offset, plainOffset := r.plainNumber(limit.Offset, 0)
	if limit.One {
		count = 1
	}
	if plainCount && plainOffset {
		return window{count, offset, limit.WithTies}, nil
	}
	if !r.rules.LimitExpressions || limit.Count.Any(isSubquery) || limit.Offset.Any(isSubquery) {
		return window{}, ErrGather
	}
	return r.askWindow(func(b *rewrite.Builder) {
		b.SQL("SELECT ")
		writeBigint(b, limit.Count, count)
		b.SQL(", ")
		writeBigint(b, limit.Offset, 0)
		// This fails as the client's clause would.
		b.SQL(", (SELECT 1 WHERE false ORDER BY 1 ").Copy(limit.Span).SQL(")")
	})
}

// judgeLimit returns the error that the client's LIMIT and OFFSET would give, which judge misses.
func (r *run) judgeLimit() error {
	if _, err := r.window(); !errors.Is(err, ErrGather) {
		return err
	}
	return nil
}

func writeBigint(b *rewrite.Builder, e *query.Expr, absent int64) {
	if e == nil {
		b.Int(absent)
		return
	}
	b.SQL("CAST((").Copy(e.Span).SQL(") AS bigint)")
}

// askWindow runs a query for a count and an offset.
func (r *run) askWindow(write Writer) (window, error) {
	rows, err := r.ask(write)
	if err != nil {
		return window{}, err
	}
	w := window{count: unlimited, ties: r.top.Limit.WithTies}
	if n, err := strconv.ParseInt(string(rows.Values[0][0]), 10, 64); err == nil {
		w.count = n
	}
	w.offset, _ = strconv.ParseInt(string(rows.Values[0][1]), 10, 64) // NULL is 0
	return w, nil
}

// plainNumber returns the value of an integer constant or parameter that is not negative.
func (r *run) plainNumber(e *query.Expr, absent int64) (int64, bool) {
	var d value.Datum
	switch {
	case e == nil:
		return absent, true
	case e.Kind == query.Literal:
		d, _ = r.text.Datum(e, nil)
	case e.Kind == query.Param:
		if i := int(r.text.Tokens[e.Span.From].Param); i < len(r.stmt.Params) {
			d, _ = r.codec.Datum(r.stmt.Params[i], nil)
		}
	}
	if d.Kind != value.Integer && (d.Kind != value.String || r.rules.LimitExpressions) {
		return 0, false
	}
	n, err := strconv.ParseUint(string(d.Data), 10, 64)
	return int64(min(n, unlimited)), err == nil && (n <= unlimited || !r.rules.LimitExpressions)
}
