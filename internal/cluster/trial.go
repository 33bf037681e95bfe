package cluster

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// risk is what can go wrong with a change of a table.
type risk uint8

const (
	harmless  risk = iota
	reshaping      // it may break a key; an empty copy shows that
	failing        // it may also fail on some shard's rows
)

// foresee returns the layout that the statement will leave, or refuses it. It changes no table of
// the application's, and fills the directory for the keys that are to come.
func (d *definition) foresee(t *turn) (*layout.Layout, error) {
	next := d.follow(t.base.layout)
	var table *schema.Table
	if len(d.Tables) > 0 && (d.altersTable() || d.Object == "INDEX") {
		table = d.find(d.Tables[0])
	}
	refers := slices.ContainsFunc(d.ForeignKeys, func(fk query.ForeignKey) bool { return isSharded(d.find(fk.Parent)) })
	tried := exists(table) && !table.View && (isListed(table) || refers || len(table.Guarded) > 0) && d.risk(table) != harmless
	moves := (d.isListed() || len(d.keyedTables()) > 0) && (len(d.Renames) > 0 || d.is("DROP") && d.Object == "TABLE")
	if !tried && !moves {
		return next, nil
	}
	if !tried {
		table = nil
	}
	tr := &trial{definition: d, turn: t, table: table}
	defer tr.end()
	s, err := tr.run(next)
	if err != nil {
		return nil, tr.reword(err)
	}
	return s.layout, nil
}

func (d *definition) risk(t *schema.Table) (worst risk) {
	switch {
	case d.Unique || d.Convert || len(d.ForeignKeys) > 0:
		return failing
	case d.Object == "INDEX" && d.is("CREATE") && !d.text.Is(1, "OR"):
		return harmless
	case d.Object == "INDEX":
		return reshaping
	}
	for _, change := range d.Columns {
		inKey := func(k *schema.Key) bool { return k.Inexact || slices.Contains(k.Columns, t.Column(change.Name)) }
		if change.Retype || change.Drop && slices.ContainsFunc(t.Keys, inKey) {
			return failing
		}
	}
	for _, clause := range d.clauses() {
		worst = max(worst, d.clauseRisk(clause))
	}
	return worst
}

func (d *definition) clauseRisk(clause query.Span) risk {
	from := clause.From
	mentions := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return d.index(clause, word) >= 0 })
	}
	switch {
	case mentions("PARTITION", "CHECK", "ENFORCED", "PERIOD") && !d.text.Is(from, "DROP"):
		return failing
	case d.at(from, "ADD", "INDEX") || d.at(from, "ADD", "KEY") || d.at(from, "ADD", "FULLTEXT"):
		return harmless
	case d.text.Is(from, "ADD"):
		// A column without a default of its own gets one that strict mode can reject.
		if mentions("AS", "JSON", "SPATIAL") || mentions("DATE", "DATETIME", "TIMESTAMP") && mentions("NOT") && !mentions("DEFAULT") ||
			d.index(clause, "DEFAULT", "(") >= 0 {
			return failing
		}
		return reshaping
	case d.omits(clause) || d.text.Is(from, "ALTER") || d.text.Is(from, "ALGORITHM") || d.text.Is(from, "LOCK"):
		return harmless
	case d.text.Is(from, "DROP") || d.text.Is(from, "RENAME") || mentions("ENGINE"):
		return reshaping
	case mentions("AUTO_INCREMENT", "COMMENT", "CHARSET", "CHARACTER", "COLLATE") && !mentions("ROW_FORMAT"):
		return harmless
	}
	return failing
}

// omits reports whether a clause cannot be tried on a copy, which has another name, and neither
// the table's foreign keys nor the names of its checks.
func (d *definition) omits(clause query.Span) bool {
	from := clause.From
	if d.at(from, "DROP", "CONSTRAINT") {
		name := d.text.Name(clause.To - 1)
		return !slices.ContainsFunc(d.find(d.Tables[0]).Keys, func(k *schema.Key) bool { return strings.EqualFold(k.Name, name) })
	}
	return d.at(from, "DROP", "FOREIGN") || d.at(from, "DROP", "CHECK") || d.at(from, "ALTER", "CHECK") ||
		slices.ContainsFunc(d.Renames, func(r query.Rename) bool { return clause.Contains(r.To.Span) })
}

// trial works out the catalog that a statement would leave.
type trial struct {
	*definition
	turn   *turn
	table  *schema.Table // that is altered on a copy, or nil
	copies int           // how many shards have one
}

func (tr *trial) name() string { return tr.cluster.store.Table("trial") }

func (tr *trial) run(next *layout.Layout) (*snapshot, error) {
	c := tr.cluster
	rows := false
	if tr.table != nil {
		var err error
		if (tr.table.Sharded() || len(tr.table.Guarded) > 0 || tr.keys.unchecked) && tr.risk(tr.table) == failing {
			rows, err = c.hasRows(tr.table)
		}
		for at := 0; at == 0 || rows && tr.table.Sharded() && at < len(c.Pools); at++ {
			if err == nil {
				err = tr.alterCopy(at, rows)
			}
		}
		if err != nil {
			return nil, err
		}
	}
	catalog, err := c.stepwise.ReadTrial(tr.turn.conn)
	if err != nil {
		return nil, err
	}
	altered := tr.rearrange(catalog)
	kept := slices.Clone(next.Kept)
	s, err := c.resolve(catalog, next, layout.Options{Drops: true, Lenient: !tr.view.tx.Settings().Strict, HasRows: c.hasRows})
	if err == nil {
		err = cmp.Or(tr.vetBroken(tr.turn.base, s), tr.turn.base.refusal(s))
	}
	if err == nil && isListed(altered) {
		err = tr.vetColumns(tr.table, altered, c.hasRows)
	}
	if err != nil {
		return nil, err
	}
	if rows {
		altered.SQL = tr.name()
	}
	worker := c.worker(catalog, c.outside())
	if err := tr.verifyKeys(worker, tr.unverified(s, altered), tr.mayHaveRows); err != nil {
		return nil, err
	}
	// New keys are lifted from the table itself, which knows their names.
	s.layout.Kept = slices.DeleteFunc(s.layout.Kept, func(k *layout.KeptKey) bool { return !slices.Contains(kept, k) })
	if err := fill(worker, s.Outcome); err != nil {
		return nil, err
	}
	if rows && altered.Sharded() && (len(tr.Columns) > 0 || tr.Convert) {
		return s, tr.verify(catalog, altered)
	}
	return s, nil
}

// mayHaveRows is hasRows for a table whose copy may stand in for it.
func (tr *trial) mayHaveRows(t *schema.Table) (bool, error) {
	if t.SQL == tr.name() {
		return true, nil
	}
	return tr.cluster.outside().hasRows(t, true)
}

// alterCopy runs the statement, as the client, on a copy of one shard's table.
func (tr *trial) alterCopy(at int, rows bool) error {
	tr.copies = at + 1
	if err := tr.cluster.with(at, func(conn shard.Conn) error { return tr.cluster.stepwise.StartTrial(conn, tr.table, rows) }); err != nil {
		return err
	}
	if err := tr.countCopied(at); err != nil {
		return err
	}
	name := tr.Tables[0].Span
	b := new(rewrite.Builder).Start(&tr.stmt, tr.database(at)).Between(0, name.From).SQL(tr.name())
	if tr.altersTable() {
		for i, clause := range slices.DeleteFunc(tr.clauses(), tr.omits) {
			b.Comma(i).Between(clause.From, clause.To)
		}
	} else {
		b.Between(name.To, tr.text.All().To)
	}
	_, err := tr.send(at, b.Request(), nil)
	return err
}

func (tr *trial) countCopied(at int) error {
	if !tr.keys.unchecked || !tr.enforcesKeys() {
		return nil
	}
	return tr.cluster.with(at, func(conn shard.Conn) error {
		rows, err := tr.cluster.store.query(conn, "SELECT COUNT(*) FROM %s", tr.name())
		if err == nil {
			tr.keys.copied += uint64(rows[0].Int(0))
		}
		return err
	})
}

// rearrange turns a fresh catalog into the one that the statement would leave, and returns the
// altered table. Tables keep the SQL names that they have now.
func (tr *trial) rearrange(catalog *schema.Catalog) (altered *schema.Table) {
	copyName := schema.Name{Name: tr.name()}
	if copied := catalog.Tables[copyName]; tr.table != nil && copied != nil {
		altered = catalog.Tables[tr.table.Name]
		tr.takeShape(altered, copied)
	}
	delete(catalog.Tables, copyName)
	if tr.is("DROP") && tr.Object == "TABLE" {
		for _, name := range tr.Tables {
			delete(catalog.Tables, tr.plain(name))
		}
	}
	for _, r := range tr.renames() {
		if t := catalog.Tables[r.from]; t != nil && !exists(catalog.Tables[r.to]) {
			delete(catalog.Tables, r.from)
			t.Name, t.Label, catalog.Tables[r.to] = r.to, r.to.Name, t
		}
	}
	for _, t := range catalog.Tables {
		t.Referrers = nil
		t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool {
			if fk.Child == altered {
				fk.Columns = tr.remap(altered, fk.Columns)
			}
			if fk.Parent == altered {
				fk.Refers = tr.remap(altered, fk.Refers)
			}
			return catalog.Tables[fk.Parent.Name] != fk.Parent || slices.Contains(fk.Columns, nil) || slices.Contains(fk.Refers, nil)
		})
	}
	for _, t := range catalog.Tables {
		for _, fk := range t.ForeignKeys {
			fk.Parent.Referrers = append(fk.Parent.Referrers, fk)
		}
	}
	return altered
}

func (tr *trial) takeShape(t, copied *schema.Table) {
	t.Columns, t.Keys, t.Identity, t.NonTransactional, t.Code = copied.Columns, copied.Keys, copied.Identity, copied.NonTransactional, nil
	t.ForeignKeys = slices.DeleteFunc(t.ForeignKeys, func(fk *schema.ForeignKey) bool {
		return slices.ContainsFunc(tr.Dropped, func(name string) bool { return strings.EqualFold(name, fk.Name) })
	})
	for _, fk := range copied.ForeignKeys {
		fk.Child, t.ForeignKeys = t, append(t.ForeignKeys, fk)
	}
}

// remap returns what has become of columns in the altered table; nil for one that is gone.
func (tr *trial) remap(altered *schema.Table, columns []*schema.Column) []*schema.Column {
	mapped := slices.Clone(columns)
	for i, c := range columns {
		if slices.Contains(altered.Columns, c) {
			continue
		}
		mapped[i] = altered.Column(c.Folded)
		for _, change := range tr.Columns {
			if change.Name == c.Folded && change.NewName != "" {
				mapped[i] = altered.Column(change.NewName)
			}
		}
	}
	return mapped
}

// verify refuses a change that gave key columns other values, as filling in NULLs does.
func (tr *trial) verify(catalog *schema.Catalog, altered *schema.Table) error {
	var first string
	c := tr.cluster
	err := c.worker(catalog, c.outside()).Verify(altered, func(fault string) {
		if first == "" {
			first = fault
		}
	})
	if err == nil && first != "" {
		return sqlerr.Refuse("Give the rows their new values with UPDATE first.", "the change would alter the keys of rows; afterwards, %s", first)
	}
	return err
}

// reword makes the server's error about the copy one about the table.
func (tr *trial) reword(err error) error {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && tr.table != nil {
		e.Message = strings.ReplaceAll(e.Message, tr.name(), tr.table.Name.Name)
	}
	return err
}

func (tr *trial) end() {
	for at := range tr.copies {
		err := tr.cluster.with(at, func(conn shard.Conn) error { return shard.Exec(conn, "DROP TABLE IF EXISTS "+tr.name()) })
		if err != nil {
			tr.cluster.options.Log.Warn("a trial copy stays until the next trial", "shard", tr.cluster.Pools[at].Name, "error", err)
		}
	}
}
