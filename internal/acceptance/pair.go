package acceptance

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

// Pair runs each statement on the plain database and through the proxy.
type Pair struct {
	t               testing.TB
	oracle, subject *side
}

// Pair returns a pair without connections yet.
func (r *Rig) Pair() *Pair { return &Pair{r.t, newSide(r.t, r.Oracle), newSide(r.t, r.Proxy.Database)} }

// Must ends the test unless each statement succeeds alike on both sides.
func (p *Pair) Must(statements ...string) {
	p.t.Helper()
	for _, sql := range statements {
		if _, err := p.Compare(Step{SQL: sql}); err != nil {
			p.t.Fatalf("%s\n%v", clip(sql), err)
		}
	}
}

// Compare runs a step on both sides, and returns the proxy's outcome and how it differs. A plain
// query without side effects runs once more, with its rows in binary.
func (p *Pair) Compare(s Step) (Outcome, error) {
	if s.Expect == Refused {
		got := p.subject.runApart(s)
		if !got.Refused() {
			return got, fmt.Errorf("  no longer refused: %v", got)
		}
		return got, nil
	}
	want, got := p.oracle.run(s), p.subject.run(s)
	if err := differ(s, want, got); err != nil || got.Err != nil || want.Warnings > 0 || !repeatable(s) {
		return got, err
	}
	s.Binary, s.Expect = true, Either
	if err := differ(s, p.oracle.run(s), p.subject.run(s)); err != nil {
		return got, fmt.Errorf("  in binary:\n%w", err)
	}
	return got, nil
}

// Disconnect closes all connections. The next statement opens new ones.
func (p *Pair) Disconnect() {
	for _, side := range []*side{p.oracle, p.subject} {
		for _, c := range side.clients {
			c.Close()
		}
		clear(side.clients)
		clear(side.status)
	}
}

// side is one endpoint under comparison, with its named connections and kept values.
type side struct {
	t       testing.TB
	at      testdb.Database
	clients map[string]*Client
	status  map[string]string
	kept    map[string]string
}

func newSide(t testing.TB, at testdb.Database) *side {
	return &side{t, at, map[string]*Client{}, map[string]string{}, map[string]string{"db": at.Name}}
}

func (d *side) run(s Step) Outcome {
	if d.clients[s.Connection] == nil {
		d.clients[s.Connection] = Connect(d.t, d.at)
	}
	s.SQL, s.Args = d.expand(s.SQL), slices.Clone(s.Args)
	for i, arg := range s.Args {
		if text, ok := arg.(string); ok {
			s.Args[i] = d.expand(text)
		}
	}
	o := d.clients[s.Connection].Run(s)
	if d.status[s.Connection] = o.Status; s.Keep != "" {
		d.kept[s.Keep] = o.First()
	}
	return o
}

// runApart keeps a statement's failure from failing the transaction that it is in.
func (d *side) runApart(s Step) Outcome {
	if d.at.Dialect != "postgres" || d.status[s.Connection] != "T" {
		return d.run(s)
	}
	d.run(Step{SQL: "SAVEPOINT refused", Connection: s.Connection})
	defer d.run(Step{SQL: "ROLLBACK TO refused; RELEASE refused", Connection: s.Connection})
	return d.run(s)
}

func (d *side) expand(text string) string {
	for name, value := range d.kept {
		text = strings.ReplaceAll(text, "{{"+name+"}}", value)
	}
	return text
}

func differ(s Step, want, got Outcome) error {
	switch {
	case s.Expect == Fails && want.Code == "":
		return errors.New("  mistake in the case: the plain database did not fail")
	case want.Err != nil && (s.Expect == Succeeds || want.Code == ""):
		return fmt.Errorf("  mistake in the case: the plain database says %w", want.Err)
	case s.OrRefused && got.Refused():
		return nil
	case want.Err != nil && got.Code == want.Code && got.Status == want.Status:
		return nil
	case want.Err == nil && got.Err == nil && sameResult(s, &want, &got):
		return nil
	}
	return fmt.Errorf("  one database: %v\n  shardway:     %v", want, got)
}

func sameResult(s Step, want, got *Outcome) bool {
	if !isOrdered(s.SQL) {
		slices.SortFunc(want.Rows, slices.Compare)
		slices.SortFunc(got.Rows, slices.Compare)
	}
	sameWarnings := want.Warnings == got.Warnings || s.MoreWarnings && want.Warnings > 0 && got.Warnings > want.Warnings
	if want.Shape != got.Shape || want.Status != got.Status || !sameWarnings {
		return false
	}
	if s.Keep != "" {
		return len(want.Rows) == len(got.Rows)
	}
	return slices.EqualFunc(want.Rows, got.Rows, slices.Equal)
}

var (
	innermostGroup = regexp.MustCompile(`\([^()]*\)`)
	orderBy        = regexp.MustCompile(`(?i)\border\s+by\b`)
	writing        = regexp.MustCompile(`(?i)^(insert|update|delete|replace)\b`)
	read           = regexp.MustCompile(`(?i)^\(*(select|with)\b`)
	sideEffect     = regexp.MustCompile(`(?i);|:=|\b(insert|update|delete|into|nextval|setval|next\s+value|set_config|found_rows|row_count|last_insert_id|\w*_lock\w*|\w*_unlock\w*|release_\w+|\w*sleep|pg_notify|\w*_count)\b`)
)

// isOrdered reports whether sql has an ORDER BY outside parentheses that orders its result.
func isOrdered(sql string) bool {
	for innermostGroup.MatchString(sql) {
		sql = innermostGroup.ReplaceAllString(sql, " ")
	}
	return orderBy.MatchString(sql) && !writing.MatchString(sql)
}

func repeatable(s Step) bool {
	return !s.Prepared && !s.Binary && len(s.Args) == 0 && s.Keep == "" && read.MatchString(s.SQL) && !sideEffect.MatchString(s.SQL)
}
