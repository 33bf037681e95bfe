package proxy

import (
	"cmp"
	"context"
	"slices"

	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

const (
	// maxQuestions is the most constants that a shard is asked about to narrow one route.
	maxQuestions = 200
	maxChases    = 8
)

// lookups is what a statement has read of the directory.
type lookups struct {
	found, before []write.Found
	// spans says that the statement went to several shards.
	spans bool
	held  heldResult
}

// routed binds the statement and runs it. A route that rests on the directory is right only if no
// row moved meanwhile, so it is checked whenever that could have changed the answer.
func (f *frame) routed(out shard.Sink, run func(*frame, *router.Route, shard.Sink) (shard.Result, error)) (shard.Result, error) {
	edits := len(f.stmt.Edits)
	route, err := f.bind()
	if err != nil {
		return shard.Result{}, err
	}
	l := &f.lookups
	if !slices.ContainsFunc(l.found, func(found write.Found) bool { return found.Exists }) || f.tx.HasSnapshot() && !f.plan.Writes && !f.plan.Locks {
		f.narrow(route)
		return run(f, route, out)
	}
	if len(l.found) > 1 || f.plan.Summary || route.Reach != router.Single {
		return f.runThenVerify(route, out, run)
	}
	// One key, on one shard: a row shows that it had not moved.
	original := slices.Clone(f.stmt.Edits[:edits])
	for chases := 0; ; chases++ {
		f.narrow(route)
		l.held = heldResult{Sink: out, header: l.held.header[:0]}
		result, err := run(f, route, &l.held)
		if err != nil || result.Rows > 0 || result.Info.A > 0 {
			return result, err
		}
		f.stmt.Edits = append(f.stmt.Edits[:0], original...)
		moved, err := f.rebind(&route)
		if err != nil {
			return result, err
		}
		if chases > 0 && !moved {
			return result, l.held.release()
		}
		if chases == maxChases {
			return result, errMoved()
		}
	}
}

func (f *frame) bind() (*router.Route, error) {
	f.lookups.found = f.lookups.found[:0]
	route, err := f.binder.Bind(f.plan.Plan)
	f.lookups.spans = err == nil && route.Reach > router.Single
	return route, err
}

func (f *frame) narrow(route *router.Route) {
	if route.Reach != router.Apart {
		f.binder.AddPartitions()
	}
}

// rebind waits for the commits that may be half way between the entries and their rows, reads the
// entries again, and reports whether one has changed.
func (f *frame) rebind(route **router.Route) (moved bool, err error) {
	l := &f.lookups
	l.before = append(l.before[:0], l.found...)
	shards := slices.Clone((*route).Shards)
	for _, found := range l.found {
		shards = append(shards, found.Home)
	}
	slices.Sort(shards)
	for _, at := range slices.Compact(shards) {
		if err := f.server.cluster.Manager.Settle(context.Background(), at); err != nil {
			return false, err
		}
	}
	if *route, err = f.bind(); err != nil {
		return false, err
	}
	return !slices.EqualFunc(l.before, l.found, func(was, is write.Found) bool { return !was.Exists || was.Partition == is.Partition }), nil
}

// runThenVerify runs a statement whose result would not show that it missed a row.
func (f *frame) runThenVerify(route *router.Route, out shard.Sink, run func(*frame, *router.Route, shard.Sink) (shard.Result, error)) (result shard.Result, err error) {
	steps := func() error {
		if moved, err := f.rebind(&route); moved || err != nil {
			return cmp.Or(err, errMoved())
		}
		f.narrow(route)
		if result, err = run(f, route, out); err != nil {
			return err
		}
		if moved, err := f.rebind(&route); moved || err != nil {
			return cmp.Or(err, errMoved())
		}
		return nil
	}
	if f.plan.Writes {
		err = f.tx.Atomically(steps)
	} else {
		err = steps()
	}
	return result, err
}

func errMoved() error {
	return sqlerr.New(sqlerr.Retry, "a row moved to another shard while this statement looked for it").WithHint("Run the transaction again.")
}

// heldResult is a sink that keeps a header back until a row follows.
type heldResult struct {
	shard.Sink
	header []byte
}

func (h *heldResult) Header(header shard.Header) error {
	h.header = append(h.header[:0], header...)
	return nil
}

func (h *heldResult) Row(row []byte) error {
	if err := h.release(); err != nil {
		return err
	}
	return h.Sink.Row(row)
}

func (h *heldResult) release() error {
	header := h.header
	if h.header = header[:0]; len(header) == 0 {
		return nil
	}
	return h.Sink.Header(header)
}

// Lookup implements router.Oracle.
func (f *frame) Lookup(dst []partition.ID, l schema.Locator, keys []value.Key) ([]partition.ID, error) {
	err := f.writer.Lookup(f.plan.Catalog, l, keys, func(found write.Found) {
		dst, f.lookups.found = append(dst, found.Partition), append(f.lookups.found, found)
	})
	return dst, err
}

// Peek implements write.Host.
func (f *frame) Peek(at int, r *shard.Request, sink shard.Sink) error {
	if f.tx.HasSnapshot() && !f.plan.Writes && !f.plan.Locks {
		_, err := f.tx.Run(at, txn.Read, r, sink)
		return err
	}
	f.job.Traits = lane.Traits{}
	if _, ran, err := f.share(at, false, r, sink); ran {
		return err
	}
	return f.tx.Peek(at, r, sink)
}

// Elements implements router.Oracle.
func (f *frame) Elements(dst []value.Datum, array value.Datum) ([]value.Datum, bool) {
	if elements := f.server.dialect.Elements; elements != nil {
		return elements(dst, array)
	}
	return dst, false
}

// Compare implements router.Oracle. It asks outside the transaction, where an error does no harm:
// the statement itself raises it again.
func (f *frame) Compare(questions []router.Question) error {
	var asked []*router.Question
	for i := range questions {
		if q := &questions[i]; q.Verdict == value.Ask {
			q.Verdict, asked = value.Many, append(asked, q)
		}
	}
	if len(asked) > maxQuestions || slices.ContainsFunc(asked, func(q *router.Question) bool { return q.Expr == nil }) {
		return nil
	}
	at, d := f.anyShard(), &f.server.dialect
	b := new(rewrite.Builder).Start(&f.stmt, f.writes.Databases[at]).SQL("SELECT ")
	for i, q := range asked {
		b.Comma(i).Fill(d.Keys.ComparedSQL(q.Type), func() { b.Copy(q.Expr.Span) }).SQL(" AS v")
	}
	rows := shard.Rows{Codec: d.Codec}
	if err := f.tx.Aside(at, b.Internal(), &rows); err != nil || len(rows.Values) != 1 {
		return nil
	}
	for i, q := range asked {
		q.Key, q.Verdict = d.Keys.Parse(nil, q.Type, rows.Values[0][i])
	}
	return nil
}

// text returns a string constant's text.
func (f *frame) text(e *query.Expr) (string, bool) {
	for e.Kind == query.Cast {
		e = e.Args[0]
	}
	d := f.binder.Datum(e, &value.Type{})
	return string(d.Data), d.Kind == value.String || d.Kind == value.Wire && (!d.Binary || d.Type == 25 || d.Type == 1043)
}
