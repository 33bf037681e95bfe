package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/proxy"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "serve",
		Short:   "Run the proxy",
		Long:    "Run the proxy. SIGHUP reloads the file; SIGINT and SIGTERM let open transactions finish, and exit.",
		Example: "  shardway serve --config shardway.yaml",
		Args:    cobra.NoArgs,
	}
	wait := command.Flags().Duration("wait", time.Minute, "how long to wait at the start for shards that are not up yet")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		return serve(cmd.Context(), path, *wait, logger(slog.LevelInfo))
	})
}

func serve(ctx context.Context, path string, wait time.Duration, log *slog.Logger) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)

	file, err := config.Load(path)
	if err != nil {
		return err
	}
	o := optionsOf(file, log)
	var serving atomic.Pointer[proxy.Server]
	if file.Admin != "" {
		o.Meter = new(traffic.Meter)
		stop, err := startAdmin(ctx, o, serving.Load)
		if err != nil {
			return err
		}
		defer stop()
	}
	server, err := openPatiently(ctx, o, wait)
	if server == nil {
		return err
	}
	defer server.Close()
	listener, err := socket.Listen(ctx, file.Listen)
	if err != nil {
		return fmt.Errorf("%w; set `listen` in %s to a free address", err, path)
	}
	serving.Store(server)
	log.Info("serving", "listen", listener.Addr().String(), "database", file.Database, "shards", len(server.Cluster().Pools))
	if at, ok := listener.Addr().(*net.TCPAddr); ok && !at.IP.IsLoopback() && file.TLS == nil {
		log.Warn("other machines can connect, and their statements and rows travel unencrypted: set `tls`", "file", path)
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-hangups:
				reload(ctx, server, path, log)
			}
		}
	}()
	return server.Serve(ctx, listener)
}

// openPatiently waits for shards that do not answer. It returns neither a server nor an error if ctx ends.
func openPatiently(ctx context.Context, o proxy.Options, wait time.Duration) (*proxy.Server, error) {
	for deadline, said := time.Now().Add(wait), ""; ctx.Err() == nil; {
		server, err := proxy.Open(ctx, o)
		if err == nil || ctx.Err() == nil && (!shard.NotUp(err) || time.Now().After(deadline)) {
			return server, err
		}
		if err.Error() != said {
			said = err.Error()
			o.Log.Warn("waiting for the shards", "error", err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return nil, nil
}

func reload(ctx context.Context, server *proxy.Server, path string, log *slog.Logger) {
	file, err := config.Load(path)
	if err == nil {
		err = server.Reload(ctx, file)
	}
	if err != nil {
		log.Error("the file was not reloaded", "error", err)
		return
	}
	log.Info("reloaded", "file", path)
}
