package cluster

import (
	"cmp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// vet refuses what can be seen to be impossible before anything runs.
func (d *definition) vet() error {
	c := d.cluster
	for i := range int32(len(d.text.Tokens)) {
		if c.store.Owns(d.text, i, d.path) {
			return sqlerr.Refuse("Use another name, and keep shardway's schema out of the search path.",
				"shardway's own objects cannot be named in %s", d.Action)
		}
	}
	switch {
	case c.options.ReadOnly:
		return sqlerr.New(sqlerr.ReadOnly, "cannot execute %s: the shards are open for reading only", d.Action)
	case d.Object == "DATABASE" && (d.is("CREATE", "DROP") || d.is("ALTER") && d.has("RENAME")):
		return sqlerr.Refuse("Run it on the servers themselves.", "%s DATABASE is not supported: shardway serves one database", d.Action)
	case d.Object == "SUBSCRIPTION" && d.is("CREATE"):
		return sqlerr.Refuse("Send the rows through shardway.", "a subscription would give every shard all rows")
	case d.Temporary:
	case d.is("CREATE") && d.Object == "VIEW" && d.cluster.stepwise != nil && d.isListed():
		return sqlerr.Refuse("Give it another name, or take it out of the file.", "%q is listed as a table, but is a view", d.Tables[0].Name)
	case d.is("CREATE") && d.Object == "TABLE" && d.text.Is(1, "OR") && slices.ContainsFunc(d.targets(), exists) && d.isListed():
		return sqlerr.Refuse("Use DROP TABLE, then CREATE TABLE.", "CREATE OR REPLACE cannot replace a listed table")
	case d.isListed() && (d.has("EXCHANGE", "PARTITION") || d.has("CONVERT", "PARTITION") || d.has("CONVERT", "TABLE") ||
		d.has("ATTACH", "PARTITION") && slices.ContainsFunc(d.targets()[1:], isListed) || d.has("IMPORT", "TABLESPACE")):
		return sqlerr.Refuse("Copy the rows with INSERT and DELETE.", "rows cannot be moved into or out of a listed table by ALTER TABLE")
	}
	if err := cmp.Or(d.vetQuery(), d.vetKeyComment(), d.vetUnseen(), d.vetComputed()); err != nil {
		return err
	}
	return d.vetDatabases()
}

// vetQuery refuses to store the result of a query that one shard cannot answer.
func (d *definition) vetQuery() error {
	if !d.storesQuery() {
		return nil
	}
	refuse := func(format string, args ...any) error {
		return sqlerr.Refuse("Use CREATE TABLE, then INSERT ... SELECT.", "CREATE %s ... AS cannot involve "+format, append([]any{d.Object}, args...)...)
	}
	for _, source := range d.tree.Tables {
		t := d.find(source.Table)
		switch {
		case t == nil || d.shadowed(source.Table) || d.Temporary && source.Table.Span == d.Tables[0].Span:
		case d.Object == "TABLE" && d.StoresNothing(d.text):
		case isListed(t) || slices.ContainsFunc(t.Reaches, isListed):
			return refuse("listed tables, as %q does", t.Label)
		case t.UnsafeReads:
			return refuse("%q: %s", t.Label, t.Unsafe)
		}
	}
	for _, call := range d.tree.Calls {
		if why := d.catalog.Functions[call.Name].Unsafe; why != "" {
			return refuse("%s(): %s", call.Name, why)
		}
	}
	return nil
}

// vetDatabases refuses a way around the other shards, or out of the logical database.
func (d *definition) vetDatabases() error {
	names := slices.Clone(d.Tables)
	for _, r := range d.Renames {
		names = append(names, r.To)
	}
	for _, name := range names {
		if !d.isForeign(name) {
			continue
		}
		if slices.ContainsFunc(d.cluster.Pools, func(p *shard.Pool) bool { return p.Database() == name.Schema }) ||
			slices.ContainsFunc(names, func(other query.Name) bool { return !d.isForeign(other) }) {
			return sqlerr.Refuse("Name only tables of database "+d.cluster.file.Load().Database+".",
				"%s cannot involve database %q", d.Action, name.Schema)
		}
	}
	return nil
}

// vetUnseen refuses code that would see only the first shard's rows, where the catalog will not
// show it: in a temporary object, an event or another database.
func (d *definition) vetUnseen() error {
	foreign := len(d.Tables) > 0 && d.isForeign(d.Tables[0]) || len(d.Names) > 0 && d.isForeign(d.Names[0])
	if !d.is("CREATE", "ALTER") || !d.about("VIEW", "FUNCTION", "PROCEDURE", "TRIGGER", "RULE", "POLICY", "EVENT") ||
		!foreign && d.Object != "EVENT" && !d.isTemporary() {
		return nil
	}
	start := d.index(d.text.All(), d.Object) + 1
	if d.Object == "TRIGGER" && d.cluster.atomic != nil { // past EXECUTE, which would pass for SQL that is built at run time
		start = d.index(d.text.All(), "EXECUTE") + 1
	}
	catalog := *d.catalog
	if catalog.Database != "" {
		catalog.Database = d.cluster.file.Load().Database
	}
	if cause := catalog.Vet(d.text, start); cause != "" {
		return sqlerr.Refuse("Make it a lasting view or routine of this database, or do its work in the application.",
			"this %s would run on the first shard alone, but %s", strings.ToLower(d.Object), cause)
	}
	return nil
}

// vetComputed refuses a call that would see one shard's rows while ALTER TABLE works out or checks
// the values of existing rows, or in a temporary table's default. So it does one that would leave
// state on every shard's connection.
func (d *definition) vetComputed() error {
	computes := d.is("ALTER") && (d.has("ADD") || d.has("USING"))
	if d.Object != "TABLE" || !computes && !d.isTemporary() {
		return nil
	}
	for i := range d.text.All().To {
		namesTable, name := d.text.Is(i-1, "REFERENCES") || d.text.Is(i-1, "TABLE"), strings.ToLower(d.text.Name(i))
		why := d.catalog.Functions[name].Unsafe
		if why == "" && computes && (d.catalog.Functions[name].Pins || name == "set_config") {
			why = "it changes the session"
		}
		if why != "" && d.text.Is(i+1, "(") && !namesTable {
			return sqlerr.Refuse("Leave out the call, and give the rows their values with UPDATE.", "%s TABLE cannot call %s(): %s", d.Action, d.text.Name(i), why)
		}
	}
	return nil
}

// vetColumns refuses new columns whose values each shard would make up for itself. old is the
// table before ALTER TABLE, and next after it.
func (d *definition) vetColumns(old, next *schema.Table, hasRows func(*schema.Table) (bool, error)) error {
	for _, c := range next.Columns {
		kept := old.Column(c.Folded) != nil
		for _, change := range d.Columns {
			kept = change.NewName == c.Folded || kept && (change.Name != c.Folded || !change.Drop)
		}
		if kept || c.Sequence == nil && (!c.Varies || c.Default == "" || !next.Replicated()) {
			continue
		}
		if has, err := hasRows(next); !has || err != nil {
			return err
		}
		return sqlerr.Refuse("Add the column without that default, fill it with UPDATE, and then set the default.",
			"table %q has rows, to which each shard would give its own values of column %q", next.Label, c.Name)
	}
	return nil
}
