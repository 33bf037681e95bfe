package acceptance

import (
	"regexp"
	"strings"

	"github.com/shardway/shardway/internal/testdb"
)

// MariaDB's rows for some queries depend on its plan, which is a fault of its own. Such a query has
// no one answer to compare with, so it is counted apart. That takes proof: the plain database itself
// must give shardway's rows, with the same columns, under another plan.

const plainPlans = "SET optimizer_switch = 'derived_merge=off,derived_with_keys=off,semijoin=off,subquery_cache=off,exists_to_in=off," +
	"materialization=off,table_elimination=off,split_materialized=off,condition_pushdown_for_derived=off,condition_pushdown_for_subquery=off," +
	"condition_pushdown_from_having=off,orderby_uses_equalities=off,outer_join_with_cache=off', join_cache_level = 0"

var indexHintOrDatabase = regexp.MustCompile(`(?i) IGNORE INDEX \(PRIMARY\)|\{\{db\}\}\.`)

// givesBoth reports whether the plain database gives got too, without its optimizations or its indexes.
func (b *bench) givesBoth(s Step, want, got Outcome) bool {
	if b.rig.Dialect != "mysql" || want.Err != nil || got.Err != nil || want.Shape != got.Shape {
		return false
	}
	run := func(sql string) { b.oracle.run(Step{SQL: sql, Connection: s.Connection}) }
	defer run("USE " + b.rig.Oracle.Name + "; SET optimizer_switch = DEFAULT, join_cache_level = DEFAULT")
	for attempt, setting := range []string{plainPlans, "USE " + b.unindexed(), "SET optimizer_switch = DEFAULT, join_cache_level = DEFAULT"} {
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

// unindexed returns a database in which each table is a view that copies the plain database's.
func (b *bench) unindexed() string {
	if b.copies == "" {
		database := testdb.Create(b.t, "mysql", 0)
		c := Connect(b.t, database)
		for _, sql := range b.schema.Create() {
			if words := strings.Fields(sql); words[1] == "TABLE" {
				sql = "CREATE ALGORITHM = TEMPTABLE VIEW " + words[2] + " AS SELECT * FROM " + b.rig.Oracle.Name + "." + words[2]
			}
			c.Try(indexHintOrDatabase.ReplaceAllString(sql, ""))
		}
		c.Close()
		b.copies = database.Name
	}
	return b.copies
}
