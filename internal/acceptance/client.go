package acceptance

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

const statementTimeout = time.Minute

// Null stands for NULL in an Outcome's rows.
const Null = "\x00NULL"

// Step is one execution of one statement.
type Step struct {
	SQL      string
	Prepared bool  // run it as a server-side prepared statement, even without Args
	Args     []any // nil, numbers, strings, or on PostgreSQL []any for an array
	Binary   bool  // prepare it, and ask for rows in binary
	// Input returns the data for COPY FROM STDIN or LOAD DATA LOCAL.
	Input func() io.Reader

	Connection string // which of a Pair's connections runs it
	Keep       string // the name under which a Pair keeps its first value
	Expect     Expectation
	OrRefused  bool // "feature not supported" passes too
	// MoreWarnings says that each shard raises a warning that one database raises once.
	MoreWarnings bool

	line int
}

// Expectation is what a Pair requires of a Step, beyond equal outcomes.
type Expectation int

// The expectations.
const (
	Succeeds Expectation = iota
	Fails                // with the same code on both sides
	Either               // succeeds, or fails with the same code on both sides
	Refused              // shardway refuses it, and the plain database does not get it
)

// Outcome is what a client sees of one statement.
type Outcome struct {
	Shape    string     // column names and types, and affected-row counts
	Rows     [][]string // of all results
	Affected uint64
	InsertID uint64 // MySQL's
	Warnings int    // MySQL's
	Status   string // "I" when idle, "T" in a transaction, "E" in a failed one; empty if not told
	Code     string // the server's error code
	Err      error
}

// First returns the first value of the first row, or else the insert id.
func (o Outcome) First() string {
	if len(o.Rows) > 0 && len(o.Rows[0]) > 0 {
		return o.Rows[0][0]
	}
	return fmt.Sprint(o.InsertID)
}

// Refused reports whether the error is "feature not supported".
func (o Outcome) Refused() bool { return o.Code == "0A000" || o.Code == "1235" }

func (o Outcome) String() string {
	if o.Err != nil {
		return fmt.Sprintf("[%s] error: %s", o.Status, clip(o.Err.Error()))
	}
	rows := strings.ReplaceAll(fmt.Sprintf("%q", o.Rows), `"\x00NULL"`, "NULL")
	return fmt.Sprintf("[%s] %s %d warnings, %d rows %s", o.Status, o.Shape, o.Warnings, len(o.Rows), clip(rows))
}

func clip(text string) string { return fmt.Sprintf("%.600s", strings.Join(strings.Fields(text), " ")) }

// driver is a connection in one protocol.
type driver interface {
	run(Step) Outcome
	stream(Step) Outcome
	close()
}

// Client is one connection, for one goroutine at a time. Its Close may be called from any.
type Client struct {
	t      testing.TB
	driver driver
}

// Connect logs in to a database or a proxy, until Close or the end of the test.
func Connect(t testing.TB, at testdb.Database) *Client {
	t.Helper()
	connect := connectMySQL
	if at.Dialect == "postgres" {
		connect = connectPostgres
	}
	d, err := connect(at)
	if err != nil {
		t.Fatalf("connecting to %s: %v", at.Host, err)
	}
	t.Cleanup(d.close)
	return &Client{t, d}
}

// Run runs a step. It looks only at SQL, Prepared, Args, Binary and Input.
func (c *Client) Run(s Step) Outcome {
	if strings.Contains(s.SQL, "seq_") {
		s.SQL = testdb.Version(c.t, "mysql").Respell(s.SQL)
	}
	if s.streams() {
		return c.driver.stream(s)
	}
	s.Prepared = s.Prepared || s.Binary || len(s.Args) > 0
	return c.driver.run(s)
}

// Try runs a statement, as a prepared one if it has arguments.
func (c *Client) Try(sql string, args ...any) Outcome { return c.Run(Step{SQL: sql, Args: args}) }

// Must is Try, and ends the test if the statement fails.
func (c *Client) Must(sql string, args ...any) Outcome {
	c.t.Helper()
	o := c.Try(sql, args...)
	if o.Err != nil {
		c.t.Fatalf("%s: %v", clip(sql), o.Err)
	}
	return o
}

// Close drops the connection without a goodbye.
func (c *Client) Close() { c.driver.close() }
