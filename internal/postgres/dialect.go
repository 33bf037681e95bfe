// Package postgres puts together all that PostgreSQL does its own way.
package postgres

import (
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/postgres/commit"
	"github.com/shardway/shardway/internal/postgres/copyfmt"
	"github.com/shardway/shardway/internal/postgres/facade"
	"github.com/shardway/shardway/internal/postgres/handover"
	"github.com/shardway/shardway/internal/postgres/keys"
	"github.com/shardway/shardway/internal/postgres/merge"
	"github.com/shardway/shardway/internal/postgres/relay"
	"github.com/shardway/shardway/internal/postgres/sqlgen"
	"github.com/shardway/shardway/internal/postgres/store"
	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/proxy"
)

// Dialect returns a dialect for one proxy.
func Dialect() proxy.Dialect {
	own := new(store.Store)
	return proxy.Dialect{
		Connect:  wire.NewConnector,
		Listen:   func(s endpoint.Server) proxy.Protocol { return wire.NewListener(s) },
		Handover: handover.Handover{}, Rename: wire.Rename,
		Codec: wire.Codec{}, Keys: keys.Keys{}, Commit: commit.Dialect{}, Store: own, Merge: merge.Dialect{},
		Write: sqlgen.Write(own), Lanes: sqlgen.Lanes(), Split: copyfmt.Split, Join: copyfmt.Join, Facade: facade.Facade{},
		Relay: relay.Relay{}, Blocks: true, Rebinds: true, Elements: sqlgen.Elements, Restore: wire.SetSQL,
	}
}
