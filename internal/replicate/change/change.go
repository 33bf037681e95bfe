// Package change describes a source's tables and the changes to them, without dialect.
//
// A value is nil for NULL, and otherwise the text that the server prints for it in a session with
// the dialect's canonical settings: UTF-8, in UTC, with floats in full. MySQL's binary strings,
// BIT and geometry are raw bytes. A copy and the stream spell a value alike.
package change

import (
	"bytes"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/schema"
)

// Position is a point in the source's log; later ones are greater, and 0 is before all. A
// transaction's position is the end of its commit, so a snapshot at p holds exactly the
// transactions at or before p.
type Position int64

// Mark is a position, with the source's time there.
type Mark struct {
	Position Position
	Time     time.Time
}

// Kind is what a change does.
type Kind uint8

// The kinds. Their numbers are part of the spool's format.
const (
	Insert Kind = iota + 1
	Update
	Delete
	Truncate
	// Redefine says that the table's definition may have changed.
	Redefine
	// Recopy says that its rows may have changed too, in ways that the log does not show.
	Recopy
	// Halt says that it has changed in a way that cannot be followed. With no table's name, it is about
	// all of them.
	Halt
)

// Relation is the form of a table's rows at one point of the log. It never changes.
type Relation struct {
	Name    schema.Name
	Columns []string
	// Types is each column's Column.Type, where the log has it.
	Types []string
}

// Change is one change to one table. Its values are borrowed.
type Change struct {
	Kind     Kind
	Relation *Relation
	// Old and New are whole rows.
	Old, New [][]byte
	// Unchecked says that the source ran no foreign key's action for it.
	Unchecked bool
	// Cause describes a Recopy or a Halt.
	Cause string
}

// Sink takes committed transactions, in order.
type Sink interface {
	// Add adds a change to the current transaction. at is before that one's position, and not before
	// the last one's.
	Add(c *Change, at Position) error
	// Commit ends the current transaction. Without one, it says that the log has come this far, and
	// may lack a time.
	Commit(m Mark) error
	// Durable returns the position up to which the source need not keep its log.
	Durable() Position
}

// Same reports whether two values are identical.
func Same(a, b []byte) bool { return (a == nil) == (b == nil) && bytes.Equal(a, b) }

// Pick returns the wanted values of a row with the given columns, or nil if it lacks one.
func Pick(wanted, columns []string, row [][]byte) (values [][]byte) {
	for _, name := range wanted {
		at := slices.Index(columns, name)
		if at < 0 || len(row) == 0 {
			return nil
		}
		values = append(values, row[at])
	}
	return values
}

// HasNull reports whether one of some values is NULL.
func HasNull(values [][]byte) bool {
	return slices.ContainsFunc(values, func(v []byte) bool { return v == nil })
}
