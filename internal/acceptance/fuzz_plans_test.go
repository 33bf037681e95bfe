package acceptance

import (
	"regexp"
	"strings"

	"github.com/shardway/shardway/internal/testdb"
)

// MariaDB's rows, types and warnings for some queries depend on its plan, which is a fault of its
// own. Such a query has no one answer to compare with, so it is counted apart. That takes proof: the
// plain database itself must give shardway's answer under another plan.

const plainPlans = "SET optimizer_switch = 'derived_merge=off,derived_with_keys=off,semijoin=off,subquery_cache=off,exists_to_in=off," +
	"materialization=off,table_elimination=off,split_materialized=off,condition_pushdown_for_derived=off,condition_pushdown_for_subquery=off," +
	"condition_pushdown_from_having=off,orderby_uses_equalities=off,outer_join_with_cache=off', join_cache_level = 0"

var indexHintOrDatabase = regexp.MustCompile(`(?i) IGNORE INDEX \(PRIMARY\)|\{\{db\}\}\.`)

const usualPlans = "SET optimizer_switch = DEFAULT, join_cache_level = DEFAULT"

var lastLimit = regexp.MustCompile(`(?i) (LIMIT|OFFSET|FETCH) [^()]*$| FOR UPDATE[^()]*$| LOCK IN SHARE MODE[^()]*$|$`)

// dependsOnPlan reports whether a difference is one that the plain database makes between its own plans.
func (b *bench) dependsOnPlan(s Step, want, got Outcome) bool {
	if b.rig.Dialect != "mysql" || want.Err != nil || got.Err != nil {
		return false
	}
	if want.Shape != got.Shape {
		if want.Shape = got.Shape; !b.givesShape(s, got) {
			return false
		}
	}
	return differ(s, want, got) == nil || b.givesBoth(s, got) || b.agreeWithoutPlans(s, want)
}

// givesShape reports whether the plain database gives got's types for no rows, with or without its optimizations.
func (b *bench) givesShape(s Step, got Outcome) bool {
	if s = withoutRows(s); b.oracle.run(s).Shape == got.Shape {
		return true
	}
	b.oracle.run(Step{SQL: plainPlans, Connection: s.Connection})
	defer b.oracle.run(Step{SQL: usualPlans, Connection: s.Connection})
	s.SQL += " "
	return b.oracle.run(s).Shape == got.Shape
}

// withoutRows returns a query with LIMIT 0, which spares the server its temporary tables.
func withoutRows(s Step) Step {
	tail := lastLimit.FindString(s.SQL)
	s.SQL, s.Args = strings.TrimSuffix(s.SQL, tail)+" LIMIT 0", s.Args[:len(s.Args)-strings.Count(tail, "?")]
	return s
}

// givesBoth reports whether the plain database gives got too, without its optimizations or its indexes.
func (b *bench) givesBoth(s Step, got Outcome) bool {
	run := func(sql string) { b.oracle.run(Step{SQL: sql, Connection: s.Connection}) }
	defer run("USE " + b.rig.Oracle.Name + "; " + usualPlans)
	for attempt, setting := range []string{plainPlans, "USE " + b.unindexed(), usualPlans} {
		run(setting)
		again := s
		again.SQL = indexHintOrDatabase.ReplaceAllString(s.SQL, "") + strings.Repeat(" ", 1+attempt) // which is prepared anew
		other := b.oracle.run(again)
		if other.Shape = got.Shape; other.Err == nil && differ(s, other, got) == nil {
			return true
		}
	}
	return false
}

// agreeWithoutPlans reports whether the plain database's own answer changes without its
// optimizations, to what shardway's then is.
func (b *bench) agreeWithoutPlans(s Step, usual Outcome) bool {
	b.both(Step{SQL: plainPlans, Connection: s.Connection})
	defer b.both(Step{SQL: usualPlans, Connection: s.Connection})
	s.SQL += "    "
	want, got := b.both(s)
	want.Shape, got.Shape = usual.Shape, usual.Shape
	return want.Err == nil && differ(s, usual, want) != nil && differ(s, want, got) == nil
}

// unindexed returns a database in which each table is a view that copies the plain database's.
func (b *bench) unindexed() string {
	if b.copies == "" {
		database := testdb.Create(b.t, "mysql", 0)
		c := Connect(b.t, database)
		for _, sql := range b.schema.Create() {
			if words := strings.Fields(sql); words[1] == "TABLE" {
				sql = "CREATE ALGORITHM = TEMPTABLE VIEW " + words[2] + " AS SELECT * FROM " + b.rig.Oracle.Name + "." + words[2]
			} else {
				sql = strings.Replace(sql, "CREATE VIEW", "CREATE ALGORITHM = TEMPTABLE VIEW", 1)
			}
			c.Try(indexHintOrDatabase.ReplaceAllString(sql, ""))
		}
		c.Close()
		b.copies = database.Name
	}
	return b.copies
}
