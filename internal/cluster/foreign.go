package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
)

// A foreign key that crosses shards is first made by the servers, which judge and name it. It is
// then lifted: stored in the layout, and dropped from the shards. From then on, the clauses that
// name it are carried out here.

// keyChanges is what a statement does to foreign keys, besides what the servers show afterwards.
type keyChanges struct {
	// unchecked says that the shards add its keys without looking at the rows.
	unchecked bool
	// copied is how many rows MySQL would have reported, had it checked them.
	copied uint64
	// stored is the changes to make to kept keys, by their names.
	stored map[string]func(*layout.Layout, *layout.KeptKey)
	// validated is the kept keys that VALIDATE CONSTRAINT names.
	validated []string
}

// prepareKeys edits the statement for the keys that it adds, and for the kept keys that it names.
func (d *definition) prepareKeys(hasRows func(*schema.Table) (bool, error)) error {
	t := d.altered()
	if d.is("CREATE") && d.Object == "TABLE" && d.cluster.stepwise != nil && !exists(d.find(d.Tables[0])) {
		return d.vetKeyNames(nil)
	}
	if t == nil {
		return nil
	}
	if err := d.takeKeptClauses(t); err != nil {
		return err
	}
	if err := d.vetKeyNames(t); err != nil {
		return err
	}
	if slices.ContainsFunc(d.ForeignKeys, func(key query.ForeignKey) bool { return d.crosses(t, key) }) {
		var err error
		if d.keys.unchecked, err = hasRows(t); err != nil {
			return err
		}
	}
	if d.keys.unchecked && d.cluster.stepwise != nil && len(d.Columns) > 0 {
		return sqlerr.Refuse("Add the foreign key in a statement of its own.",
			"a foreign key that crosses shards cannot be added to table %q while its columns change", t.Label)
	}
	taken := map[string]bool{}
	for _, key := range d.ForeignKeys {
		d.editKey(t, key, taken)
	}
	return nil
}

// vetKeyNames gives the server's error for a new key with the name of a kept one.
func (d *definition) vetKeyNames(t *schema.Table) error {
	for _, other := range d.catalog.Tables {
		for _, fk := range other.KeptKeys {
			named := func(key query.ForeignKey) bool { return d.sameName(key.Name, fk.Name) }
			if (other == t || d.cluster.stepwise != nil) && (other != t || !d.dropsKey(fk)) && slices.ContainsFunc(d.ForeignKeys, named) {
				return d.cluster.store.NameTaken(d.Tables[0].Name, fk.Name)
			}
		}
	}
	return nil
}

func (d *definition) sameName(a, b string) bool {
	return a == b || d.cluster.stepwise != nil && strings.EqualFold(a, b)
}

func (d *definition) dropsKey(fk *schema.ForeignKey) bool {
	return d.keys.stored[fk.Name] != nil && slices.ContainsFunc(d.Dropped, func(name string) bool { return d.sameName(name, fk.Name) })
}

// crosses foresees whether a key that is added to t will cross shards.
func (d *definition) crosses(t *schema.Table, key query.ForeignKey) bool {
	fk := &schema.ForeignKey{Child: t, Parent: d.find(key.Parent), OnDelete: key.OnDelete, OnUpdate: key.OnUpdate}
	if !exists(fk.Parent) {
		return false
	}
	refers := key.ParentColumns
	if len(refers) == 0 && len(fk.Parent.Keys) > 0 {
		for _, c := range fk.Parent.Keys[0].Columns {
			refers = append(refers, c.Folded)
		}
	}
	for _, name := range key.Columns {
		fk.Columns = append(fk.Columns, t.Column(name))
	}
	for _, name := range refers {
		fk.Refers = append(fk.Refers, fk.Parent.Column(name))
	}
	if isSharded(t) && isSharded(fk.Parent) && t.Placement.Column != nil && fk.Parent.Placement.Column != nil {
		at := slices.Index(fk.Columns, t.Placement.Column)
		fk.Aligned = at >= 0 && (len(key.ParentColumns) == 0 || at == slices.Index(fk.Refers, fk.Parent.Placement.Column))
	}
	if len(fk.Columns) != len(fk.Refers) || slices.Contains(fk.Columns, nil) || slices.Contains(fk.Refers, nil) {
		fk.Columns, fk.Refers = nil, nil // new columns place no rows
	}
	return layout.ScopeOf(fk) == layout.Crossing
}

// editKey gives a new key a name that no kept key has, and on PostgreSQL makes it NOT VALID if no
// shard could check it.
func (d *definition) editKey(t *schema.Table, key query.ForeignKey, taken map[string]bool) {
	start := d.index(key.Span, "FOREIGN", "KEY")
	if key.Inline {
		start = d.index(key.Span, "REFERENCES")
	}
	insert := func(at int32, sql string) { d.stmt.Replace(query.Span{From: at, To: at}, sql) }
	name := key.Name
	if name == "" && len(t.KeptKeys) > 0 {
		name = d.freeName(t, key, taken)
	}
	var constraint string
	if name != "" {
		constraint = "CONSTRAINT " + d.text.Syntax.QuoteName(name)
	}
	postpones := d.keys.unchecked && d.cluster.atomic != nil && !key.NotValid && d.crosses(t, key)
	if clause := d.clauseOf(key.Span); postpones && key.Inline && (d.index(clause, "DEFAULT") >= 0 || d.index(clause, "GENERATED") >= 0) {
		d.stmt.Replace(key.Span, "")
		insert(d.text.All().To, ", ADD "+constraint+" FOREIGN KEY ("+d.text.Syntax.QuoteName(key.Columns[0])+") "+
			string(d.text.Bytes(query.Span{From: start, To: key.Span.To}))+" NOT VALID")
		return
	}
	switch {
	case name == key.Name:
	case d.text.Is(start-1, "CONSTRAINT"):
		d.stmt.Replace(query.Span{From: start - 1, To: start}, constraint)
	default:
		insert(start, constraint)
	}
	if postpones && !key.Inline {
		insert(key.Span.To, "NOT VALID")
	}
}

// freeName returns the name that the server would give a key, if it knew the kept ones.
func (d *definition) freeName(t *schema.Table, key query.ForeignKey, taken map[string]bool) string {
	for _, fk := range t.AllForeignKeys() {
		if !d.dropsKey(fk) || d.cluster.stepwise != nil {
			taken[fk.Name] = true
		}
	}
	name := d.cluster.store.KeyName(t.Name.Name, key.Columns, taken)
	taken[name] = true
	return name
}

// takeKeptClauses takes over the clauses of ALTER TABLE that name a kept key.
func (d *definition) takeKeptClauses(t *schema.Table) error {
	d.keys.stored = map[string]func(*layout.Layout, *layout.KeptKey){}
	for _, clause := range d.clauses() {
		at := clause.From + 2
		if d.at(clause.From, "DROP", "FOREIGN", "KEY") {
			at++
		} else if !d.text.Is(at-1, "CONSTRAINT") {
			continue
		}
		if d.at(at, "IF", "EXISTS") {
			at += 2
		}
		i := slices.IndexFunc(t.KeptKeys, func(fk *schema.ForeignKey) bool { return at < clause.To && d.sameName(fk.Name, d.text.Name(at)) })
		if i < 0 {
			continue
		}
		if d.index(clause, "NOT", "ENFORCED") >= 0 {
			return sqlerr.Refuse("Drop the key, and add it again as NOT ENFORCED.", "foreign key %q crosses shards, and cannot be switched off", t.KeptKeys[i].Name)
		}
		if change := d.keptChange(clause, t.KeptKeys[i]); change != nil {
			d.keys.stored[t.KeptKeys[i].Name] = change
			d.stmt.Replace(clause, d.cluster.store.IdleClause())
		}
	}
	return nil
}

// keptChange returns what a clause does to the kept key that it names, or nil.
func (d *definition) keptChange(clause query.Span, fk *schema.ForeignKey) func(*layout.Layout, *layout.KeptKey) {
	switch verb := clause.From; {
	case d.text.Is(verb, "DROP"):
		return (*layout.Layout).DropKey
	case d.cluster.atomic == nil:
	case d.text.Is(verb, "RENAME") && clause.To == verb+5 && d.text.Is(verb+3, "TO"):
		name := d.text.Name(verb + 4)
		if !slices.ContainsFunc(fk.Child.AllForeignKeys(), func(other *schema.ForeignKey) bool { return other.Name == name }) {
			return func(_ *layout.Layout, k *layout.KeptKey) { k.Name = name }
		}
	case d.text.Is(verb, "VALIDATE"):
		d.keys.validated = append(d.keys.validated, fk.Name)
		return func(_ *layout.Layout, k *layout.KeptKey) { k.NotValid = false }
	case d.text.Is(verb, "ALTER") && clause.To == verb+4 && d.text.Is(verb+3, "ENFORCED"):
		return func(*layout.Layout, *layout.KeptKey) {}
	case d.text.Is(verb, "ALTER"):
		deferred := d.index(clause, "INITIALLY", "DEFERRED") >= 0
		deferrable := deferred || d.index(clause, "DEFERRABLE") >= 0 && d.index(clause, "NOT", "DEFERRABLE") < 0
		return func(_ *layout.Layout, k *layout.KeptKey) { k.Deferrable, k.Deferred = deferrable, deferred }
	}
	return nil
}

// followKeys makes the statement's changes to the kept keys of the table that it alters.
func (d *definition) followKeys(next *layout.Layout, t *schema.Table) {
	for name, change := range d.keys.stored {
		if k := next.KeptKey(t.Name, name); k != nil {
			change(next, k)
		}
	}
	next.AlterKept(t.Name, d.Columns)
	for _, clause := range d.clauses() {
		if d.at(clause.From+1, "TRIGGER", "ALL") {
			next.SwitchKept(t.Name, d.text.Is(clause.From, "DISABLE"))
		}
	}
}

// cascades reports whether the statement drops what depends on the things that it drops.
func (d *definition) cascades() bool {
	ends := func(span query.Span) bool { return d.text.Is(span.From, "DROP") && d.text.Is(span.To-1, "CASCADE") }
	return d.cluster.atomic != nil && (ends(d.text.All()) || d.altersTable() && slices.ContainsFunc(d.clauses(), ends))
}

// vetBroken gives the server's error for a statement that takes away what a kept key needs.
func (d *definition) vetBroken(base, next *snapshot) error {
	for _, b := range next.Broken {
		already := slices.ContainsFunc(base.Broken, func(old layout.Broken) bool { return old.Key.Name == b.Key.Name && old.Loss == b.Loss })
		if !already && (b.Loss != layout.ParentTable || d.enforcesKeys()) {
			return d.cluster.store.Depends(b)
		}
	}
	return nil
}

// enforcesKeys is false under foreign_key_checks=0, which also frees schema changes.
func (d *definition) enforcesKeys() bool {
	return d.cluster.atomic != nil || !d.view.tx.Settings().NoForeignKey
}

// unverified returns the keys in next whose rows no shard has checked, and notes them as valid.
func (d *definition) unverified(next *snapshot, t *schema.Table) (keys []*schema.ForeignKey) {
	if !exists(t) || !d.enforcesKeys() {
		return nil
	}
	retyped := func(c *schema.Column) bool {
		return slices.ContainsFunc(d.Columns, func(change query.ColumnChange) bool {
			return change.Retype && cmp.Or(change.NewName, change.Name) == c.Folded
		})
	}
	for _, fk := range t.KeptKeys {
		added := slices.Contains(next.Lifted, fk) && slices.ContainsFunc(d.ForeignKeys, func(key query.ForeignKey) bool {
			return !key.NotValid && (key.Name == "" || d.sameName(key.Name, fk.Name)) && slices.Contains(key.Columns, fk.Columns[0].Folded)
		})
		if added || slices.Contains(d.keys.validated, fk.Name) || !fk.NotValid && slices.ContainsFunc(fk.Columns, retyped) {
			fk.NotValid, next.layout.KeptKey(t.Name, fk.Name).NotValid = false, false
			keys = append(keys, fk)
		}
	}
	for _, fk := range t.KeptReferrers {
		if !fk.NotValid && slices.ContainsFunc(fk.Refers, retyped) {
			keys = append(keys, fk)
		}
	}
	if d.keys.unchecked && d.cluster.stepwise != nil {
		old := d.altered().ForeignKeys
		keys = append(keys, slices.DeleteFunc(slices.Clone(t.ForeignKeys), func(fk *schema.ForeignKey) bool {
			return slices.ContainsFunc(old, func(was *schema.ForeignKey) bool { return was.Name == fk.Name })
		})...)
	}
	return keys
}

// keyedTables returns the tables at both ends of the kept keys that the statement may add or change.
func (d *definition) keyedTables() (names []schema.Name) {
	if !d.about("TABLE", "INDEX", "SCHEMA", "TRIGGER", "RULE", "POLICY") {
		return nil
	}
	tables := slices.DeleteFunc(append(d.targets(), d.truncated()...), func(t *schema.Table) bool { return t == nil })
	for _, t := range tables {
		if len(t.Guarded) > 0 {
			names = append(names, t.Name)
		}
		for _, other := range t.Related() {
			if exists(other) {
				names = append(names, other.Name)
			}
		}
	}
	for _, key := range d.ForeignKeys {
		parent, child := d.find(key.Parent), d.find(d.Tables[0])
		if exists(parent) && (isListed(parent) || isListed(child)) {
			if names = append(names, parent.Name); child != nil {
				names = append(names, child.Name)
			}
		}
	}
	return names
}

// prepareTruncate gives the server's error for a TRUNCATE that would leave children behind, or
// with CASCADE adds their tables to it.
func (d *definition) prepareTruncate() error {
	truncated, named := d.truncated(), d.targets()
	var added string
	for _, t := range truncated {
		for _, fk := range t.KeptReferrers {
			if !slices.Contains(truncated, fk.Child) && d.enforcesKeys() {
				return d.cluster.store.Untruncatable(fk)
			}
			if !slices.Contains(named, fk.Child) && d.cluster.atomic != nil {
				added += ", " + fk.Child.SQL
			}
		}
	}
	if added != "" {
		end := d.item(len(d.Tables) - 1).To
		d.stmt.Replace(query.Span{From: end, To: end}, added)
	}
	return nil
}

// vetKeyComment refuses a comment on a kept key, which has nowhere to go.
func (d *definition) vetKeyComment() error {
	if !d.is("COMMENT") || d.Object != "CONSTRAINT" || len(d.Tables) == 0 || len(d.Names) == 0 {
		return nil
	}
	if t := d.find(d.Tables[0]); t != nil && d.view.snapshot().layout.KeptKey(t.Name, d.Names[0].Name) != nil {
		return sqlerr.Refuse("Leave the comment out.", "foreign key %q crosses shards, and cannot have a comment", d.Names[0].Name)
	}
	return nil
}
