package cluster

import (
	"encoding/hex"
	"fmt"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// format is the version of everything that shardway stores on the shards.
const format = 1

// store reads and writes shardway's own tables, in SQL that both databases take.
type store struct {
	Dialect
	codec  shard.Codec
	syntax query.Syntax
}

// identity says which shard of which cluster a database is.
type identity struct {
	format               int64
	cluster, name, first string
}

// state is the stored layout.
type state struct {
	version  int64
	stamp    int64 // random, and new with each version
	document []byte
	// pending is a statement that has begun to reach the shards, and done how many it has passed.
	pending []byte
	done    int
}

func (s store) query(c shard.Conn, sql string, args ...any) ([]shard.Record, error) {
	results, err := shard.QueryGroup(c, s.codec, fmt.Sprintf(sql, args...))
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// bytes returns a constant; nil is NULL.
func (s store) bytes(b []byte) string {
	if b == nil {
		return "NULL"
	}
	return string(s.syntax.AppendBytes(nil, b))
}

// unhex is the reverse of Dialect.Hex; NULL is nil.
func unhex(text []byte) []byte {
	b, _ := hex.AppendDecode(nil, text) // the server spelled it
	return b
}

// identity returns nil for a database that is no shard.
func (s store) identity(c shard.Conn) (*identity, error) {
	rows, err := s.query(c, "SELECT format, %s, %s, %s FROM %s", s.Hex("cluster"), s.Hex("name"), s.Hex("first_shard"), s.Table("shard"))
	if len(rows) == 0 {
		return nil, s.unlessLacking(err)
	}
	row := rows[0]
	return &identity{row.Int(0), string(unhex(row[1])), string(unhex(row[2])), string(unhex(row[3]))}, nil
}

// claim gives a database an identity unless it has one, and returns the one that it then has.
func (s store) claim(c shard.Conn, id identity) (*identity, error) {
	if err := s.Install(c); err != nil {
		return nil, err
	}
	row := fmt.Sprintf("(1, %d, %s, %s, %s)", id.format, s.bytes([]byte(id.cluster)), s.bytes([]byte(id.name)), s.bytes([]byte(id.first)))
	if err := shard.Exec(c, s.InsertNew(s.Table("shard"), row)); err != nil {
		return nil, err
	}
	return s.identity(c)
}

// state returns nil where no layout is stored.
func (s store) state(c shard.Conn) (*state, error) {
	rows, err := s.query(c, "SELECT version, stamp, %s, %s, done FROM %s", s.Hex("document"), s.Hex("pending"), s.Table("layout"))
	if len(rows) == 0 {
		return nil, s.unlessLacking(err)
	}
	row := rows[0]
	return &state{row.Int(0), row.Int(1), unhex(row[2]), unhex(row[3]), int(row.Int(4))}, nil
}

// mustState is state for the first shard of a cluster that is set up.
func (s store) mustState(c shard.Conn) (*state, error) {
	st, err := s.state(c)
	if st == nil && err == nil {
		err = fmt.Errorf("the placement is gone from %s on the first shard: restore it", s.Table("layout"))
	}
	return st, err
}

func (s store) unlessLacking(err error) error {
	if s.Lacks(err) {
		return nil
	}
	return err
}

// begin stores the first layout, unless another proxy was first.
func (s store) begin(c shard.Conn, secret string, document []byte) error {
	return shard.Exec(c,
		s.InsertNew(s.Table("secret"), "(1, "+s.syntax.QuoteString(secret)+")"),
		s.InsertNew(s.Table("layout"), "(1, 1, 0, "+s.bytes(document)+", NULL, NULL, 0)"))
}

func (s store) secret(c shard.Conn) (string, error) {
	rows, err := s.query(c, "SELECT secret FROM %s", s.Table("secret"))
	if len(rows) == 0 {
		return "", err
	}
	return rows[0].Text(0), nil
}

// set changes columns of the stored layout.
func (s store) set(c shard.Conn, assignments string, args ...any) error {
	return shard.Exec(c, "UPDATE "+s.Table("layout")+" SET "+fmt.Sprintf(assignments, args...))
}

// create makes a table, which another process may be making too.
func (s store) create(c shard.Conn, table, columns string) error {
	err := shard.Install(c, "CREATE TABLE IF NOT EXISTS "+table+" ("+columns+")")
	if shard.IsServerError(err) {
		if exists, _ := s.Exists(c, table); exists {
			return nil
		}
	}
	return err
}
