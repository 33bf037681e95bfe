package faults

import (
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/shardway/shardway/internal/sqlerr"
)

// outcome is what a client was told of a write.
type outcome int

const (
	acknowledged outcome = iota
	refused
	unknown
)

// outcomeOf judges the answer to a COMMIT, or to a statement that commits by itself.
func outcomeOf(err error) outcome {
	switch {
	case err == nil:
		return acknowledged
	case answer(err) == nil || is(err, sqlerr.OutcomeUnknown):
		return unknown
	}
	return refused
}

// Values of a row in the ledger, besides those of its column.
const (
	absent   = 0
	anything = -1
)

// row is a row of the workload, by the token that its writer gave it.
type row struct {
	table string
	token int64
}

// fact is the values that a row may have at the end.
type fact struct {
	values []int64
	loose  bool // a write of unknown outcome may yet overtake later ones
}

// ledger is what the clients were told. It is safe for concurrent use.
type ledger struct {
	mu       sync.Mutex
	facts    map[row]*fact
	ids      map[row]bool // that were generated, in place of the token
	counts   map[string]*[3]int
	errors   map[string]int
	problems []string
}

func newLedger() *ledger {
	return &ledger{facts: map[row]*fact{}, ids: map[row]bool{}, counts: map[string]*[3]int{}, errors: map[string]int{}}
}

// note records a write that gives a row a value. One client at a time writes a row.
func (l *ledger) note(table string, token, value int64, o outcome) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.facts[row{table, token}]
	if f == nil {
		f = &fact{values: []int64{absent}}
		l.facts[row{table, token}] = f
	}
	if f.loose = f.loose || o == unknown; o == acknowledged && !f.loose {
		f.values = nil
	}
	if o != refused {
		f.values = append(f.values, value)
	}
}

// generated records an id that a client was given, whether or not its transaction commits.
func (l *ledger) generated(table string, id int64) {
	l.mu.Lock()
	twice := l.ids[row{table, id}]
	l.ids[row{table, id}] = true
	l.mu.Unlock()
	if twice || id < 1 {
		l.problem("id %d of %s was handed out twice, or is none", id, table)
	}
}

func (l *ledger) count(what string, o outcome, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts[what] == nil {
		l.counts[what] = new([3]int)
	}
	l.counts[what][o]++
	if e := answer(err); e != nil && e.Code != "" {
		l.errors[e.Code]++
	} else if e != nil {
		l.errors[strconv.Itoa(int(e.Number))]++
	}
}

func (l *ledger) counted(what string, o outcome) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if counts := l.counts[what]; counts != nil {
		return counts[o]
	}
	return 0
}

func (l *ledger) problem(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := fmt.Sprintf(format, args...); len(l.problems) < 20 && !slices.Contains(l.problems, text) {
		l.problems = append(l.problems, text)
	}
}

func (l *ledger) sound() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.problems) == 0
}

// compare holds a table's tokens and values against the facts, once the clients have stopped.
// cascaded reports whether a row with that value has gone with its parent.
func (l *ledger) compare(table string, rows [][]string, cascaded func(value int64) bool) {
	found := map[int64]int64{}
	for _, r := range rows {
		token := number(r[0])
		if _, twice := found[token]; twice || l.facts[row{table, token}] == nil {
			l.problem("%s %d is there twice, or was never written", table, token)
		}
		if found[token] = number(r[1]); cascaded(found[token]) {
			l.problem("%s %d is an orphan of %s", table, token, r[1])
		}
	}
	for r, f := range l.facts {
		value := found[r.token]
		explains := func(v int64) bool { return v == value || v == anything || value == absent && cascaded(v) }
		if r.table == table && !slices.ContainsFunc(f.values, explains) {
			l.problem("%s %d has value %d, but its clients were told %v (0 is no row)", table, r.token, value, f.values)
		}
	}
}
