package write

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// One server follows a row that another client changes under a statement. A chain knows rows by their
// keys, so where it loses track of one it starts again, at a later moment.

// maxStarts bounds how often it does.
const maxStarts = 100

// staleMoment says that a table's rows have changed in a way that a chain cannot follow.
type staleMoment struct {
	table *schema.Table
	// lost holds the pinned rows that were no longer there, if that is the cause.
	lost *pin
}

func (s *staleMoment) Error() string { return keptChanging(s.table).Error() }

// starts is what the starts of one chain share.
type starts struct {
	// locked names the rows of each table of a locking read, and remembers their locks.
	locked map[*query.Source]*naming
	// secured is the ids of rows that were locked between two starts, which only the chain itself can take away.
	secured map[*schema.Table]map[string]bool
}

// runPinnedChain runs a chain until one start has kept to its moment.
func (c *composite) runPinnedChain(sink shard.Sink) (shard.Result, error) {
	c.starts = &starts{map[*query.Source]*naming{}, map[*schema.Table]map[string]bool{}}
	edits, replaced := slices.Clone(c.stmt().Edits), slices.Clone(c.replaced)
	var held shard.Held
	for n := 1; ; n++ {
		held.Start(sink)
		ch := c.newChain(&held)
		err := ch.runPinned()
		stale, again := errors.AsType[*staleMoment](err)
		switch {
		case !again:
			return ch.result, cmp.Or(err, held.Release(nil)) // the notices of a failed statement count too
		case held.Released() || n == maxStarts:
			return shard.Result{}, keptChanging(stale.table)
		}
		c.stmt().Edits, c.replaced, c.size = slices.Clone(edits), slices.Clone(replaced), 0
		if stale.lost != nil {
			if err := c.secure(stale.lost); err != nil {
				return shard.Result{}, err
			}
		}
	}
}

// lockedNaming returns the naming for a table of a locking read. Its stamps cover all that the read
// takes from a row, so that the moment shows the rows as they were locked.
func (l *locking) lockedNaming(mention *query.Source) *naming {
	if l.starts.locked[mention] == nil {
		l.starts.locked[mention] = l.newNaming(mention, l.Span)
	}
	return l.starts.locked[mention]
}

// checkPinned gives a staleMoment if a link has missed a row that is gone. Another client may have
// deleted that, or given it another key.
func (ch *cteChain) checkPinned(l *link, result shard.Result) error {
	p := l.pin
	if p == nil || p.key == nil || len(p.names) == 0 || l.write.Merge == nil && int(result.Rows)+len(l.doomed) == len(p.names) {
		return nil
	}
	present, err := p.among(p.names, "")
	if err != nil {
		return err
	}
	gone := slices.DeleteFunc(slices.Clone(p.names), func(row name) bool { return present[row.id()] })
	if l.write.Kind == query.Delete && len(gone) == int(result.Rows) ||
		!slices.ContainsFunc(gone, func(row name) bool { return !ch.starts.secured[l.table][row.id()] }) {
		return nil
	}
	return &staleMoment{l.table, &pin{naming: p.naming, names: gone}}
}

// secure locks those of the lost rows that are there again, now that the chain's writes are undone.
func (c *composite) secure(lost *pin) error {
	present, err := lost.among(lost.names, c.Dialect.UpdateLock)
	if secured := c.starts.secured[lost.table]; secured != nil {
		maps.Copy(secured, present)
	} else {
		c.starts.secured[lost.table] = present
	}
	return err
}

// among returns the ids of those rows that the table has now, and locks them by clause.
func (n *naming) among(names []name, clause string) (map[string]bool, error) {
	present := map[string]bool{}
	b := n.appendSelection(n.logical(), n.selectAmong(n.keyOutputs(), names)).SQL(" ", clause)
	return present, n.each(b, func(row [][]byte) error {
		found, _ := n.readKey(row)
		present[found.id()] = true
		return nil
	})
}
