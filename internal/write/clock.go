package write

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/router"
)

// withOneClock runs the steps of a write to several shards so that all read the same time, as the
// rows of one statement do. implicit says that the table reads the clock by itself.
func (w *Writer) withOneClock(shards []int, implicit bool, steps func() error) error {
	calls := w.clockCalls()
	switch {
	case len(calls) == 0 && !implicit && w.plan.Clocked == nil, slices.ContainsFunc(w.Tx.Settings().Values, stopsClock):
		return steps()
	case w.Dialect.SetClock != "":
		return w.withClockSet(shards, steps)
	}
	if err := w.freezeCalls(calls); err != nil {
		return err
	}
	return steps()
}

func stopsClock(s shard.Setting) bool { return s.Name == "timestamp" }

// ShareClock gives a statement that goes to a shard, or with -1 to several, the time of its
// transaction. PostgreSQL keeps that time, and the shard that joined first has it.
func (w *Writer) ShareClock(plan *router.Plan, at int) error {
	if w.plan = plan; !plan.Varies || !w.HasOtherClock(at) {
		return nil
	}
	return w.freezeCalls(w.clockCalls())
}

// AtOneTime runs the steps of a query that spans shards, in or outside a transaction, so that all
// read the same time.
func (w *Writer) AtOneTime(plan *router.Plan, steps func() error) error {
	if w.plan = plan; w.Dialect.SetClock == "" {
		return w.withOneClock(nil, false, steps)
	}
	return w.Tx.WithSetting("timestamp", shard.Text(w.Dialect.SetClock+"@@timestamp"), steps)
}

// HasOtherClock reports whether a shard, or with -1 some shard, has another time than the transaction.
func (w *Writer) HasOtherClock(at int) bool {
	return w.Dialect.Constant != "" && w.Tx.Status() != shard.Idle && (at < 0 || w.Tx.Joined() >= 0 && at != w.Host.AnyShard())
}

// shareClock is ShareClock for an INSERT and its defaults.
func (in *insertion) shareClock(at int) error {
	if !in.HasOtherClock(at) {
		return nil
	}
	return cmp.Or(in.freezeCalls(in.clockCalls()), in.freezeClockDefaults())
}

func (w *Writer) freezeCalls(calls []*query.Expr) error {
	cells := make([]*cell, len(calls))
	for i, call := range calls {
		cells[i] = &cell{column: &schema.Column{Name: call.Name}, form: written, expr: call}
	}
	constant := func(*value.Type) value.Template { return w.Dialect.Constant }
	return w.evaluate(cells, constant, true, func(c *cell, sql []byte) error {
		if slices.Contains(w.plan.Naming, c.expr) {
			sql = fmt.Appendf(nil, "(SELECT %s AS %s)", sql, w.stmt().Text.Syntax.QuoteName(c.expr.Name))
		}
		w.stmt().Replace(c.expr.Span, string(sql))
		return nil
	})
}

// clockCalls returns the calls that only read the clock, and are not frozen yet.
func (w *Writer) clockCalls() (calls []*query.Expr) {
	for _, call := range w.plan.Tree.Calls {
		f := w.plan.Catalog.Functions[call.Name]
		if !f.Clock || f.Volatile || call.DependsOnRow() {
			continue
		}
		inner := len(calls) > 0 && calls[len(calls)-1].Span.Contains(call.Span)
		if _, frozen := w.stmt().Edited(call.Span); !frozen && !inner && !f.Reads && !f.Rows {
			calls = append(calls, call)
		}
	}
	return calls
}

// withClockSet stops the clock of each shard's connection at one time, around steps.
func (w *Writer) withClockSet(shards []int, steps func() error) error {
	now, err := w.readUnlocked(w.Host.AnyShard(), shard.Text(w.Dialect.Clock))
	if err != nil {
		return err
	}
	set := func(time string) JobSettings { return JobSettings{w.Dialect.SetClock + time, []string{"timestamp"}} }
	return w.underSetting(shards, set(string(now[0][0])), set("DEFAULT"), steps)
}

// insertAtOneTime runs an INSERT that has queries, so that those, its defaults and all its parts
// read the same time.
func (w *Writer) insertAtOneTime(run func(shard.Sink) (shard.Result, error), sink shard.Sink) (result shard.Result, err error) {
	steps := func() (err error) {
		result, err = run(sink)
		return err
	}
	switch t := w.plan.Tables[w.plan.Tree.Insert.Target]; {
	case len(w.clockCalls()) == 0 && w.plan.Clocked == nil && (!w.plan.Composite || !slices.ContainsFunc(t.Columns, w.readsClock)):
		err = steps()
	case w.Dialect.SetClock == "":
		err = w.Tx.Atomically(steps)
	default:
		err = w.AtOneTime(w.plan, steps)
	}
	return result, err
}

// readsClock reports whether a column's default varies only with the statement's time.
func (w *Writer) readsClock(c *schema.Column) bool {
	if !c.Varies || c.Sequence != nil || c.Generated {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(c.Default), func(r rune) bool { return r != '_' && (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	return !slices.ContainsFunc(words, func(word string) bool { return w.plan.Catalog.Functions[word].Volatile })
}

func (in *insertion) hasClockDefault() bool {
	return slices.ContainsFunc(in.cells, func(c cell) bool { return c.form == omitted && c.column.Varies && in.readsClock(c.column) }) ||
		in.table.Stamps.Clock || in.Conflict != nil && updatesClock(in.table)
}

func updatesClock(t *schema.Table) bool {
	return slices.ContainsFunc(t.Columns, func(c *schema.Column) bool { return c.OnUpdate })
}

// freezeClockDefaults gives all rows one value for each default that reads a clock which cannot be set.
func (in *insertion) freezeClockDefaults() error {
	for at, column := range in.columns {
		if in.Dialect.SetClock != "" || !in.readsClock(column) {
			continue
		}
		frozen := cell{column: column}
		for i := range in.rows {
			c := &in.rows[i].cells[at]
			if c.form == omitted && frozen.form == omitted {
				if err := in.freeze([]*cell{&frozen}); err != nil {
					return err
				}
			}
			if c.form == omitted {
				*c = frozen
			}
		}
	}
	return nil
}
