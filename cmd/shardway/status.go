package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	o := proxy.Options{Config: file, Dialect: dialects[file.Dialect]()}
	if s.Status, errs[0] = cluster.ReadStatus(ctx, o.Cluster()); file.Source != "" {
		s.Replication, errs[1] = replicate.ReadStatus(ctx, o, streams[file.Dialect])
	}
	s.Forecast, errs[2] = readForecast(ctx, file, s.Status)
	s.Reshard, errs[3] = readFlows(ctx, file, s.Status, s.Replication)
	return s, cmp.Or(errs[:]...)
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
