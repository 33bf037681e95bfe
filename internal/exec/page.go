package exec

import (
	"bytes"
	"errors"
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// A query with a lead runs over only the first rows of that table. If it then fills its LIMIT, no later
// row could have changed the result. Otherwise it runs again, over countStep times as many.

const (
	// maxPage is the most rows of a lead that are tried.
	maxPage = 30_000
	// A table with at most smallTable rows on each shard is rather moved whole.
	smallTable = 100
)

// errShort says that a page did not give the whole result. It has done no harm.
var errShort = errors.New("the first rows were not enough")

// errUnfit says that the statement was refused with a page in it. That too has done no harm.
var errUnfit = errors.New("the first rows led to a refusal")

// answerFromPages answers, or moves one of the loads that is not much larger than a page, or gives errShort.
func (g *gathering) answerFromPages(a *arrangement, loads []*load) (answered bool, err error) {
	if !g.mayPage(loads) {
		return false, errShort
	}
	w, err := g.window()
	if errors.Is(err, ErrGather) || w.ties || w.count == 0 && err == nil {
		return false, errShort
	} else if err != nil {
		return false, err
	}
	for size := 2 * min(w.perShard().count, maxPage); size <= maxPage; size *= countStep {
		if !a.paged.Swap(false) {
			if err := g.moveWithin(loads, max(size*countStep/2, smallTable)); !errors.Is(err, errTooMany) {
				return false, err
			}
		}
		if err := g.answerFromPage(size, w); errors.Is(err, errUnfit) {
			break
		} else if !errors.Is(err, errShort) {
			a.paged.Store(true)
			return true, err
		}
	}
	return false, errShort
}

func (g *gathering) mayPage(loads []*load) bool {
	if g.lead == nil || slices.ContainsFunc(loads, func(l *load) bool { return l.refusal != nil }) ||
		slices.ContainsFunc(slices.Concat(g.homes...), g.Tx.Drifts) {
		return false
	}
	return slices.ContainsFunc(loads, func(l *load) bool {
		return l.anchor == g.lead.mention && !slices.ContainsFunc(g.lead.order, func(o ordering) bool { return l.layout.Types[o.term].Inexact })
	})
}

// answerFromPage answers from the lead's first rows, or gives errShort or errUnfit.
func (g *gathering) answerFromPage(size int64, w window) error {
	held, spent := &heldResult{room: g.limit()}, g.tally.spent
	r, stmt := *g.run, *g.stmt
	stmt.Once = stmt.Once || g.text.Syntax.MariaDB // as for any statement with a subquery
	r.stmt, r.placed, r.out = &stmt, &stmt, &output{Executor: g.Executor, sink: held}
	trial := &gathering{run: &r, survey: g.survey, homes: g.homes, states: slices.Clone(g.states), loads: slices.Clone(g.loads), loadOf: maps.Clone(g.loadOf)}
	page, err := trial.movePage(size)
	if err == nil {
		err = trial.proceed()
	}
	if sqlerr.Is(err, sqlerr.Unsupported) { // in another order, less may have to move
		g.tally.spent = spent
		return errUnfit
	}
	if errors.Is(err, errTooMany) || err == nil && (held.room < 0 || int64(r.out.rows) < w.count && int64(page.keys.rows) >= size) {
		g.tally.spent = spent
		return errShort
	} else if err != nil {
		return err
	}
	return held.release(g.out)
}

// movePage fetches each shard's first rows of the lead. The first of all those take its place.
func (g *gathering) movePage(size int64) (*load, error) {
	m := g.lead.mention
	l := &load{piece: &piece{anchor: m, mentions: []*mention{m}}, page: true}
	if err := g.prepareTable(l); err != nil {
		return nil, err
	}
	first := func(b *rewrite.Builder, order []ordering) {
		if len(order) > 0 {
			b.SQL(" ORDER BY ")
		}
		for i, o := range order {
			writeDirection(b.Comma(i).Int(int64(o.term+1)), o.Order)
		}
		b.SQL(" LIMIT ").Int(size)
	}
	all := l.rows
	l.rows = func(b *rewrite.Builder) {
		all(b)
		first(b, g.lead.order)
	}
	l.substitute = func(d Data) Writer {
		return func(b *rewrite.Builder) {
			g.tableData(m, d, nil)(b.SQL("(SELECT * FROM "))
			first(b, slices.Concat(g.lead.order, g.lead.tiebreak))
			b.SQL(") AS ", g.text.Syntax.QuoteName(m.source.Label()))
		}
	}
	return l, g.move(l, size)
}

// heldResult is a sink that keeps a result from the client, as far as its room goes.
type heldResult struct {
	room          int64
	header        shard.Header
	rows, notices [][]byte
}

func (h *heldResult) Header(header shard.Header) error {
	h.header = bytes.Clone(header)
	return nil
}

func (h *heldResult) Row(row []byte) error {
	if h.room -= int64(len(row)); h.room >= 0 {
		h.rows = append(h.rows, bytes.Clone(row))
	}
	return nil
}

func (h *heldResult) Notice(message []byte) { h.notices = append(h.notices, bytes.Clone(message)) }

func (h *heldResult) release(out *output) error {
	for _, message := range h.notices {
		out.sink.Notice(message)
	}
	err := out.start(h.header)
	for i := 0; i < len(h.rows) && err == nil; i++ {
		err = out.send(&feed{verbatim: true}, h.rows[i])
	}
	return err
}
