package move_test

import "testing"

func TestMaterializedViewsAreNotStaleAfterASwitch(t *testing.T) {
	r := newRig(t, "postgres", "tables:\n  kind: {strategy: hash}\n", "a", "b")
	r.migrate(func() {
		r.both("CREATE TABLE kind (id int PRIMARY KEY)", "CREATE TABLE rate (id int PRIMARY KEY)", "CREATE MATERIALIZED VIEW rates AS TABLE rate")
	})
	for _, step := range []struct{ id, command string }{{"1", "cutover --back"}, {"2", "cutover"}} {
		r.both("INSERT INTO rate VALUES ("+step.id+")", "REFRESH MATERIALIZED VIEW rates")
		r.expect(0, step.command)
		r.same(r.front, "SELECT * FROM rates")
	}
}
