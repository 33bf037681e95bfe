package exec

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// Kept is the rows of a query, held to stand in for it in other statements.
type Kept struct {
	layout      *Layout
	data        Data
	size, limit int64
}

// Keep returns a place for the rows of a relation.
func (e *Executor) Keep(ask Ask, r Relation) (*Kept, error) {
	layout, err := e.dialect.Inspect(ask, r)
	if err != nil {
		return nil, err
	}
	if at := layout.obstacle(); at >= 0 {
		return nil, sqlerr.Refuse("Read the rows first, then write them by key.",
			"a value that this statement passes between shards cannot travel: %s", layout.Types[at].Obstacle)
	}
	if slices.ContainsFunc(layout.Types, setsSettings) {
		return nil, sqlerr.Refuse("Set DateStyle to ISO, and extra_float_digits to 1 or more.",
			"a value that this statement passes between shards would not be printed exactly")
	}
	return &Kept{layout: layout, data: e.dialect.NewData(r, layout), limit: min(e.limit(), layout.MaxBytes)}, nil
}

// setsSettings reports whether a type is sent under other settings, which a statement of the writer's cannot have.
func setsSettings(t Type) bool { return strings.Contains(string(t.Send), "set_config(") }

// Send returns how a column's values must be spelled for Add.
func (k *Kept) Send(column int) value.Template { return k.layout.Types[column].Send }

// Add copies a row.
func (k *Kept) Add(values [][]byte) error {
	size, err := k.data.Add(values)
	if k.size += int64(size); k.size > k.limit {
		return sqlerr.Refuse("Narrow the statement, or raise gather_limit.",
			"this statement brings together more than gather_limit or %s allows (%d bytes)", k.layout.MaxName, k.limit)
	}
	return err
}

// Write appends the rows as a subquery in brackets, with the given quoted names.
func (k *Kept) Write(b *rewrite.Builder, names []string) { k.data.Write(b, names, false) }
