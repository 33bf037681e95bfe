package acceptance

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/acceptance/generate"
	"github.com/shardway/shardway/internal/testdb"
)

var (
	statementCount = flag.Int("statements", 800, "how many generated statements the plain database must accept, on each dialect")
	scriptCount    = flag.Int("scripts", 3, "how many scripts of fresh rows and statements run on each generated schema")
	shrinkCount    = flag.Int("shrinks", 3, "how many differences to shrink, on each dialect")
	foundDir       = flag.String("found", "testdata", "the folder for the case files of differences")
)

const (
	episodesPerScript = 50
	maxIdleSchemas    = 30
	shrinkTries       = 400
	restartTime       = 10 * time.Second
)

// TestGenerated compares generated statements with the plain database. "make fuzz" is the long run.
func TestGenerated(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		total, start := &tally{refusals: map[string][]string{}, rejections: map[string][]string{}}, time.Now()
		for seed, idle := *firstSeed, 0; total.accepted < *statementCount; seed++ {
			if deadline, ok := t.Deadline(); idle == maxIdleSchemas || ok && time.Until(deadline) < time.Minute {
				t.Error("stopped before all statements had run")
				break
			}
			before := total.accepted
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) { runSchema(t, dialect, seed, total) })
			if idle++; total.accepted > before {
				idle = 0
			} else {
				time.Sleep(time.Second) // for a server that has crashed
			}
		}
		fmt.Printf("%s, %s: %s", dialect, time.Since(start).Round(time.Second), total)
		if len(total.crashes)*5000 > total.accepted+5000 {
			t.Error("the plain database was lost more often than its own faults explain")
		}
		if total.refused*200 > total.accepted || total.rejected*20 > total.accepted {
			t.Error("more than 0.5% of the statements were refused, or more than 5% rejected")
		}
	})
}

func runSchema(t *testing.T, dialect string, seed uint64, total *tally) {
	flavour := dialect
	if testdb.Version(t, dialect).MySQL {
		flavour = generate.MySQL8
	}
	schema := generate.NewSchema(flavour, seed)
	b := newBench(t, dialect, schema)
	for number := range *scriptCount {
		script := schema.Script(number, episodesPerScript)
		for _, d := range b.run(script, total) {
			if d.class == lostOracle { // so there is no answer to compare with
				total.crashes = append(total.crashes, d.steps[len(d.steps)-1].SQL)
				time.Sleep(restartTime)
				return
			}
			total.differences++
			t.Errorf("script %d: %s", number, d)
			if d.class == lostShard {
				return
			} else if total.differences <= *shrinkCount {
				path := filepath.Join(*foundDir, dialect, fmt.Sprintf("seed%d_%d_%d.sql", seed, number, len(d.script.Episodes)))
				saveCase(t, path, b.shrink(d))
			}
		}
	}
}

// shrink returns the smallest script that it finds to differ in the same way.
func (b *bench) shrink(d difference) difference {
	same := func(on *bench, script generate.Script) bool {
		found := on.run(script, nil)
		at := slices.IndexFunc(found, func(other difference) bool { return other.class == d.class })
		if at >= 0 {
			d = found[at]
		}
		return at >= 0
	}
	small := d.script.Shrink(shrinkTries, func(script generate.Script) bool { return same(b, script) }).Narrow()
	same(newBench(b.t, b.rig.Dialect, small.Schema), small)
	return d
}

func saveCase(t *testing.T, path string, d difference) {
	text := d.caseFile()
	t.Logf("shrunk to %s:\n%s", path, text)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// tally counts the generated queries and writes, without what sets them up and verifies them.
type tally struct {
	accepted    int // by the plain database
	writes      int // of those accepted
	empty       int // of those accepted: no row was returned or changed
	refused     int // of those accepted
	rejected    int
	differences int
	unsettled   []string            // of those accepted: the plain database's own answer depends on its plan
	crashes     []string            // that the plain database did not survive
	refusals    map[string][]string // the statements, by cause
	rejections  map[string][]string
}

var particulars = regexp.MustCompile("\"[^\"]*\"|'[^']*'|`[^`]*`")

func (c *tally) count(s generate.Statement, want, got Outcome) {
	if c == nil || s.Role != generate.Read && s.Role != generate.Write {
		return
	}
	if want.Err != nil {
		c.rejected++
		c.rejections[want.Code] = append(c.rejections[want.Code], s.SQL+" -- "+want.Err.Error())
		return
	}
	if c.accepted++; s.Role == generate.Write {
		c.writes++
	}
	if len(want.Rows) == 0 && want.Affected == 0 {
		c.empty++
	}
	if got.Refused() {
		cause := particulars.ReplaceAllString(got.Err.Error(), "X")
		c.refused, c.refusals[cause] = c.refused+1, append(c.refusals[cause], s.SQL)
	}
}

func (c *tally) countUnsettled(s generate.Statement) {
	if c != nil {
		c.unsettled = append(c.unsettled, s.SQL)
	}
}

func (c *tally) String() string {
	return fmt.Sprintf("%d statements that the plain database accepted (%d writes; %d that met no row), %d differences\n", c.accepted, c.writes, c.empty, c.differences) +
		fmt.Sprintf("  %d of them with another answer, which the plain database also gives under another plan\n%s", len(c.unsettled), examples(c.unsettled)) +
		fmt.Sprintf("  %d of them refused (%.2f%%)\n", c.refused, 100*float64(c.refused)/float64(c.accepted)) + byCause(c.refusals) +
		fmt.Sprintf("  %d more that it rejected\n", c.rejected) + byCause(c.rejections) +
		fmt.Sprintf("  %d that crashed it\n%s", len(c.crashes), examples(c.crashes))
}

// byCause lists the causes, the commonest first.
func byCause(statements map[string][]string) string {
	var text strings.Builder
	for _, cause := range slices.SortedFunc(maps.Keys(statements), func(a, b string) int {
		return cmp.Or(len(statements[b])-len(statements[a]), strings.Compare(a, b))
	}) {
		fmt.Fprintf(&text, "  %7d %s\n%s", len(statements[cause]), cause, examples(statements[cause]))
	}
	return text.String()
}

// examples lists the shortest few statements.
func examples(statements []string) (text string) {
	slices.SortStableFunc(statements, func(a, b string) int { return len(a) - len(b) })
	for _, sql := range statements[:min(len(statements), 3)] {
		text += "            " + clip(sql) + "\n"
	}
	return text
}
