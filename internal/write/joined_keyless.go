package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/rewrite"
)

const (
	// maxOnePass is the most bytes of stamps and values in one request, within the default max_allowed_packet.
	maxOnePass = 12 << 20
	// stampBytes is about what a request spends on naming a row, and on choosing each of its values.
	stampBytes = 64
)

// stampedValues is the new values of the rows with one stamp.
type stampedValues struct {
	stamp  string
	values []cell
}

// takesOnePass reports whether one request for each shard can write the target's rows, which have
// neither a key nor a position, by their stamps. It cannot be split, since a row that one part
// has changed could get the stamp of one in the next.
func (t *target) takesOnePass() bool {
	r := t.writer
	if t.key != nil || t.findsPositions() || len(t.rows) < 2 || r.plan.Rekeys || r.enforces() || t.isLimited() {
		return false
	}
	if !t.valuesDiffer() {
		return true
	}
	size := 0
	for _, f := range t.rows {
		size += stampBytes
		for _, c := range f.new {
			size += stampBytes + len(c.sql)
		}
	}
	return t.text.Syntax.MariaDB && r.watched[0].Value == r.Set[0].Value && size <= maxOnePass
}

func (t *target) valuesDiffer() bool {
	return slices.ContainsFunc(t.rows, func(f *found) bool {
		return !slices.EqualFunc(f.new, t.rows[0].new, func(a, b cell) bool { return a.sql == b.sql })
	})
}

func (t *target) writeInOnePass() (err error) {
	r, alone, frozen := t.writer, *t.naming, t.rows[0].new
	if alone.mention = r.From[0]; t.valuesDiffer() {
		t.chooseByStamp(&alone)
		frozen = nil
	}
	build := func(b *rewrite.Builder) { r.buildWhere(b, frozen, func() { alone.appendStamps(b, t.names) }) }
	if t.table.Replicated() {
		r.total, err = r.everywhere(build, r.sink)
	} else {
		r.total, err = r.changeOn(t.holders(), func(b *rewrite.Builder, _ int) { build(b) }, r.sink)
	}
	return err
}

// chooseByStamp makes each assignment search for the row's value. The first keeps the stamp in a
// variable, since the others see the row half changed.
func (t *target) chooseByStamp(alone *naming) {
	rows := make([]stampedValues, len(t.rows))
	for i, f := range t.rows {
		rows[i] = stampedValues{f.stamp, f.new}
	}
	slices.SortFunc(rows, func(a, b stampedValues) int { return cmp.Compare(a.stamp, b.stamp) })
	for i, a := range t.writer.watched {
		t.writer.stmt().Substitute(a.Value.Span, func(b *rewrite.Builder) {
			b.Fill(t.Dialect.Typed(rows[0].values[i].column.Type), func() {
				if i == 0 {
					alone.appendStamp(b.SQL("IF((@shardway_stamp := UNHEX("))
					appendChoice(b.SQL(")) IS NULL, NULL, "), rows, i).SQL(")")
				} else {
					appendChoice(b, rows, i)
				}
			})
		})
	}
}

// appendChoice appends a search by halves for value i.
func appendChoice(b *rewrite.Builder, rows []stampedValues, i int) *rewrite.Builder {
	first := rows[0].values[i].sql
	if !slices.ContainsFunc(rows, func(row stampedValues) bool { return row.values[i].sql != first }) {
		return b.SQL(first)
	}
	half := len(rows) / 2
	appendChoice(b.SQL("IF(@shardway_stamp < X'", rows[half].stamp, "', "), rows[:half], i)
	return appendChoice(b.SQL(", "), rows[half:], i).SQL(")")
}
