package write

import (
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/router"
)

// Op is what a change does to its row.
type Op uint8

// The operations.
const (
	InsertRow Op = iota
	UpdateRow
	UpsertRow
	DeleteRow
)

// RowChange is a change of one row. Its values are text as the server prints it, nil for NULL, one
// for each column of its Burst.
type RowChange struct {
	Op   Op
	Line int64 // for errors
	// Old is the row that a replica deletes or updates. An update may leave it out if its key stays.
	Old, New [][]byte
}

// Burst says how changes apply to a table.
type Burst struct {
	Table   *schema.Table
	Columns []*schema.Column
	// Key finds a change's row. Plain inserts need none.
	Key schema.RowKey
	// Duplicates allows identical rows under an implicit key. A change then hits one of them.
	Duplicates bool

	// Replica says that another database has made these changes, so that they may delete rows and
	// change keys, and that a missing row is an error. The session must have the Replica settings.
	Replica bool
	// Resilient is for a replica that may already hold the changes, or later ones. An insert of a row
	// that exists becomes an update, an update of a missing row an insert, a delete of one is ignored,
	// and a row that is in the way of a unique value is deleted.
	Resilient bool

	// Reject, if set, is given each change that fails, by its index, and the others still apply.
	Reject func(index int, cause *RowError) error
	// Interrupted, if set, is asked between statements, and ends the burst with its error.
	Interrupted func() error
}

// Counts is how many changes did what.
type Counts struct{ Inserted, Updated, Deleted, Unmatched int64 }

// Add adds other counts.
func (c *Counts) Add(o Counts) {
	*c = Counts{c.Inserted + o.Inserted, c.Updated + o.Updated, c.Deleted + o.Deleted, c.Unmatched + o.Unmatched}
}

// burst is a Burst at work. Places of columns are those in Columns.
type burst struct {
	*Writer
	Burst
	staging *Staging
	// key is the places of the columns that are matched, and set those of the others that are written.
	key, set []int
	// delicate is the columns of set that are unique, place the row or matter to a kept key. A
	// change of one cannot be made set-wise, unless it is renamable and its order does not matter.
	delicate, renamable []int
	// exact says that a row is only matched by its very values, not by others that compare equal.
	exact bool

	// Of the current attempt.
	counts Counts
	single bool // it has one change
}

// errOvertaken says that another transaction changed a row between two steps of an attempt.
var errOvertaken = sqlerr.New(sqlerr.Retry, "rows kept changing while a burst was applied to them").WithHint("Run the command again.")

// Burst applies changes inside the open transaction, with the result of applying them in order.
// It borrows them. A change that fails gives a RowError, and leaves those before it applied.
//
// The changes to each row are coalesced and staged on the shard that holds it, and applied with one
// statement for each operation. If that fails, they are applied in ever smaller runs, which finds
// the bad change, or else the order that the others need.
func (w *Writer) Burst(staging *Staging, o Burst, changes []RowChange) (total Counts, err error) {
	b, err := w.newBurst(staging, o)
	if err != nil {
		return total, err
	}
	w.untriggered = o.Replica
	defer func() { w.untriggered = false }()
	for p := (pace{left: changes, size: len(changes)}); len(p.left) > 0; {
		if err := b.Interrupted(); err != nil {
			return total, err
		}
		run := p.next()
		switch err := b.attempt(run); {
		case err == nil:
			total.Add(b.counts)
			p.succeeded(len(run))
		case len(run) > 1 && (blamesRow(err) || errors.Is(err, errOvertaken)):
			p.failed(run, err)
		case !blamesRow(err):
			return total, err
		case o.Reject == nil:
			return total, b.blame(run[0], err)
		default:
			if err := o.Reject(len(changes)-len(p.left), b.blame(run[0], err)); err != nil {
				return total, err
			}
			p.rejected()
		}
	}
	return total, nil
}

func (w *Writer) newBurst(staging *Staging, o Burst) (*burst, error) {
	t := o.Table
	switch err := refuseUnresolved(t); {
	case err != nil:
		return nil, err
	case t.Unsafe != "" && !o.Replica:
		return nil, sqlerr.Refuse("", "table %q cannot be written: %s", t.Label, t.Unsafe)
	case !covers(o.Columns, o.Key.Columns):
		return nil, sqlerr.Refuse("Give all columns of its key.", "the changes to table %q do not name their rows", t.Label)
	}
	w.plan = &router.Plan{Catalog: w.View.Catalog(), Tree: new(query.Statement), Target: t}
	if o.Interrupted == nil {
		o.Interrupted = func() error { return nil }
	}
	o.Duplicates = o.Duplicates && o.Key.Implicit
	b := &burst{Writer: w, Burst: o, staging: staging, exact: o.Replica && o.Key.Implicit}
	for _, c := range o.Key.Columns {
		b.key = append(b.key, slices.Index(o.Columns, c))
	}
	for at, c := range o.Columns {
		switch {
		case slices.Contains(b.key, at) || t.IsPartitionColumn(c):
		case b.exact:
			b.key = append(b.key, at)
		default:
			if b.set = append(b.set, at); b.isDelicate(c) {
				b.delicate = append(b.delicate, at)
			}
		}
	}
	b.renamable = slices.DeleteFunc(slices.Clone(b.delicate), func(at int) bool { return !b.isRenamable(o.Columns[at]) })
	return b, nil
}

func (b *burst) isDelicate(c *schema.Column) bool {
	t := b.Table
	// A replica's changes cannot fail, so any order that a shard accepts will do for its own keys.
	unique := !b.Replica && slices.ContainsFunc(t.Keys, func(k *schema.Key) bool { return slices.Contains(k.Columns, c) })
	return unique || c.Always || t.Tracks(c) || !b.Replica && t.Guards(c)
}

// attempt applies a run of changes, or leaves nothing of them.
func (b *burst) attempt(run []RowChange) (err error) {
	try := func(steps func([]RowChange) error) error {
		b.counts, b.single = Counts{}, len(run) == 1
		before := b.deferral
		err := b.Tx.Try(func() error { return b.withEmptyLabels(run, steps) })
		if err != nil {
			b.deferral = before
		}
		b.staging.ended(err != nil)
		return err
	}
	const tries = 8
	for range tries {
		if err = try(b.apply); len(run) > 1 || !errors.Is(err, errOvertaken) {
			break
		}
	}
	if b.Resilient && len(run) == 1 && sqlerr.Is(err, sqlerr.Duplicate) {
		return try(b.displace)
	}
	return err
}

// withEmptyLabels runs steps so that an enum takes the empty value that stands for a wrong label,
// if a replica's changes have one.
func (b *burst) withEmptyLabels(run []RowChange, steps func([]RowChange) error) error {
	d, needed := &b.Dialect.Staging, false
	for at, c := range b.Columns {
		needed = needed || b.Replica && d.Lax.Setup != "" && c.Type.Name == "enum" && !slices.Contains(c.Type.Labels, "") &&
			slices.ContainsFunc(run, func(c RowChange) bool { return c.New != nil && sameValue(c.New[at], []byte{}) })
	}
	if !needed {
		return steps(run)
	}
	return b.underSetting(b.allShards(), d.Lax, d.Strict, func() error { return steps(run) })
}

// PassID makes the ids that are generated for a column from now on go past one that was supplied.
// Running proxies may first use up those that they have in hand.
func (w *Writer) PassID(c *schema.Column, id int64) error {
	return w.View.Pass(c.Sequence, id, w.Dialect.Staging.Raise)
}
