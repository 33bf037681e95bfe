package refresh

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/shard"
)

// Rows fall into ranges by the hash of their key, which depends on no index and no collation.
const (
	hashBits  = 60
	rangeBits = 12
	ranges    = 1 << rangeBits
)

// checksum stands for the rows of one range, in any order.
type checksum struct{ rows, sum uint64 }

// pairing is a table of the source, and shards whose rows together should equal it.
type pairing struct {
	*Mirror
	table  *table
	source shard.Conn
	shards []int
	conns  []shard.Conn // of all shards
	// differing is the ranges whose checksums differ.
	differing []int
}

// pair checksums a table on all sides, and returns the number of its rows on the source and the
// pairings that differ: each copy of a reference table is one.
func (m *Mirror) pair(t *table, source shard.Conn, conns []shard.Conn) (rows int64, differing []*pairing, err error) {
	sums := make([][]checksum, 1+len(conns))
	var group errgroup.Group
	for i, c := range append([]shard.Conn{source}, conns...) {
		group.Go(func() (err error) {
			sums[i], err = m.checksums(c, t)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, nil, err
	}
	for _, sum := range sums[0] {
		rows += int64(sum.rows)
	}
	var shards []int
	for at := range conns {
		if shards = append(shards, at); t.Replicated() || at == len(conns)-1 {
			p := &pairing{Mirror: m, table: t, source: source, shards: shards, conns: conns}
			if p.findDiffering(sums[0], sums[1:]); p.differing != nil {
				differing = append(differing, p)
			}
			shards = nil
		}
	}
	return rows, differing, nil
}

func (p *pairing) findDiffering(source []checksum, shards [][]checksum) {
	for i, want := range source {
		var have checksum
		for _, at := range p.shards {
			have = checksum{have.rows + shards[at][i].rows, have.sum + shards[at][i].sum}
		}
		if have != want {
			p.differing = append(p.differing, i)
		}
	}
}

func (m *Mirror) rangeSQL(t *table) string {
	return "(" + m.Dialect.Hash(t.key) + " >> " + strconv.Itoa(hashBits-rangeBits) + ")"
}

func (m *Mirror) checksums(c shard.Conn, t *table) ([]checksum, error) {
	sums, sum := make([]checksum, ranges), new(big.Int)
	sql := t.selectSQL([]string{m.rangeSQL(t), "count(*)", "sum(" + m.Dialect.Hash(t.columns) + ")"}, t.where) + " GROUP BY 1"
	return sums, m.each(c, sql, func(row [][]byte) error {
		record := shard.Record(row)
		if _, ok := sum.SetString(record.Text(2), 10); !ok {
			return fmt.Errorf("the server gave no checksum for a range of %q", t.Label)
		}
		sums[record.Int(0)] = checksum{uint64(record.Int(1)), sum.And(sum, lowWord).Uint64()}
		return nil
	})
}

var lowWord = new(big.Int).SetUint64(1<<64 - 1)

// side is the rows of one database, in the order of their keys' hashes.
type side struct {
	*cursor
	shard     int
	live      bool // it stands on a row
	key, hash uint64
}

// The items of a side's query that come before those asked for.
const (
	keyItem = iota
	hashItem
	mattersItem
	ownItems
)

func (s *side) advance() (err error) {
	if s.live, err = s.next(); s.live {
		s.key, s.hash = uint64(shard.Record(s.row).Int(keyItem)), uint64(shard.Record(s.row).Int(hashItem))
	}
	return err
}

// values returns the items that were asked for.
func (s *side) values() [][]byte { return s.row[ownItems:] }

func (s *side) matters() bool { return s != nil && shard.Record(s.row).Bool(mattersItem) }

// rowsSQL reads outside the table's part too, since a row may be inside it on one side only.
func (p *pairing) rowsSQL(items []string) string {
	t, matters, among := p.table, "1", ""
	if t.where != "" {
		matters = "CASE WHEN " + t.where + " THEN 1 ELSE 0 END"
	}
	if len(p.differing) < ranges {
		numbers := make([]string, len(p.differing))
		for i, n := range p.differing {
			numbers[i] = strconv.Itoa(n)
		}
		among = p.rangeSQL(t) + " IN (" + strings.Join(numbers, ",") + ")"
	}
	return t.selectSQL(append([]string{p.Dialect.Hash(t.key), p.Dialect.Hash(t.columns), matters}, items...), among) + " ORDER BY 1"
}

// walk calls visit for each row that differs, with the given items of each side. ours is nil for a
// row that the shards lack, and theirs for one that the source lacks.
func (p *pairing) walk(sourceItems, shardItems []string, visit func(theirs, ours *side) error) error {
	sides, err := p.openSides(sourceItems, shardItems)
	for err == nil {
		theirs, ours := match(sides[0], sides[1:])
		if theirs == nil && ours == nil {
			break
		}
		if (theirs == nil || ours == nil || theirs.hash != ours.hash) && (theirs.matters() || ours.matters()) {
			err = visit(theirs, ours)
		}
		for _, s := range [...]*side{theirs, ours} {
			if s != nil && err == nil {
				err = s.advance()
			}
		}
	}
	return err
}

// openSides returns the source, and then the shards. All sort at the same time.
func (p *pairing) openSides(sourceItems, shardItems []string) ([]*side, error) {
	rows, err := p.query(p.source, p.rowsSQL(sourceItems))
	sides := []*side{{cursor: rows}}
	for _, at := range p.shards {
		if err == nil {
			rows, err = p.query(p.conns[at], p.rowsSQL(shardItems))
			sides = append(sides, &side{cursor: rows, shard: at})
		}
	}
	for _, s := range sides {
		if err == nil {
			err = s.advance()
		}
	}
	return sides, err
}

// match returns the sides that stand on the lowest key. Of several shards, it prefers an equal row.
func match(source *side, shards []*side) (theirs, ours *side) {
	for _, s := range shards {
		if s.live && (ours == nil || s.key < ours.key || s.key == ours.key && s.hash == source.hash) {
			ours = s
		}
	}
	switch {
	case !source.live || ours != nil && ours.key < source.key:
		return nil, ours
	case ours == nil || source.key < ours.key:
		return source, nil
	}
	return source, ours
}
