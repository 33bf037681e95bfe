package exec

import (
	"bytes"
	"container/heap"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// ordering is a key to sort by, and the position of its term.
type ordering struct {
	query.Order
	term int
	// cluster says that any order will do in which equal values follow one another.
	cluster bool
}

// sorting is the order of the rows in the shards' replies.
type sorting struct {
	keys []sortKey
	// sorted is how many of the keys the client sorts by.
	sorted int
	// unique is how many keys make a row a repeat of the one before; with 0 none is.
	unique int
	// ranking is set if only a server can compare the keys.
	ranking *ranking
}

// sortKey is a column of the shards' replies.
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

// sortedBy returns the template of what the shards sort by for a key.
func (o ordering) sortedBy(l *Layout) value.Template {
	if cluster := l.Types[o.term].Cluster; o.cluster && cluster != "" {
		return cluster
	}
	return value.Hole
}

// isExact reports whether sorting by o brings equal values together.
func (o ordering) isExact(l *Layout) bool {
	return !l.Types[o.term].Inexact || o.sortedBy(l) != value.Hole
}

// comparison returns what the proxy compares for a key, and how. compare is nil if it cannot.
func (o ordering) comparison(l *Layout) (key value.Template, compare func(a, b []byte) int) {
	if key := o.sortedBy(l); key != value.Hole {
		return key, bytes.Compare
	}
	return l.Types[o.term].SortKey, l.Types[o.term].Compare
}

// setKeys has column say where the replies have a template applied to a term.
func (s *sorting) setKeys(r *run, order []ordering, relation Relation, l *Layout, ranked bool, column func(int, value.Template) int) {
	for _, o := range order {
		template, compare := o.comparison(l)
		if ranked {
			template = l.Types[o.term].Send
		}
		nullsLast := o.NullsLast || (!o.NullsFirst && r.rules.NullsLast != o.Descending)
		s.keys = append(s.keys, sortKey{column(o.term, template), compare, o.Descending, nullsLast})
	}
	if ranked {
		s.ranking = r.newRanking(order, relation, l)
	}
}

// likeness is how a row compares with the one before it.
type likeness struct {
	// repeat: in the unique keys. tie: in those that the client sorts by.
	repeat, tie bool
}

// consumer takes merged rows.
type consumer interface {
	open(h shard.Header) (feed, error)
	take(f *feed, row []byte, like likeness) error
	// indifferent reports whether the last rows, of that many bytes, may come in any order, as repeats.
	indifferent(bytes int) bool
}

// cursor is the place in one shard's reply.
type cursor struct {
	conn shard.Conn
	feed feed
	// row is nil at the end. It and values are valid until the cursor moves.
	row    []byte
	values [][]byte
}

// advance moves a cursor to its next row, and has open take the header on the way.
func (r *run) advance(c *cursor, open func(shard.Header) (feed, error)) error {
	for {
		event, err := c.conn.Next()
		if err != nil {
			return err
		}
		switch event.Kind {
		case shard.RowEvent:
			if c.row = event.Data; c.row == nil {
				c.row = []byte{}
			}
			return nil
		case shard.DoneEvent:
			c.row = nil
			r.tally.warnings.Add(c.conn.Result())
			return nil
		case shard.NoticeEvent:
			r.out.sink.Notice(event.Data)
		case shard.HeaderEvent:
			if c.feed, err = open(event.Data); err != nil {
				return err
			}
		}
	}
}

// merger is a heap of the cursors that have a row.
type merger struct {
	*run
	*sorting
	to consumer
	// ties says that likeness.tie is wanted.
	ties bool

	open    func(shard.Header) (feed, error)
	cursors []*cursor
	// last is a copy of the keys of the last row, if they are needed.
	last    [][]byte
	lastRow []byte
}

// merge sends each shard its request, and passes on their rows in order. With found, it then asks
// them how many there were before their limits.
func (m *merger) merge(request func(shardIndex int) *shard.Request, found bool) error {
	m.open = m.to.open
	read, ranks := m.read, &ranker{merger: m}
	if m.ranking != nil {
		read = ranks.read
	}
	err := m.runAll(m.shards, false, request, func(conns []shard.Conn) error {
		if err := read(conns); err != nil || !found {
			return err
		}
		return m.askFound(conns)
	})
	if err != nil || m.ranking == nil {
		return err
	}
	return ranks.flush()
}

func (m *merger) read(conns []shard.Conn) error {
	for _, conn := range conns {
		c := &cursor{conn: conn}
		if err := m.next(c); err != nil {
			return err
		}
		if c.row != nil {
			m.cursors = append(m.cursors, c)
		}
		if len(m.keys) == 0 {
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
		if err := m.next(c); err != nil {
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

func (m *merger) take(c *cursor) (err error) {
	like := likeness{m.unique > 0 && m.repeats(c, m.unique), m.ties && m.repeats(c, m.sorted)}
	if (m.unique > 0 || m.ties) && !like.repeat {
		m.lastRow = append(m.lastRow[:0], c.row...)
		if m.last, err = m.codec.Split(m.last[:0], c.feed.columns, m.lastRow); err != nil {
			return err
		}
	}
	return m.to.take(&c.feed, c.row, like)
}

// repeats reports whether c's row equals the last one in its first n keys.
func (m *merger) repeats(c *cursor, n int) bool {
	return m.last != nil && m.compare(c.values, m.last, n) == 0
}

func (m *merger) compare(a, b [][]byte, n int) int {
	for i := range n {
		key := &m.keys[i]
		if order := key.order(a[key.column], b[key.column]); order != 0 {
			return order
		}
	}
	return 0
}

func (m *merger) next(c *cursor) (err error) {
	if err = m.advance(c, m.open); err == nil && c.row != nil && len(m.keys) > 0 {
		c.values, err = m.codec.Split(c.values[:0], c.feed.columns, c.row)
	}
	return err
}

func (m *merger) Len() int { return len(m.cursors) }

func (m *merger) Less(i, j int) bool {
	return m.compare(m.cursors[i].values, m.cursors[j].values, len(m.keys)) < 0
}

func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }

func (m *merger) Push(c any) { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Pop() any {
	c := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return c
}
