package exec

import (
	"container/heap"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// streamPlan has each shard run the client's statement, and merges their rows as they come. With no
// keys, one shard's rows follow another's.
type streamPlan struct {
	// width is the number of the client's columns. The hidden ones follow them.
	width  int
	hidden []Writer
	keys   []sortKey
	// sorted is how many of the keys the client sorts by. alsoBy is the columns of the rest.
	sorted int
	alsoBy []int
	// unique is how many keys make a row a repeat of the one before; 0 keeps all.
	unique int
}

// sortKey is a column of the shards' results that they are sorted by.
type sortKey struct {
	column                int
	compare               func(a, b []byte) int
	descending, nullsLast bool
}

func (k *sortKey) order(a, b []byte) int {
	switch {
	case a != nil && b != nil && k.descending:
		return k.compare(b, a)
	case a != nil && b != nil:
		return k.compare(a, b)
	case a == nil && b == nil:
		return 0
	case (a == nil) == k.nullsLast:
		return 1
	}
	return -1
}

func (p *streamPlan) execute(r *run) error {
	w, err := r.window()
	if err != nil {
		return err
	}
	return r.stream(p, w)
}

func (r *run) stream(p *streamPlan, w window) error {
	return r.runAll(r.shards, func(index int) *shard.Request {
		request := r.build(r.stmt, index, func(b *rewrite.Builder) { p.write(b, r, w) }).Request()
		if len(p.hidden) > 0 && len(request.Formats) > 0 {
			request.Formats = p.formats(request.Formats)
		}
		return request
	}, func(conns []shard.Conn) error {
		m := &merger{run: r, plan: p, window: w}
		return m.read(conns)
	})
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
	r.writeWindow(b, w.perShard())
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

// cursor is the place in one shard's reply.
type cursor struct {
	conn shard.Conn
	feed feed
	// row is nil at the end. It and values are valid until the cursor moves.
	row    []byte
	values [][]byte
}

// merger is a heap of the cursors that have a row.
type merger struct {
	*run
	plan    *streamPlan
	window  window
	cursors []*cursor
	// last is a copy of the keys of the last row that was counted, if they are needed.
	last    [][]byte
	lastRow []byte
}

func (m *merger) read(conns []shard.Conn) error {
	for _, conn := range conns {
		c := &cursor{conn: conn}
		if err := m.advance(c); err != nil {
			return err
		}
		if c.row != nil {
			m.cursors = append(m.cursors, c)
		}
		if len(m.plan.keys) == 0 {
			if err := m.drain(); err != nil {
				return err
			}
		}
	}
	heap.Init(m)
	return m.drain()
}

// drain takes the rows of the cursors in order. Past the window it still reads them: each shard's
// part is bounded, and may end in an error.
func (m *merger) drain() error {
	for len(m.cursors) > 0 {
		c := m.cursors[0]
		if err := m.take(c); err != nil {
			return err
		}
		if err := m.advance(c); err != nil {
			return err
		}
		if c.row == nil {
			heap.Pop(m)
		} else if len(m.cursors) > 1 {
			heap.Fix(m, 0)
		}
	}
	return nil
}

func (m *merger) take(c *cursor) error {
	w := &m.window
	if m.plan.unique > 0 && m.repeats(c, m.plan.unique) {
		return nil
	}
	if w.count == 0 && (!w.ties || !m.repeats(c, m.plan.sorted)) {
		return nil
	}
	if m.plan.unique > 0 || w.ties {
		if err := m.remember(c); err != nil {
			return err
		}
	}
	if w.offset > 0 {
		w.offset--
		return nil
	}
	w.count = max(w.count-1, 0)
	return m.out.send(&c.feed, c.row)
}

func (m *merger) remember(c *cursor) (err error) {
	m.lastRow = append(m.lastRow[:0], c.row...)
	m.last, err = m.codec.Split(m.last[:0], c.feed.columns, m.lastRow)
	return err
}

// repeats reports whether c's row equals the last one in its first n keys.
func (m *merger) repeats(c *cursor, n int) bool {
	return m.last != nil && m.compare(c.values, m.last, n) == 0
}

func (m *merger) compare(a, b [][]byte, n int) int {
	for i := range n {
		key := &m.plan.keys[i]
		if order := key.order(a[key.column], b[key.column]); order != 0 {
			return order
		}
	}
	return 0
}

func (m *merger) advance(c *cursor) error {
	for {
		event, err := c.conn.Next()
		if err != nil {
			return err
		}
		switch event.Kind {
		case shard.RowEvent:
			if c.row = event.Data; len(m.plan.keys) > 0 {
				c.values, err = m.codec.Split(c.values[:0], c.feed.columns, c.row)
			}
			return err
		case shard.DoneEvent:
			c.row = nil
			m.warnings.Add(c.conn.Result())
			return nil
		case shard.NoticeEvent:
			m.out.sink.Notice(event.Data)
		case shard.HeaderEvent:
			if err := m.open(c, event.Data); err != nil {
				return err
			}
		}
	}
}

// open takes a shard's header. The first one, less its hidden columns, is the client's.
func (m *merger) open(c *cursor, h shard.Header) (err error) {
	if !m.out.started {
		visible := h
		if len(m.plan.hidden) > 0 {
			visible = m.codec.Trim(h, m.plan.width)
		}
		if err := m.out.start(visible); err != nil {
			return err
		}
	}
	c.feed, err = m.out.feed(h, len(m.plan.hidden))
	return err
}

func (m *merger) Len() int { return len(m.cursors) }

func (m *merger) Less(i, j int) bool {
	return m.compare(m.cursors[i].values, m.cursors[j].values, len(m.plan.keys)) < 0
}

func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }

func (m *merger) Push(c any) { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Pop() any {
	c := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return c
}
