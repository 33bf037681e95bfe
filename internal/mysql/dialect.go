// Package mysql puts together all that MySQL and MariaDB do their own way.
package mysql

import (
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/mysql/commit"
	"github.com/shardway/shardway/internal/mysql/facade"
	"github.com/shardway/shardway/internal/mysql/handover"
	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/mysql/loadfmt"
	"github.com/shardway/shardway/internal/mysql/merge"
	"github.com/shardway/shardway/internal/mysql/sqlgen"
	"github.com/shardway/shardway/internal/mysql/store"
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/proxy"
)

// Dialect returns a dialect for one proxy.
func Dialect() proxy.Dialect {
	own := new(store.Store)
	return proxy.Dialect{
		Connect:  wire.NewConnector,
		Listen:   func(s endpoint.Server) proxy.Protocol { return wire.NewListener(s) },
		Handover: handover.Handover{},
		Codec:    wire.Codec{}, Keys: keys.Keys{}, Commit: commit.Dialect{}, Store: own, Merge: merge.Dialect{},
		Write: sqlgen.Write(own), Lanes: sqlgen.Lanes(), Split: loadfmt.Split,
		Facade: facade.Facade{},
	}
}
