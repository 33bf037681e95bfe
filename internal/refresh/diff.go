package refresh

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardway/shardway/internal/shard"
)

// Rows fall into ranges by the hash of their key, which depends on no index and no collation.
const (
	hashBits  = 60
	rangeBits = 12
	ranges    = 1 << rangeBits
)

// A throttled checksum reads sumBytes at a time.
const sumBytes = 8 << 20

// checksum stands for the rows of one range, in any order.
type checksum struct{ rows, sum uint64 }

// pairing is the databases that have a table's rows, and shards whose rows together should equal those.
type pairing struct {
	*Mirror
	table   *table
	sources []shard.Conn
	shards  []int
	conns   []shard.Conn // of all shards
	// differing is the ranges whose checksums differ.
	differing []int
}

// pair checksums a table on all sides, and returns the number of its rows on the sources and the
// pairings that differ: each copy of a reference table is one.
func (m *Mirror) pair(t *table, sources, conns []shard.Conn, pace *throttle) (rows int64, differing []*pairing, err error) {
	sums := make([][]checksum, len(sources)+len(conns))
	var group errgroup.Group
	for i, c := range slices.Concat(sources, conns) {
		group.Go(func() (err error) {
			sums[i], err = m.checksums(c, t, pace)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return 0, nil, err
	}
	want := total(sums[:len(sources)])
	for _, sum := range want {
		rows += int64(sum.rows)
	}
	var shards []int
	for at := range conns {
		if shards = append(shards, at); t.Replicated() || at == len(conns)-1 {
			p := &pairing{Mirror: m, table: t, sources: sources, shards: shards, conns: conns}
			for i, have := range total(sums[len(sources):][shards[0] : at+1]) {
				if have != want[i] {
					p.differing = append(p.differing, i)
				}
			}
			if shards = nil; p.differing != nil {
				differing = append(differing, p)
			}
		}
	}
	return rows, differing, nil
}

// total returns the checksums of some databases' rows together.
func total(databases [][]checksum) []checksum {
	all := make([]checksum, ranges)
	for _, sums := range databases {
		for i, sum := range sums {
			all[i] = checksum{all[i].rows + sum.rows, all[i].sum + sum.sum}
		}
	}
	return all
}

func (m *Mirror) rangeSQL(t *table) string {
	return "(" + m.Dialect.Hash(t.key) + " >> " + strconv.Itoa(hashBits-rangeBits) + ")"
}

func (m *Mirror) checksums(c shard.Conn, t *table, pace *throttle) (sums []checksum, err error) {
	sums, conditions, began := make([]checksum, ranges), []string{""}, time.Now()
	// The source may lack a partition column, by which the pieces would be cut.
	if pace.busy.Load() && (len(t.Keys) == 0 || !slices.ContainsFunc(t.Keys[0].Columns, t.IsPartitionColumn)) {
		conditions, err = m.pieces(c, t, sumBytes)
	}
	for ; len(conditions) > 0 && err == nil; conditions, began = conditions[1:], time.Now() {
		if err = m.addChecksums(sums, c, t, conditions[0]); err == nil {
			err = pace.rest(began)
		}
	}
	return sums, err
}

func (m *Mirror) addChecksums(sums []checksum, c shard.Conn, t *table, condition string) error {
	sum := new(big.Int)
	sql := t.selectSQL([]string{m.rangeSQL(t), "count(*)", "sum(" + m.Dialect.Hash(t.columns) + ")"}, t.where, condition) + " GROUP BY 1"
	return m.each(c, sql, func(row [][]byte) error {
		record := shard.Record(row)
		if _, ok := sum.SetString(record.Text(2), 10); !ok {
			return fmt.Errorf("the server gave no checksum for a range of %q", t.Label)
		}
		all := &sums[record.Int(0)]
		all.rows, all.sum = all.rows+uint64(record.Int(1)), all.sum+sum.And(sum, lowWord).Uint64()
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
		theirs, ours := match(sides[:len(p.sources)], sides[len(p.sources):])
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

// openSides returns the sources, and then the shards. All sort at the same time.
func (p *pairing) openSides(sourceItems, shardItems []string) (sides []*side, err error) {
	open := func(c shard.Conn, at int, items []string) {
		s := &side{shard: at}
		if sides = append(sides, s); err == nil {
			s.cursor, err = p.query(c, p.rowsSQL(items))
		}
	}
	for at, c := range p.sources {
		open(c, at, sourceItems)
	}
	for _, at := range p.shards {
		open(p.conns[at], at, shardItems)
	}
	for _, s := range sides {
		if err == nil {
			err = s.advance()
		}
	}
	return sides, err
}

// match returns the sides that stand on the lowest key. Of several shards, it prefers an equal row.
func match(sources, shards []*side) (theirs, ours *side) {
	source := sources[0]
	for _, s := range sources[1:] {
		if s.live && (!source.live || s.key < source.key) {
			source = s
		}
	}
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
