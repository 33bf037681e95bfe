package advise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/partition"
)

// fewestToWarn is the rows that it takes to warn of a key.
const fewestToWarn = 10

// Warnings returns a line for each listed table whose key is constant, or nearly so. conns are to the
// databases that together hold the rows: the source, or the shards. placed is the shards' catalog.
func (r Reader) Warnings(conns []shard.Conn, file *config.Config, placed *schema.Catalog) (warnings []string, err error) {
	if err := r.ready(conns...); err != nil {
		return nil, err
	}
	catalog, err := r.Store.ReadCatalog(conns[0])
	if err != nil {
		return nil, err
	}
	naming := &layout.Layout{Schema: r.Store.DefaultSchema()}
	for _, listed := range file.Tables {
		t := catalog.Tables[naming.NameOf(listed.Name)]
		if t == nil || t.View || listed.Strategy == partition.Reference {
			continue
		}
		key := keyOf(t, listed, catalog.Tables[naming.NameOf(listed.Parent)], placed.Tables[t.Name])
		if len(key) == 0 || slices.ContainsFunc(t.RowKey(key).Unique, (*schema.Key).Identifies) {
			continue
		}
		s, err := r.sample(conns, t, key)
		if err != nil {
			return warnings, err
		}
		if by := s.spread(key); by.seen >= fewestToWarn && by.nearlyConstant() {
			warnings = append(warnings, fmt.Sprintf(`table %q is placed by %s, which is constant or nearly so: one value is in %.0f%% of its rows, `+
				`and puts them all on one shard. Choose another key; "shardway advise" proposes one`, listed.Name, listOf(key), by.share()))
		}
	}
	return warnings, nil
}

// keyOf returns the columns of t that place its rows, or will once the shards have the table.
func keyOf(t *schema.Table, listed config.Table, parent, placed *schema.Table) (key []*schema.Column) {
	names := listed.Key
	if placed != nil && placed.Placement != nil && placed.Placement.Key != nil {
		names = namesOf(placed.Placement.Key)
	}
	for _, fk := range t.ForeignKeys {
		if names == nil && listed.Strategy == partition.KeyAffinity && fk.Parent == parent {
			names = namesOf(fk.Columns)
		}
	}
	for _, name := range names {
		c := cmp.Or(t.Column(name), t.Column(strings.ToLower(name)))
		if c == nil || !placeable(c) {
			return nil
		}
		key = append(key, c)
	}
	return key
}
