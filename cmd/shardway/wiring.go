package main

import (
	"context"
	"log/slog"
	"sync"

	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/mysql"
	mysqldump "github.com/shardway/shardway/internal/mysql/dump"
	mysqlfence "github.com/shardway/shardway/internal/mysql/fence"
	mysqlstream "github.com/shardway/shardway/internal/mysql/stream"
	"github.com/shardway/shardway/internal/postgres"
	postgresdump "github.com/shardway/shardway/internal/postgres/dump"
	postgresfence "github.com/shardway/shardway/internal/postgres/fence"
	postgresstream "github.com/shardway/shardway/internal/postgres/stream"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/proxy"
)

// database is the parts of one dialect that the commands wire together.
type database struct {
	sql    func() proxy.Dialect
	stream replicate.Dialect
	dumper dumper
	fencer move.Fencer
}

// dumper is how a source's schema and rows are read.
type dumper interface {
	refresh.Dialect
	advise.Dialect
}

var dialects = map[string]*database{
	"postgres": {
		sql:    postgres.Dialect,
		stream: postgresstream.Dialect{},
		dumper: postgresdump.Dialect{},
		fencer: postgresfence.Fencer{},
	},
	"mysql": {
		sql:    mysql.Dialect,
		stream: mysqlstream.Dialect{},
		dumper: mysqldump.Dialect{},
		fencer: mysqlfence.Fencer{},
	},
}

// optionsOf returns the options of a proxy for a file.
func optionsOf(file *config.Config, log *slog.Logger) proxy.Options {
	return proxy.Options{Config: file, Dialect: dialects[file.Dialect].sql(), Log: log}
}

// openReadOnly opens the shards of a file, and changes nothing there.
func openReadOnly(ctx context.Context, file *config.Config, level slog.Level) (*proxy.Server, error) {
	o := optionsOf(file, logger(level))
	o.ReadOnly = true
	return proxy.Open(ctx, o)
}

// runBackground does the cluster's background work for a command that serves no clients, until stop
// is called. It outlasts ctx, since a command that is interrupted still has its commits to finish.
func runBackground(ctx context.Context, server *proxy.Server) (stop func()) {
	background, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var work sync.WaitGroup
	work.Go(func() { server.Cluster().Run(background) })
	return func() {
		cancel()
		work.Wait()
	}
}
