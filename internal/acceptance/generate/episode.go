package generate

import "slices"

// Episode is statements that begin and end outside a transaction.
type Episode struct {
	Statements []Statement
	// SecondProxy says that they go through another proxy than the first.
	SecondProxy bool

	choices *choices
}

func (g *generator) episode() Episode {
	var e Episode
	e.SecondProxy = g.oneIn(6)
	switch g.weighted(70, 10, 14, 3, when(!g.mysql, 2), 2) {
	case 0:
		e.Statements = g.read()
	case 1:
		e.Statements = g.change()
	case 2:
		e.Statements = g.transaction()
	case 3:
		reads := slices.Concat(several(g.dice, "step", 1, 3, g.read)...)
		e.Statements = between(pick(g.dice, "START TRANSACTION READ ONLY", g.either("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
			"START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")), reads, "COMMIT")
	case 4:
		e.Statements = between("BEGIN", g.cursor(), "COMMIT")
	case 5:
		zone := g.either("SET timezone = ", "SET time_zone = ")
		e.Statements = between(zone+g.either("'America/New_York'", "'+05:30'"), slices.Concat(g.change(), g.read()), zone+"DEFAULT")
	}
	e.choices = g.record
	return e
}

func between(start string, statements []Statement, end string) []Statement {
	return slices.Concat([]Statement{{SQL: start, Role: Control}}, statements, []Statement{{SQL: end, Role: Control}})
}

func (g *generator) read() []Statement {
	return []Statement{g.statement(Read, func() string { return g.query(request{top: true}).sql })}
}

func (g *generator) lockingRead() []Statement {
	return []Statement{g.statement(Read, func() string {
		return g.query(request{top: true, locking: true}).sql +
			pick(g.dice, " FOR UPDATE", " FOR UPDATE SKIP LOCKED", " FOR UPDATE NOWAIT", g.either(" FOR SHARE", " LOCK IN SHARE MODE"))
	})}
}

// change returns a write, and a look at its table.
func (g *generator) change() []Statement {
	t := g.table(nil)
	return []Statement{g.statement(Write, func() string { return g.write(t) }), {SQL: t.contents(), Role: Verify}}
}

func (g *generator) transaction() []Statement {
	steps := several(g.dice, "step", 1, 5, func() []Statement {
		switch g.weighted(8, 10, 3, 1) {
		case 0:
			return g.read()
		case 1:
			return g.change()
		case 2:
			return g.lockingRead()
		}
		return between("SAVEPOINT s", g.change(), "ROLLBACK TO SAVEPOINT s")
	})
	start := pick(g.dice, "BEGIN", "BEGIN", g.either("BEGIN ISOLATION LEVEL REPEATABLE READ", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN"))
	return between(start, slices.Concat(steps...), pick(g.dice, "ROLLBACK", "COMMIT"))
}

// cursor returns a cursor's life, with a write that it must not see.
func (g *generator) cursor() []Statement {
	statements := []Statement{g.statement(Read, func() string { return "DECLARE c CURSOR FOR " + g.query(request{top: true, ordered: true}).sql })}
	statements = append(statements, maybe(g.dice, "change", 30, g.change)...)
	return append(statements, several(g.dice, "fetch", 1, 3, func() Statement {
		return Statement{SQL: pick(g.dice, "FETCH ALL", "FETCH NEXT", "FETCH 2", "MOVE 1") + " FROM c", Role: Verify}
	})...)
}

// HasSecondProxy reports whether the schema's scripts get two proxies. Few do, since two keep
// polling each other, which in a slow run takes more time than the statements.
func (s *Schema) HasSecondProxy() bool { return s.seed%8 == 2 }
