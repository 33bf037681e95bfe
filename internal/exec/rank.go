package exec

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// A server puts at most rankedRows of each shard in order at a time, and rankedBytes of them all.
const (
	rankedRows  = 4000
	rankedBytes = 2 << 20
)

// ranking is how a server compares keys. Its relation has them, and then a row's number.
type ranking struct {
	relation Relation
	layout   *Layout
	order    []ordering
	sortedBy []value.Template
}

func (r *run) newRanking(order []ordering, relation Relation, l *Layout) *ranking {
	k := &ranking{order: order}
	var positions []int
	for _, o := range order {
		positions, k.sortedBy = append(positions, o.term), append(k.sortedBy, o.sortedBy(l))
	}
	k.relation, k.layout = subset(relation, l, positions, &r.rules.Integer)
	return k
}

// writeOrder appends ORDER BY with the first n keys.
func (k *ranking) writeOrder(b *rewrite.Builder, n int) *rewrite.Builder {
	b.SQL(" ORDER BY ")
	for i, o := range k.order[:n] {
		writeDirection(b.Comma(i).Fill(k.sortedBy[i], func() { b.SQL("shardway_all.", ColumnName(i)) }), o.Order)
	}
	return b
}

// mayStepAside reports whether data can go to a second connection. Table locks of the session's own
// would stop a statement there that names the tables.
func (r *run) mayStepAside() bool { return !r.rules.DataNamesTables || !r.Tx.Pinned() }

// ranker merges by holding a few rows of each shard, and having a server put them in order.
type ranker struct {
	*merger
	sources []*rankedSource
	held    []heldRow
	// previous is the last row that was passed on, if the next is to be compared with it.
	previous *heldRow
}

type rankedSource struct {
	cursor
	ended       bool
	rows, bytes int // held
}

type heldRow struct {
	source *rankedSource
	row    []byte
}

// read returns once the replies have ended. flush then passes on the rest.
func (k *ranker) read(conns []shard.Conn) error {
	for _, conn := range conns {
		k.sources = append(k.sources, &rankedSource{cursor: cursor{conn: conn}})
	}
	for {
		for _, s := range k.sources {
			if err := k.fill(s); err != nil {
				return err
			}
		}
		if !slices.ContainsFunc(k.sources, func(s *rankedSource) bool { return !s.ended }) {
			return nil
		}
		if err := k.pass(k.askAside); err != nil {
			return err
		}
	}
}

func (k *ranker) fill(s *rankedSource) error {
	share := int(min(rankedBytes, k.ranking.layout.MaxBytes/4)) / len(k.sources)
	for !s.ended && (s.rows == 0 || (s.rows < rankedRows && s.bytes < share)) {
		if err := k.advance(&s.cursor, k.open); err != nil {
			return err
		}
		if s.ended = s.row == nil; !s.ended && !k.to.indifferent(unlimited) {
			k.held, s.rows, s.bytes = append(k.held, heldRow{s, bytes.Clone(s.row)}), s.rows+1, s.bytes+len(s.row)
		}
	}
	return nil
}

func (k *ranker) flush() error {
	size := 0
	for _, s := range k.sources {
		size += s.bytes
	}
	if len(k.held) > 0 && !k.to.indifferent(size) {
		return k.pass(k.ask)
	}
	for _, h := range k.held {
		if err := k.to.take(&h.source.feed, h.row, likeness{repeat: true}); err != nil {
			return err
		}
	}
	return nil
}

// pass passes on the held rows in order, until the next of some shard is not known.
func (k *ranker) pass(ask Ask) error {
	rows := k.held
	if k.previous != nil {
		rows = append([]heldRow{*k.previous}, rows...)
	}
	ranks, err := k.rank(rows, ask)
	if err != nil {
		return err
	}
	k.held = nil
	var before shard.Record
	waits, leadsWithPrevious := false, k.previous != nil
	for _, values := range ranks {
		rank := shard.Record(values)
		number := rank.Int(0)
		h := rows[number]
		switch {
		case number == 0 && leadsWithPrevious:
		case waits:
			k.held = append(k.held, h)
		default:
			like := likeness{k.unique > 0 && sameRank(before, rank, 1), k.ties && sameRank(before, rank, 2)}
			if err := k.to.take(&h.source.feed, h.row, like); err != nil {
				return err
			}
			h.source.rows, h.source.bytes = h.source.rows-1, h.source.bytes-len(h.row)
			if waits = h.source.rows == 0 && !h.source.ended; k.unique > 0 || k.ties {
				k.previous = &h
			}
		}
		before = rank
	}
	return nil
}

func sameRank(a, b shard.Record, column int) bool {
	return a != nil && bytes.Equal(a[column], b[column])
}

// rank returns the numbers of rows in their order, each with its ranks by the unique and the sorted keys.
func (k *ranker) rank(rows []heldRow, ask Ask) ([][][]byte, error) {
	d, width := k.dialect.NewData(k.ranking.relation, k.ranking.layout), len(k.keys)
	var values [][]byte
	keys := make([][]byte, width+1)
	for i, h := range rows {
		var err error
		if values, err = k.codec.Split(values[:0], h.source.feed.columns, h.row); err != nil {
			return nil, err
		}
		for j, key := range k.keys {
			keys[j] = values[key.column]
		}
		keys[width] = strconv.AppendInt(keys[width][:0], int64(i), 10)
		if _, err := d.Add(keys); err != nil {
			return nil, err
		}
	}
	if p, ok := d.(Parker); ok && p.Share() > 1 {
		return nil, pastMessage("the sort keys of "+k.tablesText(), k.ranking.layout)
	}
	ranks, err := ask(func(b *rewrite.Builder) {
		b.SQL("SELECT ").Fill(k.rules.Integer.Send, func() { b.SQL(ColumnName(width)) })
		k.writeRank(b, k.unique, k.unique > 0)
		k.writeRank(b, k.sorted, k.ties)
		d.Write(b.SQL(" FROM "), ColumnNames(width+1), k.stmt.Prepared)
		k.ranking.writeOrder(b.SQL(" AS shardway_all"), width).SQL(", shardway_all.", ColumnName(width))
		k.writeWindow(b, everything)
	})
	if err != nil {
		return nil, err
	}
	return ranks.Values, nil
}

func (k *ranker) writeRank(b *rewrite.Builder, keys int, wanted bool) {
	if b.SQL(", "); !wanted {
		b.SQL("NULL")
		return
	}
	b.Fill(k.rules.Integer.Send, func() { k.ranking.writeOrder(b.SQL("dense_rank() OVER ("), keys).SQL(")") })
}

// askAside is ask while the session's own connections are busy.
func (r *run) askAside(write Writer) (*shard.Rows, error) {
	rows := &shard.Rows{Codec: r.codec}
	return rows, r.Tx.Aside(r.shards[0], r.build(r.stmt, r.shards[0], write).Internal(), rows)
}
