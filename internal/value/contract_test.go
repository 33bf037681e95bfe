package value_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/value"
)

// TestKeysAgreeWithTheServer puts constants in columns of many types, each under a random session,
// and holds both dialects' Keys to what the server stored and found.
func TestKeysAgreeWithTheServer(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Logf("-seed %d", *seed)
			random := rand.New(rand.NewPCG(*seed, 0))
			s, all := connect(t, dialect), readCases(t, dialect, random)
			for _, sql := range all.setup {
				s.must(t, "%s", sql)
			}
			sessions := []*shard.Settings{s.settings}
			for _, sql := range all.sessions {
				sessions = append(sessions, s.capture(t, sql))
			}
			for _, g := range all.groups {
				for _, columnType := range g.types {
					t.Run(columnType, func(t *testing.T) {
						c := column{server: s, t: t, group: g, sessions: sessions, random: random}
						c.check(columnType)
					})
				}
			}
		})
	}
}

// column checks one type. Its table has a row for each constant that it accepted.
type column struct {
	*server
	*group
	t        *testing.T
	sessions []*shard.Settings
	random   *rand.Rand
	typ      *value.Type
	keys     map[string]value.Key // by the row's n
}

func (c *column) check(columnType string) {
	c.create(columnType)
	if c.keyless != (c.typ.Family == value.Other) {
		c.t.Fatalf("the family is %d", c.typ.Family)
	}
	if columnType == c.types[0] {
		c.checkFast()
	}
	c.inSessions(c.checkStored)
	if len(c.keys) == 0 {
		c.t.Fatal("no constant was accepted")
	}
	if !c.keyless {
		c.inSessions(c.checkCompared)
		c.use(c.t, c.sessions[map[bool]int{true: 2}[c.mysql]]) // under which MySQL copies zero dates
		c.checkPairs()
	}
}

func (c *column) create(columnType string) {
	c.use(c.t, c.sessions[0])
	c.must(c.t, "DROP TABLE IF EXISTS t")
	c.must(c.t, "CREATE TEMPORARY TABLE t (n varchar(9), k %[1]s, frozen %[1]s, moved %[1]s)", columnType)
	c.typ, c.keys = c.describe(c.t, "t"), map[string]value.Key{}
	if c.mysql && !c.typ.Large { // a lookup by index converts the constant in its own way
		c.must(c.t, "CREATE INDEX k ON t (k)")
	}
}

// inSessions checks each constant under one of the sessions.
func (c *column) inSessions(check func(n string, x constant)) {
	order := c.random.Perm(len(c.constants))
	for i, at := range order {
		c.use(c.t, c.sessions[i*len(c.sessions)/len(order)])
		check(fmt.Sprint(at), c.constants[at])
	}
}

func (c *column) errorf(x constant, format string, args ...any) {
	c.t.Helper()
	c.t.Errorf("%s: %s, in session %d", x.sql, fmt.Sprintf(format, args...), slices.Index(c.sessions, c.settings))
}

func (c *column) checkFast() {
	for _, x := range c.fast {
		d, room := c.datum(c.t, x), make(value.Key, 0, 64)
		var stored, compared value.Verdict
		allocations := testing.AllocsPerRun(100, func() {
			_, stored = c.Stored(room, c.typ, d, c.settings.Mode)
			_, compared = c.Compared(room, c.typ, d, c.settings.Mode)
		})
		if max(stored, compared) >= value.Ask || allocations > 0 {
			c.errorf(x, "the verdicts are %d and %d, with %v allocations", stored, compared, allocations)
		}
	}
}

// write makes MySQL store whatever it can.
func (c *column) write(verb, rest string, x constant) error {
	if c.mysql {
		verb += " IGNORE"
	}
	_, err := c.run(value.Template(verb+" "+rest), x)
	return err
}

func (c *column) checkStored(n string, x constant) {
	if c.write("INSERT", "INTO t (n, k) VALUES ('"+n+"', "+value.Hole+")", x) != nil {
		return
	}
	want, verdict := c.Parse(nil, c.typ, c.must(c.t, "SELECT %s FROM t WHERE n = '%s'", fill(c.ColumnSQL(c.typ), "k"), n)[0][0])
	c.keys[n] = want
	c.checkLiteral(n, x, "moved", constant{sql: "k"})
	if d := c.datum(c.t, x); c.Erratic(c.typ, d, c.settings.Mode) { // a write refuses it, in place of asking
		if _, verdict := c.Stored(nil, c.typ, d, c.settings.Mode); verdict != value.Ask {
			c.errorf(x, "it is erratic, but Stored says %d", verdict)
		}
		return
	}
	if c.keyless {
		c.checkLiteral(n, x, "frozen", x)
		return
	}
	if verdict == value.Many {
		c.errorf(x, "ColumnSQL gave no key")
	}
	if got, verdict := c.Stored(nil, c.typ, c.datum(c.t, x), c.settings.Mode); verdict != value.Ask && !bytes.Equal(got, want) {
		c.errorf(x, "Stored gave %x, the row has %x", got, want)
	}
	got, verdict, err := c.ask(c.StoredSQL(c.typ), c.typ, x)
	if err == nil && verdict == value.Many && c.mayGiveUp(x) {
		return
	}
	if !bytes.Equal(got, want) {
		c.errorf(x, "StoredSQL gave %x (%v), the row has %x", got, err, want)
	}
	c.checkLiteral(n, x, "frozen", x)
}

// mayGiveUp reports whether StoredSQL may say Many for x.
func (c *column) mayGiveUp(x constant) bool {
	switch c.typ.Family {
	case value.Text, value.Binary:
		return c.mysql && (x.sql == "1/4" || x.sql == "1.2345678e0" || x.sql == "x'ff'")
	case value.Time, value.Instant: // only dates and numbers that the column rejects
		return c.mysql && (!strings.HasPrefix(x.sql, "'2024-03-01") && strings.Contains(x.sql, "-") || strings.Contains(x.sql, "20240301"))
	}
	return c.typ.Name == "year" || c.mysql && c.typ.Name == "bit"
}

// badDate is MySQL's answer to a comparison with a zero date, under NO_ZERO_DATE.
var badDate = sqlerr.Condition{Number: 1525}

// checkLiteral stores the literal of source in another column of x's row, and expects k's value.
func (c *column) checkLiteral(n string, x constant, target string, source constant) {
	where := " WHERE n = '" + n + "'"
	rows, err := c.run("SELECT "+c.LiteralSQL(c.typ)+" FROM t"+value.Template(where), source)
	if err != nil {
		c.errorf(x, "%s: %v", target, err)
		return
	}
	literal := constant{sql: string(rows[0][0])}
	if err = c.write("UPDATE", "t SET "+target+" = "+value.Hole+where, literal); err == nil {
		rows, err = c.run(value.Template("SELECT n FROM t"+where+" AND "+c.same(target)), literal)
	}
	if err != nil || len(rows) != 1 {
		c.errorf(x, "%s as %s, it is another value (%v)", target, literal.sql, err)
	}
	if source != x && !c.keyless && !c.keys[n].HasNull() {
		if rows, err = c.run(value.Template("SELECT n FROM t"+where+" AND k = "+value.Hole), literal); len(rows) != 1 && !sqlerr.Is(err, badDate) {
			c.errorf(x, "the row is not equal to %s (%v)", literal.sql, err)
		}
	}
}

// same returns a condition: another column holds exactly what k does.
func (c *column) same(other string) string {
	if c.mysql {
		return fmt.Sprintf("k <=> %[1]s AND BINARY k <=> BINARY %[1]s", other)
	}
	return "record_image_eq(ROW(k), ROW(" + other + "))"
}

func (c *column) checkCompared(_ string, x constant) {
	rows, err := c.run("SELECT n FROM t WHERE k = "+value.Hole, x)
	if err != nil {
		return
	}
	if scanned, err := c.run("SELECT n FROM t WHERE (k = "+value.Hole+") IS TRUE", x); err == nil {
		rows = append(rows, scanned...)
	}
	fast, fastVerdict := c.Compared(nil, c.typ, c.datum(c.t, x), c.settings.Mode)
	asked, askedVerdict, err := c.ask(c.ComparedSQL(c.typ), c.typ, x)
	if err != nil && len(rows) > 0 && fastVerdict == value.Known {
		c.errorf(x, "ComparedSQL: %v", err)
	}
	if fastVerdict == value.Many && x.param != nil && c.settings.Mode.MySQL {
		return // no shard is asked
	}
	for _, row := range rows {
		want := c.keys[string(row[0])]
		if fastVerdict != value.Ask && fastVerdict != value.Many && !bytes.Equal(fast, want) {
			c.errorf(x, "Compared gave %x, but finds %x", fast, want)
			return
		}
		if askedVerdict != value.Many && !bytes.Equal(asked, want) {
			c.errorf(x, "ComparedSQL gave %x, but finds %x", asked, want)
			return
		}
	}
}

func (c *column) checkPairs() {
	c.must(c.t, "DROP TABLE IF EXISTS u")
	c.must(c.t, "CREATE TEMPORARY TABLE u AS SELECT n, k FROM t")
	for _, row := range c.must(c.t, "SELECT t.n, u.n, CASE WHEN t.k = u.k THEN 1 WHEN t.k <> u.k THEN 0 END FROM t, u WHERE t.n < u.n") {
		a, b := c.keys[string(row[0])], c.keys[string(row[1])]
		if row[2] != nil && (row[2][0] == '1') != bytes.Equal(a, b) {
			c.t.Errorf("the keys are %x and %x, but equality is %s", a, b, row[2])
		}
	}
}
