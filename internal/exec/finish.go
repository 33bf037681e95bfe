package exec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// partial is a plan whose shards return parts, which a query over data finishes.
type partial interface {
	plan
	projected() *projection
	// fetch returns the parts, of the rows that meet more conditions.
	fetch(r *run, w window, conditions []Writer) fetch
	final(r *run, parts Data, w window) Writer
}

// bringAndFinish answers with all the parts at once.
func (r *run) bringAndFinish(p partial, header shard.Header, w window) error {
	parts, err := r.collect(p.fetch(r, w, nil), unlimited, nil)
	if err != nil {
		return err
	}
	return r.finish(header, p.final(r, parts, w))
}

// editor copies the client's text with edits. Unlike the statement's own, they do not reach the text
// that Data copies.
type editor struct {
	*rewrite.Builder
	// edits are in order, and do not overlap.
	edits []rewrite.Edit
}

func sortEdits(edits []rewrite.Edit) {
	slices.SortStableFunc(edits, func(a, b rewrite.Edit) int { return cmp.Compare(a.Span.From, b.Span.From) })
}

func (f *editor) copy(span query.Span) {
	at := span.From
	for len(f.edits) > 0 && f.edits[0].Span.To <= span.To {
		edit := f.edits[0]
		f.Between(at, edit.Span.From).SQL(" ", edit.SQL, " ")
		at, f.edits = edit.Span.To, f.edits[1:]
	}
	f.Between(at, span.To)
}

// writeLocking appends the client's locking clauses to a query for parts.
func (r *run) writeLocking(b *rewrite.Builder) {
	b.SQL(" ").Under(r.placed, func(b *rewrite.Builder) { b.Copy(r.top.Locking) })
}

// startFinal appends SELECT, and the client's SQL_CALC_FOUND_ROWS.
func (r *run) startFinal(b *rewrite.Builder) {
	b.SQL("SELECT ").Under(r.placed, func(b *rewrite.Builder) { b.Copy(r.outline.countWord).SQL(" ") })
}

// writeFrom appends a FROM clause for the rows of a relation.
func (r *run) writeFrom(b *rewrite.Builder, d Data, width int) {
	r.writeData(b.SQL(" FROM "), d, func(b *rewrite.Builder) { d.Write(b, ColumnNames(width), r.stmt.Prepared) })
	b.SQL(" AS shardway_all")
}

// finish runs a final statement, and sends its rows to the client under the given header.
func (r *run) finish(header shard.Header, write Writer) error {
	err := r.runAll(r.shards[:1], false, func(at int) *shard.Request { return forClient(r.build(r.stmt, at, write)) }, func(conns []shard.Conn) error {
		result, err := shard.Relay(conns[0], &finalSink{out: r.out, header: header})
		if err != nil {
			return err
		}
		r.tally.warnings.Add(result)
		return r.askFound(conns)
	})
	// The server took the client's statement, so a fault in the text of this one is shardway's.
	if err != nil && !r.out.started && faultsText(err) && !deniesAccess(err) {
		return errOverData(err)
	}
	return err
}

func errOverData(err error) error {
	return sqlerr.Refuse(oneShard, "this query cannot run over rows from several shards: %s", sqlerr.From(err).Message)
}

// forClient returns a request whose rows are in the client's format.
func forClient(b *rewrite.Builder) *shard.Request {
	request := b.Request()
	request.Prepared = request.Prepared || len(request.Params) > 0
	return request
}

// ambiguousColumn is an error that MySQL files under constraints.
const ambiguousColumn = 1052

// faultsText reports whether a server found fault with a statement whatever its rows.
func faultsText(err error) bool {
	e := sqlerr.From(err)
	return !sqlerr.Is(e, sqlerr.Unsupported) && (strings.HasPrefix(e.Code+e.State, "42") || e.Number == ambiguousColumn)
}

// deniesAccess reports whether the client's user lacks a right to a table, a column or a routine.
func deniesAccess(err error) bool {
	e := sqlerr.From(err)
	return e.Code == "42501" || e.Number == 1142 || e.Number == 1143 || e.Number == 1370
}

// askFound adds up the rows that the last statement of each connection had before its LIMIT.
func (r *run) askFound(conns []shard.Conn) error {
	if !r.outline.counts() {
		return nil
	}
	for _, conn := range conns {
		rows, err := shard.Query(conn, r.codec, r.rules.FoundRows)
		if err != nil {
			return err
		}
		r.tally.found += uint64(shard.Record(rows[0]).Int(0))
	}
	return nil
}
