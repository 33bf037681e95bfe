package generate

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// idPool is how many ids there are to choose from: few, so that keys collide.
const idPool = 14

// Schema is tables, their placement and views.
type Schema struct {
	Shards int

	seed   uint64
	mysql  bool
	mysql8 bool
	kinds  []*kind // the dialect's
	tables []*table
	views  []relation
	bodies []string // of the views
}

// table has the fields id, up (which refers to the parent), code and n, and some of random kinds.
type table struct {
	name       string
	strategy   string // empty if it is not listed
	key        []string
	parent     *table
	fields     []*field
	hasPart    bool
	unique     string // the fields of its unique key, if any
	foreignKey string
}

type field struct {
	table    *table
	name     string
	kind     *kind
	sqlType  string
	values   []string
	notNull  bool
	fallback string // its default, if it has one
	refers   *field
	locates  bool // a condition on it can narrow the shards
}

// isLarge matches the types that take no constant default on MySQL 8.
var isLarge = regexp.MustCompile(`^(text|blob|json)`)

// MySQL8 is the dialect "mysql" without what only MariaDB has.
const MySQL8 = "mysql8"

// NewSchema returns the schema of a seed, for "postgres", "mysql" or MySQL8.
func NewSchema(dialect string, seed uint64) *Schema {
	s := &Schema{seed: seed, mysql: dialect != "postgres", mysql8: dialect == MySQL8, kinds: postgresKinds}
	if s.mysql {
		s.kinds = filter(mysqlKinds, func(k *kind) bool { return !s.mysql8 || k.name != "token" })
	}
	g := s.generator(rand.New(rand.NewPCG(seed, 0)), nil)
	s.Shards = 2 + int(seed%3)
	kinds := several(g.dice, "kind", 8, 8, func() *kind { return pick(g.dice, s.kinds...) })
	code := pick(g.dice, filter(s.kinds, func(k *kind) bool { return k.family == "text" })...)
	for i := range 5 + g.below(2) {
		s.tables = append(s.tables, g.newTable(i, code, kinds))
	}
	g.serial = 100 // the views' names must differ from a statement's own
	for i := range 3 {
		g.room = 3
		view := g.query(request{named: true})
		view.sql = s.spell(view.sql)
		s.bodies, view.sql = append(s.bodies, view.sql), fmt.Sprint("view", i)
		s.views = append(s.views, view)
	}
	return s
}

// spell gives a type the name that the server knows.
func (s *Schema) spell(sql string) string {
	if s.mysql8 {
		return strings.ReplaceAll(sql, " AS integer)", " AS signed)")
	}
	return sql
}

func (g *generator) newTable(i int, code *kind, kinds []*kind) *table {
	t := &table{name: []string{"ant", "bee", "cat", "dog", "eel", "fox"}[i], unique: pick(g.dice, "", "", "code", "code, n")}
	var ids, codes []string
	for n := range idPool {
		ids, codes = append(ids, fmt.Sprint(n+1)), append(codes, fmt.Sprintf("'%c%d'", "ccC"[n%3], n))
	}
	t.fields = []*field{
		{name: "id", kind: g.integer(), sqlType: pick(g.dice, "int", "bigint"), values: ids, notNull: true},
		{name: "up", kind: g.integer(), sqlType: pick(g.dice, "int", "bigint"), values: ids},
		{name: "code", kind: code, sqlType: code.types[when(!g.mysql, 1)], values: append(codes, "'C1'", "'c3 '")},
		{name: "n", kind: g.integer(), sqlType: pick(g.dice, g.integer().types...), values: integers[:4]},
	}
	for range 2 + g.below(4) {
		if k := pick(g.dice, kinds...); t.field(k.name) == nil {
			t.fields = append(t.fields, &field{name: k.name, kind: k, sqlType: pick(g.dice, k.types...), values: k.values, notNull: g.oneIn(5) && k.name != "sent"})
		}
	}
	if i > 0 {
		t.parent = g.schema.tables[pick(g.dice, i-1, i-1, g.below(i))]
		g.link(t)
	}
	g.place(t)
	g.constrain(t)
	for _, f := range t.fields {
		f.table, f.locates = t, slices.Contains(t.key, f.name) || slices.Contains([]string{"id", "up", "code"}, f.name)
		if g.oneIn(3) && !f.constrained() && (!g.schema.mysql8 || !isLarge.MatchString(f.sqlType)) {
			f.fallback = f.values[1]
		}
	}
	return t
}

// link has up refer to the parent's id, or to its code.
func (g *generator) link(t *table) {
	up := t.field("up")
	if up.refers = t.parent.field("id"); t.parent.unique == "code" && g.oneIn(2) {
		up.refers = t.parent.field("code")
		up.name = "up_code"
	}
	up.kind, up.sqlType, up.values = up.refers.kind, up.refers.sqlType, up.refers.values
}

func (t *table) sharded() bool { return t != nil && t.strategy != "" && t.strategy != "reference" }

func (t *table) up() *field { return t.fields[1] }

func (g *generator) place(t *table) {
	keys := filter(t.fields, func(f *field) bool { return !f.kind.noKey })
	canFollow := t.parent.sharded() && t.up().refers.name == "id"
	switch g.weighted(2, 2, 4, 1, when(t.parent.sharded(), 8), when(canFollow, 2), when(t.parent != nil, 2), when(t.parent != nil, 2)) {
	case 0:
		t.strategy = "round_robin"
	case 1:
		t.strategy = "hash"
	case 2:
		t.strategy, t.key = "hash", []string{pick(g.dice, keys...).name}
	case 3:
		t.strategy, t.key = "hash", []string{"code", "n"}
	case 4:
		t.strategy, t.key = "key_affinity", []string{t.up().name}
	case 5:
		t.strategy, t.key = "parent_child", pick(g.dice, nil, []string{"up"})
	case 6:
		t.strategy = "reference"
	}
	t.hasPart = t.sharded() && g.oneIn(4)
}

// constrain may add a foreign key, within a partition or across shards. Without one, children can
// arrive before their parents and outlive them.
func (g *generator) constrain(t *table) {
	if t.parent == nil {
		return
	}
	from, to := t.up().name, t.up().refers.name
	actions := []string{" ON DELETE CASCADE ON UPDATE CASCADE", " ON DELETE CASCADE", "", " ON DELETE SET NULL ON UPDATE CASCADE"}
	switch {
	case to == "code":
	case !g.oneIn(3):
		return
	case t.parent.hasPart && t.hasPart && t.strategy == "key_affinity":
		from, to, actions = "part, up", "part, id", actions[:3]
	case t.parent.hasPart:
		return
	}
	t.foreignKey = fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)%s", from, t.parent.name, to, pick(g.dice, actions...))
}

func (t *table) field(name string) *field {
	if at := slices.IndexFunc(t.fields, func(f *field) bool { return f.name == name }); at >= 0 {
		return t.fields[at]
	}
	return nil
}

// places reports whether the field alone decides the partition of its row.
func (f *field) places() bool {
	return slices.Equal(f.table.key, []string{f.name}) || f.table.key == nil && f.name == "id"
}

// follows reports whether users would join the fields.
func (f *field) follows(other *field) bool {
	return f != nil && other != nil && (f.refers == other || f.places() && other.places() && f.table.strategy == other.table.strategy)
}

// unique reports whether the field is part of a unique key.
func (f *field) unique() bool {
	return f.name == "id" || slices.Contains(strings.Split(f.table.unique, ", "), f.name)
}

// constrained reports whether some of the kind's values would be errors in the field.
func (f *field) constrained() bool { return f.unique() || f.refers != nil && f.table.foreignKey != "" }

func (t *table) relation() relation {
	r := relation{sql: t.name, key: []string{"id"}, hasPart: t.hasPart}
	for _, f := range t.fields {
		r.columns = append(r.columns, column{name: f.name, kind: f.kind, origin: f, direct: true})
	}
	return r
}

func names(fields []*field) string {
	var names []string
	for _, f := range fields {
		names = append(names, f.name)
	}
	return strings.Join(names, ", ")
}

func (t *table) primaryKey() string {
	if t.hasPart {
		return "part, id"
	}
	return "id"
}

// create returns the same DDL for both sides. On the plain database, part is 0 in every row.
func (t *table) create() string {
	var parts []string
	if t.hasPart {
		parts = append(parts, "part smallint NOT NULL DEFAULT 0")
	}
	for _, f := range t.fields {
		if parts = append(parts, f.name+" "+f.sqlType); f.notNull {
			parts[len(parts)-1] += " NOT NULL"
		}
		if f.fallback != "" {
			parts[len(parts)-1] += " DEFAULT " + f.fallback
		}
	}
	if parts = append(parts, "PRIMARY KEY ("+t.primaryKey()+")"); t.unique != "" {
		parts = append(parts, "UNIQUE ("+t.unique+")")
	}
	return clause("CREATE TABLE "+t.name+" (", append(parts, t.foreignKey), ", ") + ")"
}

// Placements returns the entries of the configuration's "tables", in YAML.
func (s *Schema) Placements() (entries []string) {
	for _, t := range filter(s.tables, func(t *table) bool { return t.strategy != "" }) {
		entry := t.name + ": {strategy: " + t.strategy
		if t.strategy == "key_affinity" || t.strategy == "parent_child" {
			entry += ", parent: " + t.parent.name
		}
		if t.key != nil {
			entry += ", key: [" + strings.Join(t.key, ", ") + "]"
		}
		if t.hasPart {
			entry += ", partition_column: part"
		}
		entries = append(entries, entry+"}")
	}
	return entries
}

// Create returns the statements that create the schema in an empty database.
func (s *Schema) Create() (statements []string) {
	for _, t := range s.tables {
		for _, f := range t.fields {
			if sql := postgresTypes[f.kind.name]; sql != "" && !s.mysql && !slices.Contains(statements, sql) {
				statements = append(statements, sql)
			}
		}
		statements = append(statements, t.create())
	}
	for i, view := range s.views {
		statements = append(statements, "CREATE VIEW "+view.sql+" AS "+s.bodies[i])
	}
	return statements
}

// Contents returns a query for all rows of each table.
func (s *Schema) Contents() (queries []string) {
	for _, t := range s.tables {
		queries = append(queries, t.contents())
	}
	return queries
}

func (t *table) contents() string { return "SELECT " + names(t.fields) + " FROM " + t.name }

// Clear returns the statements that empty the tables.
func (s *Schema) Clear() (statements []string) {
	for _, t := range slices.Backward(s.tables) {
		statements = append(statements, "DELETE FROM "+t.name)
	}
	return statements
}
