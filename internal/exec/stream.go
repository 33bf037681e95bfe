package exec

import (
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// streamPlan has each shard run the client's statement, and merges their rows as they come. With no
// keys, one shard's rows follow another's.
type streamPlan struct {
	sorting
	// width is the number of the client's columns. The hidden ones follow them.
	width  int
	hidden []Writer
	// alsoBy is the columns of the keys that the client does not sort by.
	alsoBy []int
	// repeats says that the hidden columns can tell rows apart that DISTINCT takes for equal.
	repeats bool
	// otherwise, if set, does without a ranking.
	otherwise plan
}

func (p *streamPlan) execute(r *run) error {
	w, err := r.window()
	if err != nil {
		return err
	}
	switch blocked := p.ranking != nil && !r.mayStepAside(); {
	case p.otherwise != nil && (blocked || (p.repeats && w.perShard().count <= fewRows)):
		return p.otherwise.execute(r)
	case blocked:
		return ErrGather
	}
	return r.stream(p, w)
}

func (r *run) stream(p *streamPlan, w window) error {
	part, counts := w.perShard(), p.unique > 0 && r.outline.counts()
	if p.repeats || counts {
		part = everything
	}
	s := &streamer{run: r, plan: p, window: w, counts: counts}
	m := &merger{run: r, sorting: &p.sorting, to: s, ties: w.ties}
	return m.merge(func(index int) *shard.Request {
		request := forClient(r.build(r.placed, index, func(b *rewrite.Builder) { p.write(b, r, part) }))
		if len(p.hidden) > 0 && len(request.Formats) > 0 {
			request.Formats = p.formats(request.Formats)
		}
		return request
	}, !counts)
}

func (p *streamPlan) write(b *rewrite.Builder, r *run, w window) {
	q, at := r.top, int32(0)
	if len(p.hidden) == 0 && len(p.alsoBy) == 0 && q.Limit.Span.Empty() && !r.Tx.Settings().SelectLimit {
		b.Whole()
		return
	}
	if len(p.hidden) > 0 {
		if isTableCommand(q.Block) {
			b.Between(0, q.Block.Span.From).SQL("SELECT *")
		} else {
			b.Copy(query.Span{To: q.Block.ItemsSpan.To})
		}
		for i, write := range p.hidden {
			write(b.SQL(", "))
			b.SQL(" AS ", ColumnName(i))
		}
		b.SQL(" FROM")
		at = q.Block.FromSpan.From
	}
	b.Between(at, q.OrderBySpan.To)
	for i, column := range p.alsoBy {
		if i == 0 && len(q.OrderBy) == 0 {
			b.SQL("ORDER BY ")
		} else {
			b.SQL(", ")
		}
		b.Int(int64(column + 1))
	}
	b.Between(q.OrderBySpan.To, q.Limit.Span.From)
	r.writeWindow(b, w)
	b.Between(q.Limit.Span.To, r.text.All().To)
}

// formats returns the client's result formats, and text for the hidden columns.
func (p *streamPlan) formats(client []int16) []int16 {
	formats := make([]int16, p.width+len(p.hidden))
	for i := range p.width {
		formats[i] = client[min(i, len(client)-1)]
	}
	return formats
}

// streamer sends the client its part of the merged rows.
type streamer struct {
	*run
	plan   *streamPlan
	window window
	// counts says that it counts the rows that there are without the window.
	counts bool
}

// open takes a shard's header. The first one, less its hidden columns, is the client's, unless the
// shards' statement has data.
func (s *streamer) open(h shard.Header) (feed, error) {
	if !s.out.started {
		visible := h
		if s.header != nil {
			visible = s.header
		} else if len(s.plan.hidden) > 0 {
			visible = s.codec.Trim(h, s.plan.width)
		}
		if err := s.out.start(visible); err != nil {
			return feed{}, err
		}
	}
	return s.out.feed(h, len(s.plan.hidden))
}

func (s *streamer) take(f *feed, row []byte, like likeness) error {
	w := &s.window
	if like.repeat {
		return nil
	}
	if s.counts {
		s.tally.found++
	}
	if w.count == 0 {
		if w.ties = w.ties && like.tie && s.out.rows > 0; !w.ties {
			return nil
		}
	} else if !w.admit() {
		return nil
	}
	return s.out.send(f, row)
}

func (s *streamer) indifferent(int) bool { return s.window.count == 0 && !s.window.ties && !s.counts }
