package acceptance

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/acceptance/generate"
	"github.com/shardway/shardway/internal/testdb"
)

// bench runs the scripts of one generated schema.
type bench struct {
	*Pair
	rig    *Rig
	schema *generate.Schema
	second *Proxy
	copies string   // see unindexed
	loaded []string // what filled the tables, if no write has been committed since
	dirty  bool
}

func newBench(t testing.TB, dialect string, schema *generate.Schema) *bench {
	r := StartOn(t, dialect, schema.Shards, "tables:\n  "+strings.Join(schema.Placements(), "\n  ")+"\n")
	b := &bench{Pair: r.Pair(), rig: r, schema: schema}
	for _, sql := range schema.Create() {
		if _, err := b.Compare(Step{SQL: sql, Expect: Either}); err != nil {
			t.Fatalf("%s\n%s\n%v", schema.Placements(), sql, err)
		}
	}
	if b.second = r.Proxy; schema.HasSecondProxy() {
		b.second = r.StartProxy()
	}
	b.connect()
	return b
}

func (b *bench) connect() {
	b.Disconnect()
	b.subject.clients["second"] = Connect(b.t, b.second.Database)
	for _, connection := range []string{"", "second"} {
		if _, err := b.Compare(Step{SQL: sessionSettings[b.rig.Dialect], Connection: connection}); err != nil {
			b.t.Fatal(err)
		}
	}
}

var sessionSettings = map[string]string{
	"postgres": "SET jit = off",                                                                                               // it takes tables without statistics for large
	"mysql":    "SET /*M! max_statement_time = 10, tmp_disk_table_size = 100000000 */ /*!80000 max_execution_time = 10000 */", // it goes on with a runaway query when its client has left
}

// The classes of a statement that a shard did not survive, and that the plain database did not.
const lostShard, lostOracle = "lost shard", "lost oracle"

// difference is a script whose last episode does not do what it does on the plain database.
type difference struct {
	script generate.Script
	steps  []Step // that ran after the load, up to the one that differs
	class  string // is the same for differences that may have one cause
	err    error
}

func (d difference) String() string {
	if len(d.steps) == 0 {
		return d.err.Error()
	}
	last := d.steps[len(d.steps)-1]
	return fmt.Sprintf("%s %v\n%v", last.SQL, last.Args, d.err)
}

func (d difference) caseFile() string {
	var text strings.Builder
	fmt.Fprintf(&text, "-- shards: %d\n", d.script.Schema.Shards)
	for _, entry := range d.script.Schema.Placements() {
		text.WriteString("-- table " + entry + "\n")
	}
	text.WriteString(strings.Join(slices.Concat(d.script.Schema.Create(), d.script.Load()), ";\n") + ";\n")
	for _, s := range d.steps {
		if s.Prepared {
			args, _ := json.Marshal(append([]any{}, s.Args...))
			fmt.Fprintf(&text, "-- binary\n-- bind: %s\n", args)
		}
		if s.Expect == Fails {
			text.WriteString("-- fails\n")
		}
		text.WriteString(s.SQL + ";\n")
	}
	return text.String() + "--" + strings.ReplaceAll(d.err.Error(), "\n", "\n--") + "\n"
}

// run returns a script's differences. It stops at one that may have left the sides with different rows.
func (b *bench) run(script generate.Script, counts *tally) (found []difference) {
	if class, err := b.load(script); err != nil {
		return []difference{{script: script, class: class, err: err}}
	}
	var history []Step
	for i, e := range script.Episodes {
		steps, class, err := b.play(e, counts)
		if err != nil {
			upTo := script
			upTo.Episodes = script.Episodes[:i+1]
			found = append(found, difference{upTo, slices.Concat(history, steps), class, err})
			if class == lostShard || class == lostOracle {
				return found
			} else if b.abandon(e); e.Writes() {
				return found
			}
		}
		if e.Writes() {
			history = append(history, steps...)
		}
	}
	if b.dirty {
		if steps, err := b.audit(script.Schema); err != nil {
			found = append(found, difference{script, slices.Concat(history, steps), "audit", err})
		}
	}
	return found
}

// abandon ends an episode that was cut short, on both sides, also if the proxy has hung up.
func (b *bench) abandon(e generate.Episode) {
	ends := []string{"ROLLBACK"}
	if last := e.Statements[len(e.Statements)-1]; last.Role == generate.Control {
		ends = append(ends, last.SQL)
	}
	for _, sql := range ends {
		if _, err := b.Compare(Step{SQL: sql, Connection: connectionOf(e)}); err != nil {
			b.connect()
		}
	}
}

func connectionOf(e generate.Episode) string {
	if e.SecondProxy {
		return "second"
	}
	return ""
}

func (b *bench) load(script generate.Script) (class string, err error) {
	load := script.Load()
	if !b.dirty && slices.Equal(load, b.loaded) {
		return "", nil
	}
	b.dirty = true
	for _, sql := range script.Schema.Clear() { // after a difference, the sides may have other rows
		b.both(Step{SQL: sql})
	}
	for _, sql := range load {
		s := Step{SQL: sql}
		want, got := b.both(s)
		if err := differ(s, want, got); err != nil {
			return "load " + want.Code + "/" + got.Code, fmt.Errorf("  %s\n%w", sql, err)
		}
	}
	b.loaded, b.dirty = load, false
	return "", nil
}

// audit compares the tables, and checks that each row and directory entry is where it belongs.
func (b *bench) audit(schema *generate.Schema) ([]Step, error) {
	for _, sql := range schema.Contents() {
		s := Step{SQL: sql}
		if err := differ(s, b.oracle.run(s), b.subject.run(s)); err != nil {
			return []Step{s}, err
		}
	}
	faults, err := b.rig.Proxy.Server.Cluster().Check(context.Background(), true)
	if err != nil || len(faults) > 0 {
		return nil, fmt.Errorf("  check --rows: %v %v", faults, err)
	}
	return nil, nil
}

// play runs an episode up to its first difference, and returns the steps that both sides ran.
func (b *bench) play(e generate.Episode, counts *tally) (steps []Step, class string, err error) {
	connection := connectionOf(e)
	b.dirty = b.dirty || e.Writes() && e.Statements[len(e.Statements)-1].SQL != "ROLLBACK"
	for _, statement := range e.Statements {
		if b.subject.status[connection] == "E" && (statement.Role != generate.Control || strings.HasPrefix(statement.SQL, "SAVEPOINT")) {
			continue
		}
		s := Step{SQL: statement.SQL, Args: statement.Args, Prepared: statement.Prepared, Binary: statement.Prepared, Connection: connection, Expect: Either}
		want, got := b.both(s)
		if counts.count(statement, want, got); got.Refused() {
			continue
		}
		if err = differ(s, want, got); err != nil && statement.Role == generate.Read && b.dependsOnPlan(s, want, got) {
			counts.countUnsettled(statement)
			continue
		}
		if want.Err != nil {
			s.Expect = Fails
		}
		if steps = append(steps, s); got.Code == "1429" {
			return steps, lostShard, err
		} else if want.Err != nil && want.Code == "" {
			return steps, lostOracle, err
		} else if err != nil {
			return steps, fmt.Sprint(want.Code, "/", got.Code, want.Shape == got.Shape || len(want.Rows) != len(got.Rows)), err
		}
	}
	return steps, "", nil
}

// both runs a step on both sides. What the proxy refuses, the plain database only tries.
func (b *bench) both(s Step) (want, got Outcome) {
	status := b.oracle.status[s.Connection]
	if got = b.subject.run(s); !got.Refused() {
		want = b.oracle.run(s)
		if slices.Contains(integrityErrors, want.Code) && slices.Contains(integrityErrors, got.Code) {
			want.Code = got.Code
		}
		if !writing.MatchString(s.SQL) && testdb.Version(b.t, b.rig.Dialect).MySQL {
			want.Warnings = got.Warnings // it warns of its own temporary tables
		}
		// MariaDB leaves out the columns of DELETE ... RETURNING if its plan shows that no row can match.
		if strings.Contains(strings.ToUpper(s.SQL), " RETURNING ") && want.Shape == "affected 0;" && len(got.Rows) == 0 && got.Affected == 0 {
			want.Shape = got.Shape
		}
		return want, got
	}
	run := func(sql string) Outcome { return b.oracle.run(Step{SQL: sql, Connection: s.Connection}) }
	if status == "" { // MySQL's errors do not tell
		status = run("DO 0").Status
	}
	start, undo := "BEGIN", "ROLLBACK"
	if status == "T" {
		start, undo = "SAVEPOINT refused", "ROLLBACK TO SAVEPOINT refused"
	}
	run(start)
	want = b.oracle.run(s)
	if run(undo); got.Status == "E" {
		run("SELECT 1 / 0")
	}
	return want, got
}
