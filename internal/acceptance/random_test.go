package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the random tests")
	seedCount = flag.Int("seeds", 4, "how many seeds each random test runs")
)

// seedsPerRig is how many seeds share one set of databases.
const seedsPerRig = 6

// eachSeedGroup runs a test on both dialects, for each few seeds.
func eachSeedGroup(t *testing.T, test func(t *testing.T, dialect string, seeds []uint64)) {
	var all []uint64
	for i := range *seedCount {
		all = append(all, *firstSeed+uint64(i))
	}
	EachDialect(t, func(t *testing.T, dialect string) {
		for seeds := range slices.Chunk(all, seedsPerRig) {
			t.Run(fmt.Sprint("from", seeds[0]), func(t *testing.T) { test(t, dialect, seeds) })
		}
	})
}

// dice makes the choices of one seed, and spells the constants of one statement at a time.
type dice struct {
	*rand.Rand
	mysql    bool
	prepared bool
	args     []any
}

func newDice(seed uint64, dialect string) *dice {
	return &dice{Rand: rand.New(rand.NewPCG(seed, 0)), mysql: dialect == "mysql"}
}

func (d *dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d *dice, items ...T) T { return items[d.IntN(len(items))] }

// either returns the dialect's own of two texts.
func (d *dice) either(postgres, mysql string) string {
	if d.mysql {
		return mysql
	}
	return postgres
}

// list joins from one to most texts.
func (d *dice) list(most int, separator string, item func() string) string {
	items := make([]string, 1+d.IntN(most))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

// constant spells an int, a string or nil, as a literal or a parameter. Calls must come in the
// order of the text.
func (d *dice) constant(v any) string {
	if d.prepared && !d.oneIn(5) {
		d.args = append(d.args, v)
		return d.either(fmt.Sprint("$", len(d.args)), "?")
	}
	switch v := v.(type) {
	case nil:
		return "NULL"
	case string:
		return "'" + v + "'"
	}
	return fmt.Sprint(v)
}

// step makes one statement, which is prepared one time in three.
func (d *dice) step(sql func() string) Step {
	d.prepared, d.args = d.oneIn(3), nil
	defer func() { d.prepared = false }()
	s := Step{SQL: sql(), Expect: Either}
	s.Args, s.Binary = d.args, d.prepared
	return s
}

// trial runs generated statements on a pair, and remembers them for the report of a difference.
type trial struct {
	*Pair
	seed          uint64
	history       []string
	ran, refusals int
}

// integrityErrors may each be the first that a statement meets, by the order of its rows.
var integrityErrors = []string{"23502", "23503", "23505", "21000", "1048", "1062", "1451", "1452", "1761"}

// try returns the proxy's outcome, and reports whether it is the plain database's or a refusal.
func (tr *trial) try(s Step) (Outcome, bool) {
	tr.t.Helper()
	got := tr.subject.run(s)
	line := s.SQL + ";"
	if len(s.Args) > 0 {
		line += fmt.Sprint(" -- ", s.Args)
	}
	if got.Err != nil {
		line += " -- " + got.Code
	}
	tr.history, tr.ran = append(tr.history, line), tr.ran+1
	if got.Refused() {
		if tr.refusals++; got.Status == "E" {
			tr.oracle.run(Step{SQL: "SELECT 1 / 0", Connection: s.Connection})
		}
		return got, true
	}
	want := tr.oracle.run(s)
	if slices.Contains(integrityErrors, want.Code) && slices.Contains(integrityErrors, got.Code) {
		want.Code = got.Code
	}
	err := differ(s, want, got)
	if err != nil {
		tr.t.Errorf("with -seed %d -seeds 1:\n%s\n%v", tr.seed, strings.Join(tr.history, "\n"), err)
	}
	return got, err == nil
}

// checkRefusals keeps a test from passing because little was compared.
func (tr *trial) checkRefusals(percent int) {
	if tr.refusals*100 > tr.ran*percent {
		tr.t.Errorf("seed %d: %d of %d statements were refused", tr.seed, tr.refusals, tr.ran)
	}
}
