// Package catalog reads a PostgreSQL database's schema from pg_catalog.
//
// It works for any user, under any session settings, inside a transaction or outside one, and
// leaves the session as it was.
package catalog

import (
	"fmt"
	"maps"
	"sync/atomic"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// syntax is how the server spells SQL under plainSettings.
var syntax query.Syntax

// Reader reads the catalogs of one version of PostgreSQL. The zero value is ready, and it is safe for concurrent use.
type Reader struct {
	builtins atomic.Pointer[map[string]schema.Function]
	version  atomic.Int64
}

// Read returns a fresh catalog, without placement, in one round trip.
func (r *Reader) Read(c shard.Conn) (*schema.Catalog, error) {
	b := newBuilder()
	steps := []step{
		{typesSQL, b.addType}, {sequencesSQL, b.addSequence}, {tablesSQL, b.addTable}, {columnsSQL, b.addColumn},
		{parentsSQL, b.addParent}, {partsSQL, b.addPart}, {keysSQL, b.addKey}, {foreignKeysSQL, b.addForeignKey},
		{codeSQL, b.addCode}, {viewsSQL, b.addView}, {triggersSQL, b.addTrigger}, {routinesSQL, b.addRoutine}, {impliedSQL, b.addImplied},
		{castsSQL, b.addCast},
	}
	builtins := r.builtins.Load()
	if builtins == nil {
		builtins = new(keywordFunctions())
		steps = append([]step{{builtinsSQL, func(row shard.Record) { addBuiltin(*builtins, row) }}}, steps...)
		steps = append(steps, step{"SELECT current_setting('server_version_num')", func(row shard.Record) { r.version.Store(row.Int(0)) }})
	}
	if err := run(c, steps); err != nil {
		return nil, fmt.Errorf("reading the catalog: %w", err)
	}
	r.builtins.Store(builtins)
	own := b.catalog.Functions
	b.catalog.Functions = maps.Clone(*builtins)
	for name, f := range own {
		b.catalog.Functions[name] = b.catalog.Functions[name].Merge(f)
	}
	b.catalog.Link(syntax)
	return b.catalog, nil
}

// Version returns the server_version_num of the catalogs that were read.
func (r *Reader) Version() int64 { return r.version.Load() }

// step is a query, and what takes its rows.
type step struct {
	sql string
	add func(shard.Record)
}

// run runs the steps under plainSettings, which end with the group's own transaction or savepoint.
func run(c shard.Conn, steps []step) error {
	before, after := []string{plainSettings}, []string(nil)
	if c.Status() != shard.Idle {
		before = []string{"SAVEPOINT shardway_catalog", plainSettings}
		after = []string{"ROLLBACK TO shardway_catalog", "RELEASE shardway_catalog"}
	}
	statements := before
	for _, s := range steps {
		statements = append(statements, s.sql)
	}
	results, err := shard.QueryGroup(c, wire.Codec{}, append(statements, after...)...)
	if err != nil {
		return err
	}
	for i, s := range steps {
		for _, row := range results[len(before)+i] {
			s.add(row)
		}
	}
	return nil
}
