package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/admin"
	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/socket"
	"github.com/shardway/shardway/proxy"
)

// startAdmin serves the file's admin address until stop is called. server returns nil until there is one.
func startAdmin(ctx context.Context, o proxy.Options, server func() *proxy.Server) (stop func(), err error) {
	listener, err := socket.Listen(ctx, o.Config.Admin)
	if err != nil {
		return nil, fmt.Errorf("%w; set `admin` in %s to a free address", err, o.Config.Path)
	}
	o.Log.Info("reporting", "admin", listener.Addr().String())
	site := admin.Options{
		Version: version(), Meter: o.Meter, Server: server,
		Status: func(ctx context.Context) (admin.Status, error) { return adminStatus(ctx, server().Config()) },
		Census: func(ctx context.Context) (*advise.Census, error) { return takeCensus(ctx, server()) },
	}
	go func() {
		if err := admin.Serve(ctx, listener, site); err != nil {
			o.Log.Error("the admin address no longer answers", "error", err)
		}
	}()
	return func() { _ = listener.Close() }, nil
}

func adminStatus(ctx context.Context, file *config.Config) (admin.Status, error) {
	s, err := readStatus(ctx, file)
	var text strings.Builder
	s.print(&text, file)
	status := admin.Status{Text: text.String(), InDoubt: len(s.InDoubt)}
	if s.Replication != nil && s.Replication.Started {
		status.Lag = &s.Replication.Lag
	}
	return status, err
}

func takeCensus(ctx context.Context, server *proxy.Server) (census *advise.Census, err error) {
	file, catalog := server.Config(), server.Catalog()
	err = withReader(ctx, file.Dialect, urlsOf(file, catalog.Shards), func(r advise.Reader, conns []shard.Conn) (err error) {
		census, err = r.Census(conns, catalog)
		return err
	})
	return census, err
}

// urlsOf returns the URLs of shards that the file has.
func urlsOf(file *config.Config, names []string) []string {
	urls := make([]string, len(names))
	for _, s := range file.Shards {
		if at := slices.Index(names, s.Name); at >= 0 {
			urls[at] = s.URL
		}
	}
	return urls
}
