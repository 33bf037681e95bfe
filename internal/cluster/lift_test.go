package cluster_test

import (
	"fmt"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

func TestAKeyThatIsCutShortIsStillKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, testdb.Dialects[1], 2, shop)
	survivor := r.open()
	s := survivor.session()
	s.run("CREATE TABLE customer (id int PRIMARY KEY)", "CREATE TABLE visit (id int PRIMARY KEY, c int)")
	s.insert("customer", series(8, func(i int) []int { return []int{i} })...)
	s.insert("visit", series(8, func(i int) []int { return []int{i, 9 - i} })...)
	for i, crash := range []struct {
		trigger string
		nth     int32
	}{{"visit ADD", 1}, {"DROP FOREIGN KEY", 1}, {"DROP FOREIGN KEY", 2}} {
		l := &line{trigger: []byte(crash.trigger), after: true}
		l.nth.Store(crash.nth)
		victim := r.open(l.carries("a", "b"))
		_ = victim.session().try(fmt.Sprintf("ALTER TABLE visit ADD CONSTRAINT k%d FOREIGN KEY (c) REFERENCES customer (id)", i))
		r.equal(l.cut.Load(), true)
		victim.stop()
		r.ok(s.hold("visit"))
		r.equal([]int{len(s.table("visit").ForeignKeys), len(s.table("visit").KeptKeys)}, []int{0, i + 1})
		s.Release()
		r.equal(survivor.faults(), "")
	}
}
