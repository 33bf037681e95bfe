package replicate

import (
	"bytes"
	"slices"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// How many keys one query for children names, and how many rows it returns.
const (
	parentsAtOnce  = 1000
	childrenAtOnce = 2000
	// largeAtOnce is for a table with large objects.
	largeAtOnce = 100
)

// action is a foreign key whose changes to the child the log leaves out, so that integrate makes them.
// Those of deletes wait, and are made together, until a change comes that must not overtake them.
type action struct {
	change.Cascade
	child *target
	key   []*schema.Column
	// deleted is the keys of the parents that have gone. moved is a key that has changed, and its new value.
	deleted [][][]byte
	moved   [][2][][]byte
	// gone has the deleted keys as the child compares them, and "" if it lacks one.
	gone map[string]bool
}

func (a *applier) planAction(child *target, cascade change.Cascade) {
	parent, act := a.targets[cascade.Parent], &action{Cascade: cascade, child: child}
	if parent == nil || parent.Table == nil || child.Table == nil {
		return
	}
	for _, name := range cascade.Columns {
		column := child.Table.Column(name)
		if column == nil { // it was dropped, and the child is about to be refreshed
			return
		}
		act.key = append(act.key, column)
	}
	for _, name := range cascade.Refers {
		if column := parent.Table.Column(name); column != nil && placeIn(parent.Columns, name) < 0 {
			parent.derived = append(parent.derived, column)
		}
	}
	parent.actions, child.own = append(parent.actions, act), append(child.own, act)
}

// overtakes reports whether a change to a doomed table may go before the actions that are waiting. The
// result is then the same, or else a duplicate key, after which the burst is done again in order.
func (a *applier) overtakes(f *form, c *change.Change) bool {
	if len(f.Key.Unique) == 0 {
		return false
	}
	if c.Kind == change.Delete {
		return true
	}
	if c.Unchecked || a.at <= max(a.in.careful, f.record.Resilient) {
		return false
	}
	for _, act := range f.actions {
		if !slices.EqualFunc(act.Refers, f.Key.Columns, func(name string, c *schema.Column) bool { return name == c.Name }) {
			return false
		}
	}
	for _, act := range f.own {
		if len(act.deleted) == 0 {
			continue
		}
		key := a.keyOf(act, change.Pick(act.Columns, c.Relation.Columns, c.New))
		if key == "" || act.gone[key] || act.gone[""] {
			return false
		}
	}
	a.hasty = true
	return true
}

// keyOf returns a text that is equal for equal values of a foreign key, or "" if only a server can tell.
func (a *applier) keyOf(act *action, values [][]byte) string {
	if values == nil {
		return ""
	}
	var key value.Key
	for k, c := range act.key {
		d := value.Datum{Kind: value.String, Data: values[k]}
		switch {
		case d.Data == nil:
			d.Kind = value.Null
		case c.Type.Family == value.Binary || c.Type.Name == "bit":
			d.Kind = value.Bytes
		}
		var verdict value.Verdict
		if key, verdict = a.in.sql.Keys.Stored(key, c.Type, d, value.Mode{UTF8: true, Plain: true}); verdict != value.Known && verdict != value.IsNull {
			return ""
		}
	}
	return string(key)
}

// passOn passes a change on to the children, also one that its table's copy already has.
func (a *applier) passOn(t *target, c *change.Change) error {
	if !c.Unchecked && a.trigger(t, c.Relation.Columns, c.Old, c.New) {
		return a.flush()
	}
	return nil
}

// trigger notes the actions that a change sets off, and reports whether they cannot wait.
func (a *applier) trigger(t *target, columns []string, old, now [][]byte) (urgent bool) {
	if len(old) == 0 {
		return false
	}
	for _, act := range t.actions {
		deleted := len(now) == 0
		if a.skips(act.child) || deleted && act.OnDelete == "" || !deleted && act.OnUpdate == "" {
			continue
		}
		was, is := valuesOf(act.Refers, columns, old), valuesOf(act.Refers, columns, now)
		if was == nil || change.HasNull(was) || !deleted && slices.EqualFunc(was, is, change.Same) {
			continue
		}
		if len(act.deleted)+len(act.moved) == 0 {
			a.actions, act.gone = append(a.actions, act), map[string]bool{}
			act.child.doom()
		}
		if deleted {
			act.deleted, act.gone[a.keyOf(act, was)] = append(act.deleted, was), true
		} else {
			act.moved = append(act.moved, [2][][]byte{was, is})
		}
		urgent = urgent || !deleted || len(act.deleted) >= 10*parentsAtOnce
	}
	return urgent
}

// valuesOf is change.Pick, with copies.
func valuesOf(wanted, columns []string, row [][]byte) [][]byte {
	values := change.Pick(wanted, columns, row)
	for i, v := range values {
		values[i] = bytes.Clone(v)
	}
	return values
}

func (t *target) doom() {
	if !t.doomed {
		t.doomed = true
		for _, act := range t.actions {
			act.child.doom()
		}
	}
}

// cascade carries out the actions that are waiting, and those that they set off.
func (a *applier) cascade() error {
	if len(a.actions) == 0 {
		return nil
	}
	if err := a.act(); err != nil {
		return err
	}
	for _, t := range a.targets {
		t.doomed = false
	}
	return nil
}

// act goes depth first, which bounds the keys that wait.
func (a *applier) act() error {
	actions := make([]action, len(a.actions))
	for i, act := range a.actions {
		actions[i] = *act
		act.deleted, act.moved = nil, nil
	}
	a.actions = a.actions[:0]
	for _, act := range actions {
		for keys := range slices.Chunk(act.deleted, parentsAtOnce) {
			if err := a.reach(&act, keys, act.OnDelete, nil); err != nil {
				return err
			}
		}
		for _, m := range act.moved {
			if err := a.reach(&act, m[:1], act.OnUpdate, m[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

// reach deletes the children of some keys, or gives them another key, a portion at a time.
func (a *applier) reach(act *action, keys [][][]byte, rule string, to [][]byte) error {
	t := act.child
	columns := slices.Concat(t.Columns, t.derived)
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	if rule == "SET NULL" {
		to = make([][]byte, len(act.key))
	}
	for {
		rows, more, err := a.children(act, columns, keys, to)
		if err != nil {
			return err
		}
		for _, row := range rows {
			c := write.RowChange{Op: write.DeleteRow, Old: row[:len(t.Columns)]}
			var now [][]byte
			if to != nil { // which no server allows for a generated column, or for one that it is made of
				now = slices.Clone(row)
				for k, column := range act.Columns {
					now[slices.Index(names, column)] = to[k]
				}
				c.Op, c.New = write.UpdateRow, now[:len(t.Columns)]
			}
			a.add(t, c)
			a.trigger(t, names, row, now)
		}
		if err := a.writeRows(); err != nil {
			return err
		}
		if err := a.act(); err != nil || !more {
			return err
		}
	}
}

// children returns some of the rows that refer to the keys, and whether there may be more.
func (a *applier) children(act *action, columns []*schema.Column, keys [][][]byte, except [][]byte) (found [][][]byte, more bool, err error) {
	t, limit := act.child, childrenAtOnce
	if slices.ContainsFunc(t.Columns, func(c *schema.Column) bool { return c.Type.Large }) {
		limit = largeAtOnce
	}
	request := shard.Text(a.in.Dialect.(Cascader).ChildrenSQL(t.Table, columns, act.key, keys, except, limit))
	shards := 1 // of a reference table, one copy will do
	if t.Table.Sharded() {
		shards = len(a.catalog.Shards)
	}
	err = a.write([]*schema.Table{t.Table}, func(w *write.Writer) error {
		for at := range shards {
			rows := shard.Rows{Codec: w.Codec}
			if _, err := w.Tx.Run(at, txn.Lock, request, &rows); err != nil {
				return err
			}
			found, more = append(found, rows.Values...), more || len(rows.Values) == limit
		}
		return nil
	})
	return found, more, err
}
