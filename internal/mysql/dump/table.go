package dump

import (
	"errors"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/blueprint"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// definition is what SHOW CREATE TABLE gave.
type definition struct {
	*query.Text
	name  string
	items []query.Span // the columns, keys and constraints
}

// addTable adds a table and its parts. It is created without the keys that shardway may refuse, so
// that each can be named by itself.
func (r *describer) addTable(name string) error {
	d, err := r.readTable(name)
	if err != nil {
		return err
	}
	table := &blueprint.Object{Kind: blueprint.Table, Name: name, Table: r.name(name), Stage: blueprint.BeforeRows}
	r.add(table)
	var inline []string
	place, added := " FIRST", r.target.PartitionColumns[table.Table]
	for _, item := range d.items {
		part, separate := r.part(d, item, place)
		if d.Kind(item.From) == query.QuotedToken {
			if place = " AFTER " + string(d.Bytes(query.Span{From: item.From, To: item.From + 1})); strings.EqualFold(part.Short, added) {
				added = ""
			}
		}
		if part != nil {
			r.add(part)
		}
		if !separate {
			inline = append(inline, string(d.Bytes(item)))
		}
	}
	if added != "" {
		inline = append(inline, r.syntax.QuoteName(added)+" smallint")
	}
	table.Create = []string{lenientMode, "CREATE TABLE " + r.syntax.QuoteName(name) + " (\n  " + strings.Join(inline, ",\n  ") + "\n" + d.options()}
	return nil
}

func (r *describer) readTable(name string) (*definition, error) {
	// A binary default is no text in any character set.
	results, err := shard.QueryGroup(r.conn, wire.Codec{}, "SET character_set_results = binary", "SHOW CREATE TABLE "+r.syntax.QuoteName(name))
	if err := errors.Join(err, shard.Exec(r.conn, "SET character_set_results = utf8mb4")); err != nil {
		return nil, err
	}
	text, err := query.Lex(r.unqualified(results[1][0].Text(1), r.syntax), r.syntax)
	if err != nil {
		return nil, err
	}
	d := &definition{Text: text, name: name}
	for i, from, depth := int32(0), int32(0), 0; i < text.All().To; i++ {
		switch {
		case text.Is(i, "("):
			if depth++; depth == 1 {
				from = i + 1
			}
		case text.Is(i, ",") && depth == 1:
			d.items, from = append(d.items, query.Span{From: from, To: i}), i+1
		case text.Is(i, ")"):
			if depth--; depth == 0 {
				d.items = append(d.items, query.Span{From: from, To: i})
				return d, nil
			}
		}
	}
	return nil, errors.New("it has no list of columns")
}

// options returns the text from the bracket that ends the items on, less the table's counter.
func (d *definition) options() string {
	rest := query.Span{From: d.items[len(d.items)-1].To, To: d.All().To}
	if at := d.find(rest, "AUTO_INCREMENT"); at >= 0 {
		return string(d.Bytes(query.Span{From: rest.From, To: at})) + " " + string(d.Bytes(query.Span{From: at + 3, To: rest.To}))
	}
	return string(d.Bytes(rest))
}

func (d *definition) find(span query.Span, word string) int32 {
	for i := span.From; i < span.To; i++ {
		if d.Is(i, word) {
			return i
		}
	}
	return -1
}

// ownName returns the name that a token holds, in its own case.
func (d *definition) ownName(token int32) string {
	quoted := d.Bytes(query.Span{From: token, To: token + 1})
	return strings.ReplaceAll(string(quoted[1:len(quoted)-1]), "``", "`")
}

// leadsWithCounter reports whether a key's first column is AUTO_INCREMENT, which needs a key from the start.
func (d *definition) leadsWithCounter(key query.Span) bool {
	first := d.Name(d.find(key, "(") + 1)
	return slices.ContainsFunc(d.items, func(item query.Span) bool { return d.Name(item.From) == first && d.find(item, "AUTO_INCREMENT") >= 0 })
}

// part returns the object that an item is, if it is one, and whether it is left out of CREATE TABLE.
// place is where a column goes.
func (r *describer) part(d *definition, item query.Span, place string) (o *blueprint.Object, separate bool) {
	alter, sql, at := "ALTER TABLE "+r.syntax.QuoteName(d.name), string(d.Bytes(item)), item.From
	named := func(kind blueprint.Kind, token int32, drop string) *blueprint.Object {
		name := d.ownName(token)
		return &blueprint.Object{
			Kind: kind, Name: name + " on " + d.name, Table: r.name(d.name), Short: name, Stage: blueprint.BeforeRows,
			Create: []string{lenientMode, alter + " ADD " + sql}, Drop: []string{alter + " DROP " + drop + " " + r.syntax.QuoteName(name)},
		}
	}
	switch {
	case d.Kind(at) == query.QuotedToken:
		o = named(blueprint.Column, at, "COLUMN")
		o.Name, o.Exact, o.Change = d.name+"."+o.Short, true, []string{lenientMode, alter + " MODIFY " + sql}
		o.Create[1] += place
	case d.Is(at, "PRIMARY"):
		o = &blueprint.Object{
			Kind: blueprint.PrimaryKey, Name: "of " + d.name, Table: r.name(d.name), Stage: blueprint.BeforeRows,
			Create: []string{lenientMode, alter + " ADD " + sql}, Change: []string{lenientMode, alter + " DROP PRIMARY KEY, ADD " + sql},
		}
	case d.Is(at, "UNIQUE"):
		return named("unique key", at+2, "KEY"), !d.leadsWithCounter(item)
	case d.Is(at, "KEY"):
		o = named(blueprint.Index, at+1, "KEY")
	case d.Is(at+1, "KEY"):
		o = named(blueprint.Index, at+2, "KEY")
	case d.Is(at, "CONSTRAINT") && d.Is(at+2, "FOREIGN"):
		o = named(blueprint.ForeignKey, at+1, "FOREIGN KEY")
		if d.Is(d.find(item, "REFERENCES")+2, ".") {
			o.Create, o.Why = nil, "its parent is in another database"
		}
		return o, true
	case d.Is(at, "CONSTRAINT"):
		o = named("constraint", at+1, "CONSTRAINT")
	}
	return o, false
}
