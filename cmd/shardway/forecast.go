package main

import (
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/proxy"
)

// forecastLimit is how long status waits for the catalogs that a forecast needs.
const forecastLimit = 10 * time.Second

// readForecast returns nil unless clients go to the source.
func readForecast(ctx context.Context, file *config.Config, s cluster.Status) (*proxy.Forecast, error) {
	if s.Master != cluster.Source || file.Source == "" || !s.HasShapes {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, forecastLimit)
	defer cancel()
	server, err := proxy.Open(ctx, proxy.Options{Config: file, Dialect: dialects[file.Dialect](), Log: logger(slog.LevelError), ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer server.Close()
	return server.Forecast(ctx)
}

func printMaster(out io.Writer, file *config.Config, s cluster.Status) {
	if s.Master != "" && (file.Source != "" || s.Master == cluster.Source) {
		say(out, "master: the %s", s.Master)
	}
	if w := s.Switch; w != nil && w.Holds {
		say(out, "switch: %q is at the step %q, and holds the clients. If it is not running, run it again, or with --abort", w.Command, w.Step)
	} else if w != nil {
		say(out, "switch: %q is at the step %q", w.Command, w.Step)
	}
}

func printForecast(out io.Writer, f *proxy.Forecast) {
	if f == nil {
		return
	}
	say(out, "statement shapes: %d seen, of which the shards would refuse or send everywhere %d", f.Shapes, len(f.Findings))
	for _, finding := range f.Findings {
		verdict := "to every shard"
		if finding.Refused {
			verdict = "refused"
		}
		say(out, "  %s (calls: %d): %s\n    %s", verdict, finding.Calls, finding.Shape, finding.Why)
	}
}
