package load

import (
	"bytes"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/write"
)

var totalsLabel = regexp.MustCompile(`^(?i:(grand |sub)?totals?|sum|summe|gesamt|totale|totaal):?$`)

// setTotalsAside makes a bad row of a chunk's last, if that is a spreadsheet's totals: a row with
// such a label, and a number that sums up its column.
func (r *rows) setTotalsAside(c *chunk) {
	last := len(c.changes) - 1
	if last < 0 || last < 2 && !r.begun || len(c.bad) > 0 && !r.patient {
		return
	}
	row := c.changes[last]
	if !slices.ContainsFunc(row.New, func(v []byte) bool { return totalsLabel.Match(bytes.TrimSpace(v)) }) {
		return
	}
	loaded := slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.column == nil })
	for at, f := range loaded {
		// The sum of rows that were rejected, or are in other chunks, is not known.
		if f.numeric && sumsUp(c.changes, at, r.begun || len(c.bad) > 0) {
			cause := errors.New("the row holds the total of the rows above it. Remove it or, if it is data, move it up")
			c.bad = append(c.bad, &BadRow{Line: row.Line, Column: f.column.Name, Cause: cause, raw: c.raws[last]})
			c.changes, c.raws = c.changes[:last], c.raws[:last]
			return
		}
	}
}

// sumsUp reports whether the last number in a column is the sum of the others, or with orMore above it.
func sumsUp(rows []write.RowChange, at int, orMore bool) bool {
	var sum, last float64
	for _, row := range rows {
		sum += last
		last, _ = strconv.ParseFloat(string(row.New[at]), 64) // NULL counts as 0
	}
	return last != 0 && (math.Abs(last-sum) <= 1e-6*math.Abs(last) || orMore && last > sum)
}
