package write

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// What a staged row is for.
const (
	stagedUpdate = iota
	stagedDelete
)

// applyStaged stages the chains, learns which rows they match, and deletes and updates those.
func (r *round) applyStaged() error {
	groups := r.groups()
	var shards []int
	for at, group := range groups {
		if len(group) > 0 {
			shards = append(shards, at)
		}
	}
	var join Join
	if len(shards) > 0 {
		table, err := r.staging.fill(r.Writer, r.Table, r.stagedColumns(), r.portions(groups))
		if err != nil {
			return err
		}
		if r.mergesWhole() {
			inserted, err := r.upsert(shards, table)
			r.counts.Add(Counts{Inserted: inserted, Updated: int64(len(r.steps)) - inserted})
			return err
		}
		if join = r.join(table); r.knowsRows() {
			r.assumeRows()
		} else if err := r.probe(join, shards); err != nil {
			return err
		}
	}
	if err := r.confirmMisses(); err != nil {
		return err
	}
	if err := r.allowRenames(); err != nil {
		return err
	}
	for at := range r.chains {
		if err := r.decide(int32(at)); err != nil {
			return err
		}
	}
	return r.changeMatched(shards, join)
}

// changeMatched runs the set-wise DELETE and UPDATE.
func (r *round) changeMatched(shards []int, join Join) error {
	d := &r.Dialect.Staging
	if slices.ContainsFunc(r.chains, func(c chain) bool { return c.staged && c.deletes }) {
		if err := r.runSetwise(shards, d.Delete(r.only(join, stagedDelete)), r.expected[stagedDelete]); err != nil {
			return err
		}
		r.Cluster.Deleted(r.Table, uint64(r.expected[stagedDelete]))
	}
	assignments := r.assignments()
	if len(assignments) == 0 || r.expected[stagedUpdate] == 0 {
		return nil
	}
	if err := r.checkUnstamped(r.Table, true); err != nil {
		return err
	}
	missed := func(c chain) bool { return c.staged && !c.deletes && c.found == 0 }
	if r.upsertsAlike() && !slices.ContainsFunc(r.chains, missed) {
		inserted, err := r.upsert(shards, join.Staging)
		if err == nil && inserted > 0 {
			return errOvertaken
		}
		return err
	}
	return r.withOneClock(shards, r.Table.Replicated() && (r.Table.Stamps.Clock || updatesClock(r.Table)), func() error {
		return r.runSetwise(shards, d.Update(r.only(join, stagedUpdate), assignments), r.expected[stagedUpdate])
	})
}

// groups returns the chains to stage on each shard.
func (r *round) groups() [][]int32 {
	groups := make([][]int32, len(r.Databases))
	for i := range r.chains {
		switch c := &r.chains[i]; {
		case !c.staged:
		case c.shard != anyShard:
			groups[c.shard] = append(groups[c.shard], int32(i))
		case r.Table.Placement == nil:
			groups[0] = append(groups[0], int32(i))
		default:
			for at := range groups {
				groups[at] = append(groups[at], int32(i))
			}
		}
	}
	return groups
}

// The columns that a staging table has before those of its table.
const (
	stagedChain = "n"
	stagedOp    = "op"
)

// joinsPartition reports whether the staged rows know their partition column, which may lead an index.
func (r *round) joinsPartition() bool {
	return r.Table.Sharded() && r.Table.Placement.Column != nil &&
		!slices.ContainsFunc(r.chains, func(c chain) bool { return c.staged && c.shard == anyShard })
}

func (r *round) stagedColumns() []string {
	names := []string{stagedChain, stagedOp}
	if r.joinsPartition() {
		names = append(names, stagedName(r.Table.Placement.Column))
	}
	for _, at := range slices.Concat(r.key, r.set) {
		names = append(names, stagedName(r.Columns[at]))
	}
	return names
}

func (r *round) portions(groups [][]int32) (portions []portion) {
	withPartition := r.joinsPartition()
	for at, group := range groups {
		var row []byte
		parts := func(dst [][]byte, i int) [][]byte {
			row = r.appendStaged(row[:0], group[i], withPartition)
			return append(dst, row)
		}
		if len(group) > 0 {
			line := func(i int) int64 { return r.steps[r.chains[group[i]].first].change.Line }
			portions = append(portions, portion{shard: at, count: len(group), parts: parts, line: line})
		}
	}
	return portions
}

func (r *round) appendStaged(row []byte, at int32, withPartition bool) []byte {
	c := &r.chains[at]
	op := stagedUpdate
	if c.deletes {
		op = stagedDelete
	}
	row = append(strconv.AppendInt(row, int64(at), 10), '\t', byte('0'+op))
	if withPartition {
		row = strconv.AppendInt(append(row, '\t'), int64(c.part), 10)
	}
	for _, at := range r.key {
		row = TextRows{}.AppendField(append(row, '\t'), c.values[at])
	}
	for _, at := range r.set {
		if row = append(row, '\t'); c.deletes {
			row = append(row, NullField...)
		} else {
			row = TextRows{}.AppendField(row, c.values[at])
		}
	}
	return row
}

// join pairs the staged rows with those that they name.
func (r *round) join(staging string) Join {
	var tests []string
	if r.joinsPartition() {
		c := r.Table.Placement.Column
		tests = append(tests, "t."+c.SQL+" = b."+stagedName(c))
	}
	for _, at := range r.key {
		c := r.Columns[at]
		nulls := c.Nullable && slices.ContainsFunc(r.chains, func(c chain) bool { return c.staged && c.values[at] == nil })
		tests = append(tests, r.Dialect.Staging.Equal(c.Type, "t."+c.SQL, "b."+stagedName(c), r.comparison(nulls)))
	}
	if len(tests) == 0 {
		tests = append(tests, "1 = 1")
	}
	return Join{Table: r.Table.SQL, Staging: staging, On: strings.Join(tests, " AND "), Indexed: len(r.Key.Unique) > 0}
}

func (b *burst) comparison(nulls bool) Comparison {
	return Comparison{Nulls: nulls, Exact: b.exact, Unique: len(b.Key.Unique) > 0}
}

// only narrows a join to the staged rows of one operation. It says what the others are, since a
// planner without statistics takes "=" to leave few rows.
func (r *round) only(join Join, op int) Join {
	sql := fmt.Appendf([]byte(join.On), " AND b.%s <> %d", stagedOp, stagedUpdate+stagedDelete-op)
	for i, at := range r.unsettled {
		sql = strconv.AppendInt(append(sql, pickWord(i, " AND b."+stagedChain+" NOT IN (", ", ")...), int64(at), 10)
	}
	if len(r.unsettled) > 0 {
		sql = append(sql, ')')
	}
	join.On = string(sql)
	return join
}

func (r *round) assignments() (all []Assignment) {
	for _, at := range r.set {
		if c := r.Columns[at]; !c.Always {
			all = append(all, Assignment{Column: c.SQL, Value: "b." + stagedName(c)})
		}
	}
	return all
}

// runSetwise runs a statement on the shards, which together must match the expected number of rows.
// The first copy of a reference table goes first, so that its locks put concurrent writers in one order.
func (b *burst) runSetwise(shards []int, sql string, expected int) error {
	if !b.Table.Replicated() {
		return b.runCounted(shards, sql, expected)
	}
	if err := b.runCounted([]int{0}, sql, expected); err != nil {
		return err
	}
	others := b.allShards()[1:]
	for _, at := range others {
		if err := b.awaitCommits(at); err != nil {
			return err
		}
	}
	return b.runCounted(others, sql, expected*len(others))
}

// maySkip reports whether a trigger may keep a row from being written, and so from being counted.
func (b *burst) maySkip() bool { return b.Table.Triggers && !b.Replica }

func (b *burst) runCounted(shards []int, sql string, expected int) error {
	total, err := b.writeParts(partsOf(shards, sql), nil)
	if n := int(matched(total)); err == nil && (n > expected || n < expected && !b.maySkip()) {
		return errOvertaken
	}
	return err
}
