package main

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/localdb"
)

// work is one transaction, which each client repeats.
type work struct {
	name    string
	clients int
	table   *table
	// statements may use these integers: :id and :code, which were never used before; :key, :key1,
	// :key2 and so on, which are random rows; :either, which is :id or :key; :low and :high, which are
	// two random rows in the order in which to lock them; and :shape, which is one of a thousand.
	// A work with no statements is the sysbench script of its name, which sends one.
	statements []string
	onMySQL    []string // the statements, where MySQL spells them otherwise
	only       string   // the one dialect that can do the work
	notMySQL8  bool     // of that dialect, only MariaDB can
	mostRows   int      // how many of the table's rows are chosen from; 0 for all
	textOnly   bool
	manyRows   bool // whether a SELECT may return more than one row
	reconnects bool // whether each transaction logs in anew
	tls        bool
	tallies    []tally
	goals      map[string]goal // by dialect
}

// tally is a number that every acknowledged transaction changes by the same amount.
type tally struct {
	aggregate string // over the work's table; the shards' values add up
	gain      int64
}

// goal is the throughput that shardway aims for, as a multiple of the direct one or the pass-through proxy's.
type goal struct {
	ratio   float64
	ofRelay bool
}

func timesDirect(postgres, mysql float64) map[string]goal {
	return map[string]goal{"postgres": {ratio: postgres}, "mysql": {ratio: mysql}}
}

func timesRelay(postgres, mysql float64) map[string]goal {
	return map[string]goal{"postgres": {postgres, true}, "mysql": {mysql, true}}
}

const (
	selectByKey = "SELECT balance, note FROM bench_account WHERE id = :key"
	updateByKey = "UPDATE bench_account SET writes = writes + 1 WHERE id = :key"
	note        = "'forty characters to give the row a width'"
)

var (
	oneMoreRow   = []tally{{"count(*)", 1}}
	oneMoreWrite = []tally{{"sum(writes)", 1}}
)

// tableWorks are those with a goal, and make the default run.
var tableWorks = []*work{
	{
		name: "insert-hash", clients: 64, table: events, tallies: oneMoreRow, goals: timesDirect(2.5, 2),
		statements: []string{"INSERT INTO bench_event (id, amount, note) VALUES (:id, :key, " + note + ")"},
	},
	{
		name: "insert-id", clients: 64, table: orders, tallies: oneMoreRow, goals: timesDirect(2.5, 2),
		statements: []string{"INSERT INTO bench_order (amount, note) VALUES (:key, " + note + ")"},
	},
	{
		name: "update", clients: 64, table: accounts, tallies: oneMoreWrite, goals: timesDirect(2.5, 1.3),
		statements: []string{updateByKey},
	},
	{
		name: "select", clients: 64, table: accounts, goals: timesRelay(1.7, 1.5),
		statements: []string{selectByKey},
	},
	{
		name: "transaction", clients: 64, table: accounts, tallies: oneMoreWrite, goals: timesRelay(1.1, 1.1),
		statements: []string{"BEGIN", selectByKey, updateByKey, "COMMIT"},
	},
	{
		name: "insert-unique", clients: 64, table: members, tallies: oneMoreRow, goals: timesDirect(1, 1),
		statements: []string{"INSERT INTO bench_member (id, code, note) VALUES (:id, :code, " + note + ")"},
	},
	{
		name: "select-one", clients: 1, table: accounts, goals: timesRelay(0.85, 0.85),
		statements: []string{selectByKey},
	},
	{
		name: "transfer", clients: 16, table: accounts, goals: timesDirect(0.5, 0.4),
		tallies: []tally{{"sum(writes)", 2}, {"sum(balance)", 0}},
		statements: []string{
			"BEGIN",
			"UPDATE bench_account SET balance = balance - 1, writes = writes + 1 WHERE id = :low",
			"UPDATE bench_account SET balance = balance + 1, writes = writes + 1 WHERE id = :high",
			"COMMIT",
		},
	},
}

var stockWorks = []*work{
	{name: "oltp_point_select", clients: 64, table: sbtest},
	{name: "oltp_insert", clients: 64, table: sbtest, tallies: oneMoreRow, textOnly: true},
}

var allWorks = slices.Concat(tableWorks, ordinaryWorks, otherWorks, stockWorks)

// groups are names for several works.
var groups = []struct {
	name  string
	works []*work
}{{"table", tableWorks}, {"ordinary", ordinaryWorks}, {"others", otherWorks}, {"sysbench", stockWorks}}

func (w *work) String() string { return w.name }

func (w *work) stock() bool { return len(w.statements) == 0 }

func (w *work) runsOn(d *dialect) bool {
	return (w.only == "" || w.only == d.name) && (!w.notMySQL8 || !localdb.StartsMySQL(d.name))
}

// transaction returns the statements in a dialect.
func (w *work) transaction(dialect string) []string {
	if dialect == "mysql" && w.onMySQL != nil {
		return w.onMySQL
	}
	return w.statements
}

// wantsOneRow reports whether a client should fail unless a statement returns exactly one row.
func (w *work) wantsOneRow(statement string) bool {
	return !w.manyRows && (strings.HasPrefix(statement, "SELECT") || strings.Contains(statement, " RETURNING "))
}

// length returns the number of statements in a transaction.
func (w *work) length() int { return max(1, len(w.statements)) }
