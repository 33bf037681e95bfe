package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// Shape is a statement without its values, that proxies have sent to the source. Its JSON form is a
// stored format.
type Shape struct {
	SQL        string       `json:"sql"`
	Syntax     query.Syntax `json:"syntax"`
	SearchPath []string     `json:"search_path,omitempty"`
	Calls      int64        `json:"-"`
}

func (s Shape) digest() int64 { return int64(xxhash.Sum64String(s.SQL) >> 1) }

// AddShapes stores shapes, and adds to their calls.
func (c *Cluster) AddShapes(ctx context.Context, shapes []Shape) error {
	s, table := c.store, c.store.Table("shape")
	statements := s.Begin()
	for _, shape := range slices.SortedFunc(slices.Values(shapes), func(a, b Shape) int { return cmp.Compare(a.digest(), b.digest()) }) {
		document, _ := json.Marshal(shape) // it holds only plain values
		statements = append(statements, s.InsertNew(table, fmt.Sprintf("(%d, 0, '%x')", shape.digest(), document)),
			fmt.Sprintf("UPDATE %s SET calls = calls + %d WHERE digest = %d", table, shape.Calls, shape.digest()))
	}
	return Borrow(ctx, c.Pools[0], func(conn shard.Conn) error {
		exists, err := s.Exists(conn, table)
		if err == nil && !exists {
			err = s.create(conn, table, "digest bigint PRIMARY KEY, calls bigint NOT NULL, document text NOT NULL")
		}
		if err != nil {
			return err
		}
		return shard.Exec(conn, append(statements, "COMMIT")...)
	})
}

// Shapes returns the stored shapes.
func (c *Cluster) Shapes(ctx context.Context) (shapes []Shape, err error) {
	err = Borrow(ctx, c.Pools[0], func(conn shard.Conn) error {
		rows, err := c.store.query(conn, "SELECT calls, document FROM %s", c.store.Table("shape"))
		for _, row := range rows {
			if shape := (Shape{Calls: row.Int(0)}); json.Unmarshal(unhex(row[1]), &shape) == nil {
				shapes = append(shapes, shape)
			}
		}
		return c.store.unlessLacking(err)
	})
	return shapes, err
}

// Planned returns the catalog of another database, as if its tables were placed on the shards.
func (c *Cluster) Planned(conn shard.Conn) (*schema.Catalog, error) {
	catalog, err := c.store.ReadCatalog(conn)
	if err != nil {
		return nil, err
	}
	l := layout.New(c.file.Load(), c.store.DefaultSchema())
	if err := l.Adopt(c.file.Load()); err != nil {
		return nil, err
	}
	s, err := c.resolve(catalog, l, layout.Options{Drops: true, HasRows: func(*schema.Table) (bool, error) { return false, nil }})
	if err != nil {
		return nil, err
	}
	return s.catalog, nil
}
