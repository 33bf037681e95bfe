package write

import (
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// A locking cursor of PostgreSQL leaves out the rows that its own transaction has changed since the
// DECLARE. Their versions tell which those are.

// nameBytes is about what the name and the version of a row take beside its key.
const nameBytes = 100

// errCursorOverwritten refuses the rows of a locking cursor that one server might leave out.
func errCursorOverwritten() error {
	return sqlerr.Refuse("Fetch a row before you write it, or fetch them all before the first write.",
		"this locking cursor cannot leave out the rows that its transaction may have changed since it was declared")
}

// versions is those that a table's rows had when a cursor started, by their ids.
type versions struct {
	*naming
	// then is nil if the user may not read them.
	then map[string]string
}

func (n *naming) readVersions(names []name) (*versions, error) {
	v := &versions{n, map[string]string{}}
	err := n.Tx.Try(func() error {
		return n.eachVersion(names, func(id, version string, _ bool) { v.then[id] = version })
	})
	if sqlerr.Is(err, noRight) {
		v.then, err = nil, nil
	}
	return v, err
}

// eachVersion tells take the present version of each row, and whether the transaction has written that.
func (n *naming) eachVersion(names []name, take func(id, version string, own bool)) error {
	label := func(b *rewrite.Builder) { b.SQL(n.quote(n.mention.Label())) }
	outputs := append(n.keyOutputs(), output{n.Dialect.Unseen.Version, label}, output{n.Dialect.Unseen.Own, label})
	sink := n.eachRow(func(row [][]byte) error {
		found, _ := n.readKey(row)
		take(found.id(), string(row[len(n.key)]), shard.Record(row).Bool(len(n.key)+1))
		return nil
	})
	for part := range slices.Chunk(names, maxLocked) {
		for _, at := range n.holders() {
			b := n.appendSelection(n.on(at), n.selectAmong(outputs, part))
			if _, err := n.Tx.Run(at, txn.Read, b.Internal(), sink); err != nil {
				return err
			}
		}
	}
	return nil
}

// untouched returns those of the rows that are still there, and that the transaction has not changed.
func (v *versions) untouched(names []name) ([]name, error) {
	if v.then == nil {
		return nil, errCursorOverwritten()
	}
	kept := map[string]bool{}
	err := v.eachVersion(names, func(id, version string, own bool) { kept[id] = !own || version == v.then[id] })
	return slices.DeleteFunc(slices.Clone(names), func(row name) bool { return !kept[row.id()] }), err
}

// LockedRows is the rows of a cursor that has locked them all at its start.
type LockedRows struct {
	tx     *txn.Session
	writes uint64 // the transaction's by then
	// offset says that rows come before the first, of which nothing is known.
	offset bool
	// tables is nil if the rows have no names, or those would pass gather_limit.
	tables []*versions
	rows   []candidate
}

// LockAtOnce runs a cursor's locking query to its end. run does that if its rows cannot be named.
func (w *Writer) LockAtOnce(plan *router.Plan, sink shard.Sink, run func() error) (*LockedRows, error) {
	r := &LockedRows{tx: w.Tx}
	l, err := w.namedLocking(plan)
	if err == nil && l == nil {
		err = run()
	} else if err == nil {
		err = r.read(l, sink)
	}
	r.writes = w.Tx.Writes()
	return r, err
}

// namedLocking returns nil unless all that a query locks is rows of its own FROM, which have keys.
func (w *Writer) namedLocking(p *router.Plan) (*locking, error) {
	q := p.Tree.Query
	if !isPlainLocking(p) || q.Block.ItemsSpan.Empty() || slices.ContainsFunc(query.PartsOf(p.Tree).Queries, func(inner *query.Query) bool {
		return inner != q && !inner.Locking.Empty()
	}) {
		return nil, nil
	}
	c, err := w.newComposite(p)
	if err != nil {
		return nil, err
	}
	l := &locking{composite: c, Query: q, clauses: q.Locking}
	if l.findTables() != "" || len(l.tables) == 0 || slices.ContainsFunc(l.tables, func(t *lockedTable) bool { return t.key == nil || t.table.View }) {
		return nil, nil
	}
	return l, nil
}

// read runs the query with the keys of its tables as further columns.
func (r *LockedRows) read(l *locking, sink shard.Sink) error {
	all, formats := &naming{composite: l.composite}, l.stmt().Formats
	var outputs []output
	for _, t := range l.tables {
		all.key, outputs = append(all.key, t.key...), append(outputs, t.keyOutputs()...)
	}
	l.insertAt(l.Block.ItemsSpan.To, func(b *rewrite.Builder) {
		for i, o := range outputs {
			o.appendTo(b.SQL(", ")).SQL(" AS shardway_key_").Int(int64(i)).SQL(" ")
		}
	})
	request := l.logical().Copy(l.tree.Span).Request()
	if len(formats) > 1 {
		request.Formats = append(slices.Clip(formats), make([]int16, len(outputs))...)
	}
	if _, err := l.Host.Resume(request, &keyTrimmer{Sink: sink, naming: all, take: func(keys name) {
		if l.size += int64(len(keys.id())) + nameBytes; l.size > l.Writer.Limit() {
			r.rows = nil
			return
		}
		row := make(candidate, len(l.tables))
		for i, t := range l.tables {
			if key := keys.key[:len(t.key)]; !slices.Contains(key, "NULL") {
				row[i] = name{key: key}
			}
			keys.key = keys.key[len(t.key):]
		}
		r.rows = append(r.rows, row)
	}}); err != nil || l.size > l.Writer.Limit() {
		return err
	}
	r.offset = l.Limit.Offset != nil
	for i, t := range l.tables {
		v, err := t.readVersions(keysOf(r.rows, i))
		if err != nil {
			return err
		}
		r.tables = append(r.tables, v)
	}
	return nil
}

// keysOf returns a table's parts of rows, but those that an outer join made up.
func keysOf(rows []candidate, i int) (parts []name) {
	for _, row := range rows {
		if row[i].key != nil {
			parts = append(parts, row[i])
		}
	}
	return parts
}

// Check refuses to pass the rows from one place up to another if the transaction has changed one.
func (r *LockedRows) Check(from, to int64) error {
	if from >= to || r.tx.Writes() == r.writes {
		return nil
	}
	if r.tables == nil || r.offset && from == 0 {
		return errCursorOverwritten()
	}
	for i, v := range r.tables {
		parts := keysOf(r.rows[from:to], i)
		if kept, err := v.untouched(parts); err != nil || len(kept) < len(parts) {
			return cmp.Or(err, errCursorOverwritten())
		}
	}
	return nil
}
