package write

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
)

// pace chooses how many changes to attempt at once, so that the work that failures waste stays in
// proportion to the changes that succeed.
type pace struct {
	left []RowChange
	size int
	// suspect counts the changes up to and with the one that an error has named, or is 0.
	suspect int
	streak  int // of changes that succeeded
}

func (p *pace) next() []RowChange {
	size := min(p.size, len(p.left))
	if p.suspect > 0 {
		size = max(min(size, p.suspect-1), 1)
	}
	return p.left[:size]
}

func (p *pace) succeeded(n int) {
	p.left, p.size, p.suspect, p.streak = p.left[n:], max(p.size, 2*n), max(p.suspect-n, 0), p.streak+n
}

// failed goes up to the change that the error names. It halves the run if there is none, or if that has just failed too.
func (p *pace) failed(run []RowChange, err error) {
	at := -1
	if located, ok := errors.AsType[*RowError](err); ok {
		at = slices.IndexFunc(run, func(c RowChange) bool { return c.Line == located.Line })
	}
	if at < 0 || p.suspect > 0 {
		p.size = len(run) / 2
	}
	if at >= 0 {
		p.suspect = at + 1
	}
}

func (p *pace) rejected() { *p = pace{left: p.left[1:], size: 2*p.streak + 1} }

// blamesRow reports whether other rows could succeed where one failed with err.
func blamesRow(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return false
	}
	const (
		noIDLeft, raised, badView, tooLarge              = "2200H", "P0001", "44000", "54000"
		badGeometry, rowTooLarge, noPartition, noDefault = 1416, 1118, 1526, 1364
	)
	return isAboutValue(err) && e.Code != noIDLeft || sqlerr.Is(err, sqlerr.Unsupported) || sqlerr.Is(err, generatedAlways) ||
		sqlerr.Is(err, ambiguous) || sqlerr.Is(err, mismatch) ||
		slices.Contains([]string{raised, badView, tooLarge}, e.Code) ||
		slices.Contains([]uint16{badGeometry, rowTooLarge, noPartition, noDefault}, e.Number)
}

var (
	generatedAlways = sqlerr.Condition{Code: "428C9", Number: 3105, State: "HY000"}
	ambiguous       = sqlerr.Condition{Code: "21000", Number: 1242, State: "21000"}
	mismatch        = sqlerr.Condition{Code: "P0002", Number: 1032, State: "HY000"}
)

// blame returns the error of a change. A replica's has no line that a user could look up, so it names the row.
func (b *burst) blame(c RowChange, err error) *RowError {
	blamed := &RowError{Line: c.Line, Err: err}
	if located, ok := errors.AsType[*RowError](err); ok {
		blamed.Column, blamed.Err = located.Column, located.Err
	} else {
		_, blamed.Column = b.Dialect.Bulk.Locate(err)
	}
	blamed.Column = unstagedName(b.Table, blamed.Column)
	if b.Replica {
		blamed.Err = &sqlerr.AboutRow{Key: b.describe(c.named()), Table: b.Table.Label, Err: blamed.Err}
	}
	return blamed
}

// named returns the values that find a change's row.
func (c RowChange) named() [][]byte {
	if c.Old != nil {
		return c.Old
	}
	return c.New
}

func (b *burst) errAmbiguous() error {
	remedy := "Set `replication_key` to columns that tell its rows apart."
	if b.Key.Implicit {
		remedy = "Set `duplicate_rows: true` for the table to change one of them, or give it a key."
	}
	return sqlerr.New(ambiguous, "the change would hit more than one row of table %q", b.Table.Label).WithHint(remedy)
}

func errMismatch(op Op) error {
	cause := map[Op]string{
		InsertRow: "the row to insert exists on the shards", UpdateRow: "the row to update is missing on the shards",
		DeleteRow: "the row to delete is missing on the shards",
	}
	return sqlerr.New(mismatch, "%s", cause[op]).WithHint("Refresh the table.")
}

func (b *burst) describe(row [][]byte) string {
	var names, values []string
	for _, c := range b.Key.Columns {
		value := "NULL"
		if v := row[slices.Index(b.Columns, c)]; v != nil {
			value = strings.Trim(fmt.Sprintf("%.60q", v), `"`)
		}
		names, values = append(names, c.Name), append(values, value)
	}
	return "(" + strings.Join(names, ", ") + ")=(" + strings.Join(values, ", ") + ")"
}
