// Package admin serves a proxy's status page, its metrics and its health checks over HTTP. It only
// reads, and shows no value of a row or of a statement.
package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/proxy"
)

// Options is what a site reports on.
type Options struct {
	Version string
	Meter   *traffic.Meter
	// Server returns the proxy, or nil while it waits for its shards.
	Server func() *proxy.Server
	// Status and Census ask the servers. They run only when somebody looks, one at a time.
	Status func(context.Context) (Status, error)
	Census func(context.Context) (*advise.Census, error)
}

// Status is what the command "status" has found.
type Status struct {
	Text    string
	InDoubt int
	// Lag is replication's, in seconds, or nil if there is none.
	Lag *float64
}

type site struct {
	Options
	draining <-chan struct{}
	history  history
	status   cached[Status]
	census   cached[*advise.Census]
}

// Serve answers requests until the listener is closed. Once ctx has ended, the proxy is not ready.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	background, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	s := &site{
		Options: o, draining: ctx.Done(),
		status: cached[Status]{ctx: background, read: o.Status, keep: 2 * time.Second},
		census: cached[*advise.Census]{ctx: background, read: o.Census, keep: time.Minute},
	}
	go s.history.record(background, o.Meter)
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", s.page)
	mux.Handle("GET /metrics", s.metrics())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", s.ready)
	server := &http.Server{Handler: mux, ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10}
	defer func() { _ = server.Close() }()
	if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (s *site) ready(w http.ResponseWriter, _ *http.Request) {
	if problem := s.problem(); problem != "" {
		http.Error(w, problem, http.StatusServiceUnavailable)
		return
	}
	_, _ = fmt.Fprintln(w, "ok")
}

// problem returns why the proxy is not ready, or "".
func (s *site) problem() string {
	select {
	case <-s.draining:
		return "draining"
	default:
	}
	if s.Server() == nil {
		return "waiting for the shards"
	}
	var down []string
	for _, pool := range s.pools() {
		if !pool.Health().Answers {
			down = append(down, fmt.Sprintf("shard %q is down", pool.Name))
		}
	}
	return strings.Join(down, "; ")
}

func (s *site) pools() []*shard.Pool {
	if server := s.Server(); server != nil {
		return server.Cluster().Pools
	}
	return nil
}
