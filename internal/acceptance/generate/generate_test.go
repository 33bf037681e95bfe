package generate

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var dialects = []string{"postgres", "mysql"}

func TestSeedAndRecordGiveTheSameSQL(t *testing.T) {
	for _, dialect := range dialects {
		schema := NewSchema(dialect, 1)
		script, again := schema.Script(0, 200), NewSchema(dialect, 1).Script(0, 200)
		if script.text() != again.text() || !slices.Equal(script.Load(), again.Load()) || script.text() == schema.Script(1, 200).text() {
			t.Errorf("%s: a script does not follow from its seed and number", dialect)
		}
		for _, e := range script.Episodes {
			if replayed := schema.generator(nil, e.choices).episode(); !reflect.DeepEqual(replayed.Statements, e.Statements) {
				t.Fatalf("%v\nwas replayed as\n%v", e.Statements, replayed.Statements)
			}
		}
	}
}

func TestShrinkKeepsOnlyWhatFails(t *testing.T) {
	fault := regexp.MustCompile(`(?i)left join [^;]* having `)
	fails := func(s Script) bool {
		return fault.MatchString(s.text()) && strings.Contains(strings.Join(s.Load(), ""), "INTO ant")
	}
	for _, dialect := range dialects {
		script := NewSchema(dialect, 2).Script(0, 300)
		last := slices.IndexFunc(script.Episodes, func(e Episode) bool { return fault.MatchString(Script{Episodes: []Episode{e}}.text()) })
		if script.Episodes = script.Episodes[:last+1]; !fails(script) {
			t.Fatalf("%s: the script lacks the fault", dialect)
		}
		small := script.Shrink(2000, fails)
		if !fails(small) || len(small.Episodes) != 1 || len(small.rows) != 1 || len(small.text()) > 300 {
			t.Errorf("%s: shrunk to %s %s", dialect, small.Load(), small.text())
		}
		if narrow := small.Narrow().Schema; len(strings.Join(narrow.Create(), "")) >= len(strings.Join(script.Schema.Create(), "")) {
			t.Errorf("%s: %s needs all of %s", dialect, small.text(), narrow.Create())
		}
	}
}
