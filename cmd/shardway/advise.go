package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

func adviseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "advise --source URL",
		Short:   "Propose a placement for an existing database",
		Long:    `Print a "tables" section for an existing database, from its schema and a sample of its rows, with the reasons as comments.`,
		Example: "  shardway advise --source postgres://owner:secret@db/shop >> shardway.yaml",
		Args:    cobra.NoArgs,
	}
	source := command.Flags().String("source", "", "the database's `URL`")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		if *source == "" {
			return errors.New("--source is missing. Give the URL of the database, as in postgres://owner:secret@db/shop")
		}
		dialect, err := config.CheckURL("--source", *source)
		if err != nil {
			return err
		}
		return failed(withReader(cmd.Context(), dialect, []string{*source}, func(r advise.Reader, conns []shard.Conn) error {
			advice, err := r.Advise(conns[0])
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), advice)
			}
			return err
		}))
	}
	return command
}

// withReader calls read with a connection to the database at each URL.
func withReader(ctx context.Context, dialect string, urls []string, read func(advise.Reader, []shard.Conn) error) error {
	d := dialects[dialect].sql()
	conns := make([]shard.Conn, len(urls))
	for i, url := range urls {
		connector, err := d.Connect(url, "source")
		if err == nil {
			conns[i], err = connector.Connect(ctx, shard.Login{})
		}
		if err != nil {
			return fmt.Errorf("cannot connect: %w", err)
		}
		defer conns[i].Close()
		defer context.AfterFunc(ctx, conns[i].Close)()
	}
	return read(advise.Reader{Dialect: dialects[dialect].dumper, Store: d.Store, Codec: d.Codec, Keys: d.Keys}, conns)
}

// warnOfKeys names the keys that would put most rows on one shard. It samples the source if there is one.
func warnOfKeys(ctx context.Context, out io.Writer, server *proxy.Server) error {
	file, catalog := server.Config(), server.Catalog()
	urls, where := []string{file.Source}, "source"
	if file.Source == "" {
		urls, where = urlsOf(file, catalog.Shards), "shards"
	}
	err := withReader(ctx, file.Dialect, urls, func(r advise.Reader, conns []shard.Conn) error {
		warnings, err := r.Warnings(conns, file, catalog)
		for _, warning := range warnings {
			say(out, "warning: %s", warning)
		}
		return err
	})
	if err != nil {
		say(out, "warning: the keys were not checked, since the %s could not be sampled: %v", where, err)
	}
	return ctx.Err()
}
