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
