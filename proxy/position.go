package proxy

import (
	"cmp"
	"maps"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// forClient makes the position in a PostgreSQL error one in the client's text, or takes it out.
func (f *frame) forClient(err error) error {
	e := sqlerr.From(err)
	if _, positioned := e.Fields['P']; !positioned || f.first && len(f.stmt.Edits) == 0 && f.plan != nil && f.plan.Target == nil && !f.lookups.spans {
		return err
	}
	moved := *e
	moved.Fields = maps.Clone(e.Fields)
	delete(moved.Fields, 'P')
	if f.first && !f.stmt.Prepared {
		if own := sqlerr.From(cmp.Or(f.withSpare(f.anyShard(), f.parseOn), err)); own != e && own.Message == e.Message && own.Fields['P'] != "" {
			moved.Fields['P'] = own.Fields['P']
		}
	}
	return &moved
}

// parseOn has a spare connection check the client's own text. It must not wait for the client's locks.
func (f *frame) parseOn(c shard.Conn) error {
	err := shard.Exec(c, "BEGIN", "SET LOCAL lock_timeout = 1")
	if err == nil {
		_, err = c.Describe(f.stmt.Text.SQL, nil)
	}
	return cmp.Or(shard.Exec(c, "ROLLBACK"), err)
}
