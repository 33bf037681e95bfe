package cluster

import (
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
)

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
