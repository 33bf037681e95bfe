package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/load/delimited"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// findTable returns the table of a label, if it can be loaded.
func findTable(catalog *schema.Catalog, label string) (*schema.Table, error) {
	remedy := "name it as the catalog spells it"
	for name, t := range catalog.Tables {
		switch {
		case t.Label != label && name.Schema+"."+name.Name != label:
			if strings.EqualFold(t.Label, label) {
				remedy = fmt.Sprintf("the catalog spells it %q", t.Label)
			}
		case t.Absent:
			return nil, fmt.Errorf("table %q does not exist yet: create it through shardway", label)
		case t.View:
			return nil, fmt.Errorf("%q is a view: load the table under it", label)
		case t.NonTransactional:
			return nil, fmt.Errorf("table %q is not transactional, so a load could be left half done: give it a transactional engine", label)
		case t.Placement != nil && t.Placement.Unresolved != "":
			return nil, sqlerr.Refuse("", "%s", t.Placement.Unresolved)
		default:
			return t, nil
		}
	}
	return nil, fmt.Errorf("there is no table %q: %s", label, remedy)
}

var looseName = strings.NewReplacer(" \n", "_", " ", "_", "-", "_", "\r\n", "_", "\n", "_")

// columnNamed returns the column that a name in the header stands for: the one of that very name,
// or else the only one that differs in case, or in spaces or line breaks for underscores.
func columnNamed(t *schema.Table, name string) *schema.Column {
	var similar []*schema.Column
	for _, c := range t.Columns {
		if c.Name == name {
			return c
		}
		if strings.EqualFold(looseName.Replace(c.Name), looseName.Replace(name)) {
			similar = append(similar, c)
		}
	}
	if len(similar) != 1 {
		return nil
	}
	return similar[0]
}

func (o *Options) ignores(name string) bool {
	return slices.ContainsFunc(o.Ignore, func(ignored string) bool { return strings.EqualFold(strings.TrimSpace(ignored), name) })
}

// mapFields returns the column of each field of the header, or nil for one that is not loaded.
func (o *Options) mapFields(t *schema.Table, header delimited.Header) ([]*schema.Column, error) {
	if !slices.ContainsFunc(header.Names, func(name string) bool { return columnNamed(t, name) != nil }) {
		hint := ""
		if strings.Contains(string(header.Raw), "\x00") {
			hint = ", or give the input's --encoding, which may be utf-16le"
		}
		return nil, fmt.Errorf("no line at the top of the input names columns of table %q: add a header with some of %s, "+
			"separated by commas, semicolons or tabs%s", t.Label, Names(t.Columns), hint)
	}
	columns := make([]*schema.Column, len(header.Names))
	for i, name := range header.Names {
		if name == "" || o.ignores(name) {
			continue
		}
		c, problem := columnNamed(t, name), ""
		switch {
		case c == nil:
			problem = fmt.Sprintf("table %q has no column %s; it has %s. Correct the header, or", t.Label, quote([]byte(name)), Names(t.Columns))
		case slices.Contains(columns, c):
			return nil, fmt.Errorf("line %d: the header names column %q twice: rename or remove one", header.Line, c.Name)
		case c.Generated:
			problem = fmt.Sprintf("column %q is computed by the database. Remove it, or", c.Name)
		case c == t.Identity && o.Identity == rewrite.SystemIdentity:
			problem = fmt.Sprintf("the input has the identity column %q, which shardway generates. Use --identity user to keep these ids, or", c.Name)
		}
		if problem != "" {
			return nil, fmt.Errorf("line %d: %s leave it out with --ignore-column %s", header.Line, problem, quote([]byte(name)))
		}
		columns[i] = c
	}
	return columns, nil
}

// checkComplete says which columns the operation needs and the input lacks.
func (o *Options) checkComplete(t *schema.Table, given []*schema.Column, key schema.RowKey) error {
	lacks := func(c *schema.Column) bool { return !slices.Contains(given, c) }
	if slices.ContainsFunc(key.Columns, lacks) {
		return fmt.Errorf("--op %s finds the rows of table %q by %s, but the input lacks %s: add that",
			o.Op, t.Label, Names(key.Columns), Names(filter(key.Columns, lacks)))
	}
	if o.Op != Update && o.Identity == rewrite.UserIdentity && t.Identity != nil && lacks(t.Identity) {
		return fmt.Errorf("the input lacks the identity column %q: add it, or use --identity system to have it generated", t.Identity.Name)
	}
	needed := filter(t.Columns, func(c *schema.Column) bool {
		return lacks(c) && !c.Nullable && c.Default == "" && c.Sequence == nil && !c.Generated && !t.IsPartitionColumn(c)
	})
	// A trigger may fill them.
	if o.Op == Insert && len(needed) > 0 && !t.Triggers {
		return fmt.Errorf("the input lacks %s, which table %q needs a value for: add that, or give it a default", Names(needed), t.Label)
	}
	if len(given) == 0 {
		return fmt.Errorf("all columns of the input are ignored: load at least one of %s", Names(t.Columns))
	}
	return nil
}

func filter(columns []*schema.Column, keep func(*schema.Column) bool) []*schema.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *schema.Column) bool { return !keep(c) })
}

// Names returns a list of columns for a message.
func Names(columns []*schema.Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return strings.Join(names, ", ")
}

// quote returns the start of a value, for a message.
func quote(text []byte) string {
	const longest = 60
	if len(text) > longest {
		return fmt.Sprintf("%.*q...", longest/2, text)
	}
	return fmt.Sprintf("%q", text)
}
