package generate

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// Script is rows for a schema's tables, and episodes that run on them in turn.
type Script struct {
	Schema   *Schema
	Episodes []Episode

	rows []row
}

type row struct {
	table string
	cells map[string]string // literals, by field
}

// Script returns one of the schema's scripts.
func (s *Schema) Script(number, episodes int) Script {
	random := rand.New(rand.NewPCG(s.seed, uint64(number)+1))
	script, g := Script{Schema: s}, s.generator(random, nil)
	for _, t := range s.tables {
		for _, id := range random.Perm(idPool)[:[]int{0, 1, 4, 9, 12, idPool}[g.weighted(1, 1, 2, 8, 12, 8)]] {
			script.rows = append(script.rows, g.row(t, id, script.rows))
		}
	}
	for range episodes {
		script.Episodes = append(script.Episodes, s.generator(random, nil).episode())
	}
	return script
}

// row returns a row that keeps t's constraints beside the earlier rows.
func (g *generator) row(t *table, id int, earlier []row) row {
	r := row{t.name, map[string]string{}}
	for _, f := range t.fields {
		values := f.values
		switch {
		case f.name == "id" || f.name == "code" && f.unique():
			values = values[id : id+1]
		case f.refers != nil && (t.foreignKey != "" || !g.oneIn(4)):
			values = nil
			for _, parent := range filter(earlier, func(r row) bool { return r.table == t.parent.name }) {
				values = append(values, parent.cells[f.refers.name])
			}
		}
		if r.cells[f.name] = "NULL"; len(values) > 0 && (f.notNull || !g.oneIn(7)) {
			r.cells[f.name] = pick(g.dice, values...)
		}
	}
	return r
}

// Load returns the statements that fill the empty tables.
func (s Script) Load() (statements []string) {
	for _, t := range s.Schema.tables {
		var rows []string
		for _, r := range filter(s.rows, func(r row) bool { return r.table == t.name }) {
			var cells []string
			for _, f := range t.fields {
				cells = append(cells, r.cells[f.name])
			}
			rows = append(rows, "("+strings.Join(cells, ", ")+")")
		}
		if len(rows) > 0 {
			statements = append(statements, clause("INSERT INTO "+t.name+" ("+names(t.fields)+") VALUES ", rows, ", "))
		}
	}
	return statements
}

// text returns the SQL of all episodes.
func (s Script) text() string {
	var text strings.Builder
	for _, e := range s.Episodes {
		for _, statement := range e.Statements {
			text.WriteString(statement.SQL + ";")
		}
	}
	return text.String()
}

// Writes reports whether the episode can change rows.
func (e Episode) Writes() bool {
	return slices.ContainsFunc(e.Statements, func(s Statement) bool { return s.Role == Write })
}
