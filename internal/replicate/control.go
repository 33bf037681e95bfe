package replicate

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

// controlFormat is the version of the stored Control.
const controlFormat = 1

// Skip says which jobs skip the changes from before a refresh.
type Skip string

// The values of --skip.
const (
	SkipBoth      Skip = "rw"
	SkipIntegrate Skip = "wo"
	SkipNone      Skip = "no"
)

// Control is what the jobs must know of a replication. Only the holder of a Turn changes it.
type Control struct {
	Format int `json:"format"`
	// Name names what is set up on the source, and the spool's contents.
	Name   string `json:"name"`
	Source string `json:"source"` // its identity
	// Start is the moment from which capture starts. It is 0 until that is fixed.
	Start   change.Position `json:"start"`
	Records []*Record       `json:"records"`
	// Reversed says that the shards' changes may have been written to the source.
	Reversed bool `json:"reversed,omitempty"`
}

// Record is the control record of one table.
type Record struct {
	// Table is its definition on the source, as the shards have it.
	change.Table
	// Incomplete says that a refresh has begun and not ended. Integrate applies nothing meanwhile.
	Incomplete bool `json:"incomplete,omitempty"`
	// Integrate skips the changes at or before Skipped, and capture those at or before Uncaptured.
	// Neither ever goes back: replaying only some of a row's changes would undo the others.
	Skipped    change.Position `json:"skipped"`
	Uncaptured change.Position `json:"uncaptured"`
	// The other changes at or before Resilient may already be in the copy.
	Resilient change.Position `json:"resilient"`
}

// Record returns a table's record, or nil if it has never been refreshed.
func (c *Control) Record(name schema.Name) *Record {
	if i := slices.IndexFunc(c.Records, func(r *Record) bool { return r.Name == name }); i >= 0 {
		return c.Records[i]
	}
	return nil
}

// Copy is what a refresh has copied of one table.
type Copy struct {
	Name schema.Name
	// The copy holds every transaction at or before Begin, and none after End. They are equal for an
	// exact snapshot.
	Begin, End change.Position
}

// finish notes a copy. With exact, no change may be applied twice, whatever the mode.
func (r *Record) finish(c Copy, skip Skip, exact bool) {
	r.Incomplete, r.Resilient = false, max(r.Resilient, c.End)
	if skip != SkipNone || exact {
		r.Skipped = max(r.Skipped, c.Begin)
	}
	if skip == SkipBoth {
		r.Uncaptured = max(r.Uncaptured, c.Begin)
	}
}

// cascadesDeeply reports whether an action of one of t's foreign keys, done twice, could reach rows that
// no later change puts right.
func cascadesDeeply(t *change.Table, all []change.Table) bool {
	return slices.ContainsFunc(t.Cascades, func(c change.Cascade) bool { return c.OnUpdate != "" }) ||
		len(t.Cascades) > 0 && len(cascadesFrom(t.Name, all)) > 0
}

// cascadesFrom returns the tables that a change to parent may change by a foreign key's action.
func cascadesFrom(parent schema.Name, all []change.Table) (children []schema.Name) {
	for _, t := range all {
		if slices.ContainsFunc(t.Cascades, func(c change.Cascade) bool { return c.Parent == parent }) {
			children = append(children, t.Name)
		}
	}
	return children
}

// descendants returns some tables, and all that their changes may cascade to.
func descendants(tables []schema.Name, all []change.Table) []schema.Name {
	for i := 0; i < len(tables); i++ {
		for _, child := range cascadesFrom(tables[i], all) {
			if !slices.Contains(tables, child) {
				tables = append(tables, child)
			}
		}
	}
	return tables
}

// needed returns the position after which some table needs the changes, given how far they are applied.
func (c *Control) needed(applied change.Position) change.Position {
	if len(c.Records) == 0 {
		return applied
	}
	return max(applied, slices.MinFunc(c.Records, func(a, b *Record) int { return cmp.Compare(a.Skipped, b.Skipped) }).Skipped)
}

// incomplete reports whether a refresh has begun and not ended.
func (c *Control) incomplete() bool {
	return slices.ContainsFunc(c.Records, func(r *Record) bool { return r.Incomplete })
}

func (c *Control) tables() []change.Table {
	tables := make([]change.Table, len(c.Records))
	for i, r := range c.Records {
		tables[i] = r.Table
	}
	return tables
}

// boundary returns the last position up to which every table is treated as it is at p.
func (c *Control) boundary(p change.Position) change.Position {
	last := change.Position(math.MaxInt64)
	for _, r := range c.Records {
		for _, edge := range []change.Position{r.Skipped, r.Resilient} {
			if edge >= p {
				last = min(last, edge)
			}
		}
	}
	return last
}
