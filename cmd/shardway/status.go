package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/proxy"
)

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "status",
		Short:   "List the shards, the proxies, the transactions in doubt, and how far replication has come",
		Example: "  shardway status\n  shardway status --json",
		Args:    cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		file, err := config.Load(path)
		if err != nil {
			return err
		}
		s, err := readStatus(cmd.Context(), file)
		if *asJSON {
			return errors.Join(json.NewEncoder(cmd.OutOrStdout()).Encode(s), err)
		}
		s.print(cmd.OutOrStdout(), file)
		return err
	})
}

type status struct {
	cluster.Status
	Forecast    *proxy.Forecast   `json:"forecast,omitempty"`
	Replication *replicate.Status `json:"replication,omitempty"`
	Reshard     *move.Progress    `json:"reshard,omitempty"`
}

// readStatus returns what it could learn, also with an error.
func readStatus(ctx context.Context, file *config.Config) (s status, _ error) {
	var errs [4]error
	o := optionsOf(file, nil)
	if s.Status, errs[0] = cluster.ReadStatus(ctx, o.Cluster()); file.Source != "" {
		s.Replication, errs[1] = replicate.ReadStatus(ctx, o, dialects[file.Dialect].stream)
	}
	s.Forecast, errs[2] = readForecast(ctx, file, s.Status)
	s.Reshard, errs[3] = readFlows(ctx, file, s.Status, s.Replication)
	return s, cmp.Or(errs[:]...)
}

// forecastLimit is how long status waits for the catalogs that a forecast needs.
const forecastLimit = 10 * time.Second

// readForecast returns nil unless clients go to the source.
func readForecast(ctx context.Context, file *config.Config, s cluster.Status) (*proxy.Forecast, error) {
	if s.Master != cluster.Source || file.Source == "" || !s.HasShapes {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, forecastLimit)
	defer cancel()
	server, err := openReadOnly(ctx, file, slog.LevelError)
	if err != nil {
		return nil, err
	}
	defer server.Close()
	return server.Forecast(ctx)
}

// readFlows adds to a status how far the shards' changes have come, on their way back or to new shards.
func readFlows(ctx context.Context, file *config.Config, s cluster.Status, replication *replicate.Status) (p *move.Progress, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	m := newMirror(&replicate.Replication{Config: file})
	if replication != nil && replication.Reversed {
		replication.Lag, err = move.ReadLag(ctx, m, file.Source)
	}
	var spare []config.Shard
	for i, shard := range s.Shards {
		if shard.Up && shard.Partitions != nil && *shard.Partitions == 0 {
			spare = append(spare, file.Shards[i])
		}
	}
	return move.ReadProgress(ctx, m, spare), err
}

func (s status) print(out io.Writer, file *config.Config) {
	printMaster(out, file, s.Status)
	if printStatus(out, s.Status); s.Replication != nil {
		printReplication(out, s.Replication)
	}
	if s.Reshard != nil {
		printProgress(out, s.Reshard)
	}
	printForecast(out, s.Forecast)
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

func printStatus(out io.Writer, s cluster.Status) {
	for _, shard := range s.Shards {
		state := "up"
		if !shard.Up {
			state = "down"
		}
		if shard.Partitions != nil {
			state = fmt.Sprintf("%d partitions, %s", *shard.Partitions, state)
		}
		say(out, "shard %s: %s", shard.Name, state)
	}
	for _, p := range s.Proxies {
		say(out, "proxy %s: process %d on %s, since %s", p.Listen, p.PID, p.Host, p.Started.Format(time.RFC3339))
	}
	say(out, "transactions in doubt: %d", len(s.InDoubt))
	for _, d := range s.InDoubt {
		say(out, "  %s on shard %s, decided by shard %s: %v", d.Branch, d.Shard, d.Decider, d.Verdict)
	}
}

func printReplication(out io.Writer, s *replicate.Status) {
	if !s.Started {
		say(out, `replication: not started; run "shardway replicate"`)
		return
	}
	if s.Reversed {
		say(out, "replication: back to the source, lag %.1f s", s.Lag)
		printJob(out, "integrate", s.Integrate, false)
		return
	}
	say(out, "replication: lag %.1f s, %d of %d tables copied, %d bytes in the spool", s.Lag, s.Copied, s.Copied+len(s.Incomplete), s.SpoolBytes)
	if s.Source != "" {
		say(out, "  source: at %s", s.Source)
	}
	printJob(out, "capture", s.Capture, false)
	printJob(out, "integrate", s.Integrate, s.Suspended)
	if len(s.Incomplete) > 0 {
		say(out, "  incomplete: %s", strings.Join(s.Incomplete, ", "))
	}
	for _, object := range s.NotCarried {
		say(out, "  not carried: %s", object)
	}
}

func printJob(out io.Writer, name string, j replicate.JobStatus, suspended bool) {
	state := "stopped"
	if suspended {
		state = "suspended"
	} else if j.Running {
		state = "running"
	}
	if j.Position != "" {
		state += ", at " + j.Position
	}
	if j.Problem != "" {
		state += ": " + j.Problem
	}
	say(out, "  %s: %s", name, state)
}

func printProgress(out io.Writer, p *move.Progress) {
	what := "reshard from " + strings.Join(p.From, ", ") + " to " + strings.Join(p.To, ", ")
	if p.TablesLeft > 0 {
		say(out, "%s: %d of about %d rows copied, %d tables to go", what, p.Copied, p.Estimate, p.TablesLeft)
	} else {
		say(out, "%s: copied, lag %.1f s", what, p.Lag)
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
