package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/move"
	mysqlfence "github.com/shardway/shardway/internal/mysql/fence"
	postgresfence "github.com/shardway/shardway/internal/postgres/fence"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

var fencers = map[string]func(shard.Codec) move.Fencer{
	"postgres": func(codec shard.Codec) move.Fencer { return postgresfence.Fencer{Codec: codec} },
	"mysql":    func(codec shard.Codec) move.Fencer { return mysqlfence.Fencer{Codec: codec} },
}

func patienceFlag(command *cobra.Command) *time.Duration {
	return command.Flags().Duration("patience", move.DefaultPatience, "how long to wait for open transactions")
}

func newSwitch(cmd *cobra.Command, server *proxy.Server, file *config.Config, patience time.Duration) *move.Switch {
	sql := dialects[file.Dialect]()
	return &move.Switch{
		Server: server, Config: file, SQL: sql, Fencer: fencers[file.Dialect](sql.Codec), Patience: patience,
		Say: func(format string, args ...any) { say(cmd.OutOrStdout(), format, args...) },
	}
}
