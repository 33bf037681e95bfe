package write

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
)

// StagingDialect is the SQL of bursts that one database spells its own way.
type StagingDialect struct {
	// Load and Replica are the settings of a session that applies bursts.
	Load, Replica JobSettings
	// Lax, if set, lets a replica store values that are not valid, until Strict.
	Lax, Strict JobSettings

	// Table returns the quoted name of a staging table, and List is a query for their names.
	Table func(name string) string
	List  string
	// Create returns a statement that creates one, without constraints or indexes.
	Create func(table string, columns []StagedColumn) string
	// Drop drops one, unless it is in use.
	Drop func(c shard.Conn, table string) error
	// Empty returns a statement that empties one, which has few rows or many.
	Empty func(table string, many bool) string
	// Aside says that they take no part in transactions, and are written on other connections.
	Aside bool
	// Unlogged, if set, keeps those writes out of the server's log, where the login may do that.
	Unlogged JobSettings

	// Equal returns a condition that compares two values of a type.
	Equal func(t *value.Type, a, b string, how Comparison) string
	// Constant spells a value that is not NULL.
	Constant func(t *value.Type, v []byte) string
	// Select, Update and Delete return statements over a join. With lock, the table's rows are locked.
	Select func(j Join, items string, lock bool) string
	Update func(j Join, set []Assignment) string
	Delete func(j Join) string
	// Upsert, if set, is faster than Update. It inserts the staged rows that On accepts, or updates
	// the rows that they collide with.
	Upsert func(j Join, key, set []Assignment) string

	// Offsets, where times cannot be given with a zone, is a query for the offsets of the session's zone
	// in seconds, over the years.
	Offsets string
	// Raise is for cluster.View.Pass.
	Raise func(s *schema.Sequence, id int64) string
}

// JobSettings is a statement, and the names of the settings that it changes.
type JobSettings struct {
	Setup string
	Names []string
}

// StagedColumn is a column of a staging table.
type StagedColumn struct {
	Name string
	Type *value.Type
}

// Comparison is how two values are compared.
type Comparison struct {
	Nulls  bool // NULL equals NULL
	Exact  bool // values that only compare equal, such as 'a' and 'A', do not
	Unique bool // the column is part of a unique key, so its type has "="
}

// Join pairs the rows of a table, called t, with those of a staging table, called b.
type Join struct {
	Table, Staging, On string
	// Indexed says that an index of the table is known to serve On.
	Indexed bool
}

// Assignment gives a quoted column of a Join's table the value of an expression.
type Assignment struct{ Column, Value string }

// Staging keeps the staging tables of one session's bursts. A table T is staged in T__b, followed by
// the id of the process and a number, so that no two sessions share one, and so that those of a process
// that has died can be told and dropped.
type Staging struct {
	cluster *cluster.Cluster
	dialect *StagingDialect
	aside   []*txn.Session // by shard
	tables  map[schema.Name]*stagingTable
	retired []*stagingTable
	cleared []*int // the counts of rows that were many before the current attempt
}

type stagingTable struct {
	name  string // quoted
	shape string
	owner int64
	// rows is how many each shard's table may hold, dead ones included, or noTable.
	rows []int
}

const (
	noTable = -1
	// manyStaged is the number of rows from which a staging table is not worth emptying row by row.
	manyStaged = 2000
)

var (
	stagingCount atomic.Int64
	stagingName  = regexp.MustCompile(`__b_([0-9a-z]+)_[0-9a-z]+$`)
)

// NewStaging returns a Staging that has no tables yet. One goroutine uses it.
func NewStaging() *Staging { return &Staging{tables: map[schema.Name]*stagingTable{}} }

// Close drops the tables, once the session's transaction has ended. What it cannot drop, a later
// process does.
func (s *Staging) Close() {
	for name := range s.tables {
		s.retire(name)
	}
	s.dropRetired()
	for _, session := range s.aside {
		session.Close()
	}
}

func (s *Staging) retire(name schema.Name) {
	s.retired = append(s.retired, s.tables[name])
	delete(s.tables, name)
}

func (s *Staging) dropRetired() {
	s.retired = slices.DeleteFunc(s.retired, func(t *stagingTable) bool {
		for at, rows := range t.rows {
			if rows != noTable && s.drop(at, t.name) == nil {
				t.rows[at] = noTable
			}
		}
		return slices.Max(t.rows) == noTable
	})
}

func (s *Staging) drop(at int, table string) error {
	return s.aside[at].With(at, txn.Write, func(c shard.Conn) error { return s.dialect.Drop(c, table) })
}

// start opens the connections for work outside the transaction, and drops what dead processes have left.
func (s *Staging) start(w *Writer) error {
	s.cluster, s.dialect = w.Cluster, &w.Dialect.Staging
	for at := range w.Databases {
		s.aside = append(s.aside, w.openOwn())
		if err := s.stopLogging(at); err != nil {
			return err
		}
	}
	for at, session := range s.aside {
		rows := shard.Rows{Codec: w.Codec}
		if err := session.Aside(at, shard.Text(s.dialect.List), &rows); err != nil {
			return err
		}
		for _, row := range rows.Values {
			if err := s.sweep(at, string(row[0])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Staging) stopLogging(at int) error {
	session, unlogged := s.aside[at], s.dialect.Unlogged
	if unlogged.Setup == "" {
		return nil
	}
	settings := session.Settings()
	err := session.With(at, txn.Write, func(c shard.Conn) (err error) {
		if err := shard.Exec(c, unlogged.Setup); err != nil {
			return err
		}
		if settings, err = c.Capture(settings, unlogged.Names); err != nil {
			c.Taint(unlogged.Names)
		}
		return err
	})
	if err == nil {
		session.Reset(settings)
	} else if !shard.IsServerError(err) {
		return err
	}
	return nil
}

func (s *Staging) sweep(at int, name string) error {
	match := stagingName.FindStringSubmatch(name)
	if match == nil {
		return nil
	}
	owner, _ := strconv.ParseInt(match[1], 36, 64)
	alive, err := s.cluster.IsAlive(owner)
	if err == nil && !alive {
		_ = s.drop(at, s.dialect.Table(name)) // a transaction in doubt may still hold it
	}
	return err
}

func stagedName(c *schema.Column) string { return "c" + strconv.Itoa(c.Index) + "__b" }

// unstagedName returns the name of the table's column that a name of a staged column stands for.
func unstagedName(t *schema.Table, name string) string {
	if at := slices.IndexFunc(t.Columns, func(c *schema.Column) bool { return stagedName(c) == name }); at >= 0 {
		return t.Columns[at].Name
	}
	return name
}

var numberType = value.Type{SQL: "integer"}

func stagedColumns(t *schema.Table) []StagedColumn {
	columns := []StagedColumn{{stagedChain, &numberType}, {stagedOp, &numberType}}
	for _, c := range t.Columns {
		if !c.Generated {
			columns = append(columns, StagedColumn{stagedName(c), c.Type})
		}
	}
	return columns
}

// tableFor returns the staging table for t as it is now.
func (s *Staging) tableFor(t *schema.Table, shards int) *stagingTable {
	shape, owner := s.dialect.Create("", stagedColumns(t)), s.cluster.ProcessID()
	if old := s.tables[t.Name]; old != nil && old.shape == shape && old.owner == owner {
		return old
	} else if old != nil {
		s.retire(t.Name)
		s.dropRetired()
	}
	const longest = 24 // bytes that leave room for the rest of the name
	stem := strings.ToValidUTF8(t.Name.Name[:min(len(t.Name.Name), longest)], "")
	name := fmt.Sprintf("%s__b_%s_%s", stem, strconv.FormatInt(owner, 36), strconv.FormatInt(stagingCount.Add(1), 36))
	s.tables[t.Name] = &stagingTable{name: s.dialect.Table(name), shape: shape, owner: owner, rows: slices.Repeat([]int{noTable}, shards)}
	return s.tables[t.Name]
}

// ended notes the end of an attempt. If it was undone, tables have got back the many rows that they had.
func (s *Staging) ended(undone bool) {
	for _, rows := range s.cleared {
		if undone && !s.dialect.Aside {
			*rows = manyStaged
		}
	}
	s.cleared = s.cleared[:0]
}

// fill makes portions all that the staging table for t holds on their shards, and returns its quoted name.
func (s *Staging) fill(w *Writer, t *schema.Table, columns []string, portions []portion) (string, error) {
	if s.aside == nil {
		if err := s.start(w); err != nil {
			return "", err
		}
	}
	table := s.tableFor(t, len(w.Databases))
	var emptying []txn.Part
	for _, p := range portions {
		rows := &table.rows[p.shard]
		if *rows == noTable {
			create := shard.Text(s.dialect.Create(table.name, stagedColumns(t)))
			if _, err := s.aside[p.shard].Run(p.shard, txn.Write, create, nil); err != nil {
				return "", fmt.Errorf("creating a staging table for %q on shard %q: %w", t.Label, w.Cluster.Pools[p.shard].Name, err)
			}
		}
		emptying = append(emptying, txn.Part{Shard: p.shard, Request: shard.Text(s.dialect.Empty(table.name, *rows >= manyStaged))})
		if *rows >= manyStaged {
			s.cleared = append(s.cleared, rows)
		}
		if *rows == noTable || *rows >= manyStaged {
			*rows = 0
		}
		*rows += p.count
	}
	l := loading{Writer: w, format: w.Dialect.Bulk.Text, table: table.name, targets: columns, verb: "INSERT"}
	if s.dialect.Aside {
		return table.name, s.fillAside(l, emptying, portions)
	}
	err := w.Tx.RunAll(txn.Write, emptying, func([]shard.Conn) error { return nil })
	if err == nil {
		_, err = l.send(portions)
	}
	return table.name, err
}

func (s *Staging) fillAside(l loading, emptying []txn.Part, portions []portion) error {
	failures := make([]error, len(portions))
	var group sync.WaitGroup
	for i, p := range portions {
		own, w := l, *l.Writer
		own.Writer, w.Session = &w, &Session{Shared: l.Shared, Tx: s.aside[p.shard]}
		group.Go(func() { failures[i] = own.replace(emptying[i].Request, p) })
	}
	group.Wait()
	return cmp.Or(failures...)
}

// replace is send for a table that is emptied first, and that no rollback restores.
func (l *loading) replace(empty *shard.Request, p portion) error {
	if _, err := l.Tx.Run(p.shard, txn.Write, empty, nil); err != nil {
		return err
	}
	results, err := l.stream([]portion{p})
	if err == nil && results[0].Warnings > 0 {
		err = errDoubtful
	}
	if !errors.Is(err, errDoubtful) && !l.Dialect.Bulk.Disabled(err) && !isAboutValue(err) {
		return err
	}
	if _, err := l.Tx.Run(p.shard, txn.Write, empty, nil); err != nil {
		return err
	}
	_, err = l.insertAll([]portion{p})
	return err
}
