// Package generate makes random schemas, placements, rows and statements for both dialects, and
// shrinks them. It does no I/O, and a seed always gives the same SQL.
//
// Every statement has one right answer: a LIMIT comes with a total order, no value stands for a
// group of equal ones that are spelled differently, and no expression can fail for some rows only.
package generate

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Role is what a statement is for.
type Role int

// The roles.
const (
	Read    Role = iota
	Write        // may change rows
	Control      // starts or ends a transaction, a savepoint or a setting
	Verify       // reads what a write has left
)

// Statement is one execution of one statement.
type Statement struct {
	SQL      string
	Role     Role
	Prepared bool
	Args     []any // nil, strings and json.Number
}

// generator makes the statements of one episode.
type generator struct {
	*dice
	schema *Schema
	mysql  bool

	// The rest is about the current statement.
	role      Role
	prepared  bool
	args      []any
	room      int // for how many more tables
	ctes      []relation
	barred    []*table
	unaliased []*table
}

func (s *Schema) generator(random *rand.Rand, replay *choices) *generator {
	d := &dice{random: random, record: &choices{}}
	if replay != nil {
		d.replay = *replay
	}
	return &generator{dice: d, schema: s, mysql: s.mysql}
}

func (g *generator) integer() *kind { return g.schema.kinds[integerKind] }
func (g *generator) boolean() *kind { return g.schema.kinds[booleanKind] }

// either returns the dialect's own of two texts.
func (g *generator) either(postgres, mysql string) string {
	if g.mysql {
		return mysql
	}
	return postgres
}

// constant returns a literal, or a mark that becomes a parameter. Its place must imply its type.
func (g *generator) constant(literal string) string {
	var arg any
	_, err := strconv.Atoi(literal)
	switch inline := g.oneIn(5); {
	case inline || !g.prepared:
		return literal
	case err == nil:
		arg = json.Number(literal)
	case literal[0] == '\'':
		arg = strings.ReplaceAll(literal[1:len(literal)-1], "''", "'")
	case literal != "NULL":
		return literal
	}
	g.args = append(g.args, arg)
	return fmt.Sprintf("\x00%d\x00", len(g.args)-1)
}

// typedConstant is constant for a place that implies no type.
func (g *generator) typedConstant(k *kind) string {
	sql := g.constant(pick(g.dice, k.values...))
	if sql[0] == 0 {
		return apply(k.cast, sql)
	}
	return sql
}

var mark = regexp.MustCompile("\x00[0-9]+\x00")

var spellable = regexp.MustCompile(`'[^']*'|"[^"]*"|\b[A-Z]{2,}\b|\bt[0-9]+\.[a-z]\w*`)

// respell may write a statement as people do, in lower case, or as ORMs do, with a comment and quotes.
func (g *generator) respell(sql string) string {
	style, quote := g.weighted(6, 1, 1), g.either(`"`, "`")
	sql = spellable.ReplaceAllStringFunc(sql, func(token string) string {
		switch {
		case style == 1 && token[0] >= 'A':
			return strings.ToLower(token)
		case style == 2 && token[0] == 't':
			return quote + strings.Replace(token, ".", quote+"."+quote, 1) + quote
		}
		return token
	})
	if style == 2 {
		return sql + " /* action='list' */"
	}
	return sql
}

// statement builds a statement, which is prepared one time in three.
func (g *generator) statement(role Role, build func() string) Statement {
	return part(g.dice, "statement", func() Statement {
		g.prepared, g.args, g.ctes, g.barred, g.unaliased = g.oneIn(3), nil, nil, nil, nil
		g.role, g.room = role, pick(g.dice, 6, 1, 2, 2, 3, 3, 4)
		s := Statement{Role: role, Prepared: g.prepared}
		var marks []string
		s.SQL = mark.ReplaceAllStringFunc(g.respell(g.schema.spell(build())), func(m string) string {
			if g.mysql || !slices.Contains(marks, m) {
				n, _ := strconv.Atoi(m[1 : len(m)-1])
				marks, s.Args = append(marks, m), append(s.Args, g.args[n])
			}
			return g.either(fmt.Sprint("$", slices.Index(marks, m)+1), "?")
		})
		return s
	})
}
