package proxy

import (
	"context"
	"net"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Dialect is all that one database does its own way.
type Dialect struct {
	Connect func(url, logicalDatabase string) (shard.Connector, error)
	Listen  func(endpoint.Server) Protocol
	Codec   shard.Codec
	Keys    value.Keys
	Commit  txn.Dialect
	Store   cluster.Dialect
	Merge   exec.Dialect
	Write   write.Dialect
	Lanes   lane.Dialect
	Facade  Facade
	// Handover and Rename take a client from one master to another. Rename is given two lists of
	// shard.Numbered, and returns nil if they agree.
	Handover Handover
	Rename   func(shown, own [][][]byte) shard.Renaming
	// Relay is nil where there are no notifications.
	Relay Relay
	// Split and Join read the options of a statement by which a client sends or takes rows in bulk.
	// Join is nil where there is none.
	Split func(*write.Transfer) (write.Splitter, error)
	Join  func(*write.Transfer) (write.Joiner, error)

	// Blocks selects PostgreSQL's transactions over MySQL's: statements sent together share one,
	// an error fails it, and nothing commits it by the way.
	Blocks bool
	// Rebinds says that a prepared statement returns the same rows as a plain one, so that a
	// frequent statement can be prepared with parameters for its literals.
	Rebinds bool
	// Elements appends the elements of an array constant, or reports false. It may be nil.
	Elements func(dst []value.Datum, array value.Datum) ([]value.Datum, bool)
	// Restore returns a statement that gives settings the values they had at login. It may be nil.
	Restore func(s query.Syntax, settings []shard.Setting) string
}

// Protocol serves one client's connection, until that ends or, once ctx has, until it is idle.
type Protocol interface {
	Serve(ctx context.Context, conn net.Conn) error
}
