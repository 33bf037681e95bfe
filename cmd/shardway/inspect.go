package main

import (
	"cmp"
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

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Check the file, the servers' settings, the users and the schemas",
		Args:  cobra.NoArgs,
	}
	rows := command.Flags().Bool("rows", false, "also check that every row and directory entry is where it belongs")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		return inspect(cmd.Context(), path, func(server *proxy.Server) error {
			problems, err := server.Cluster().Check(cmd.Context(), *rows)
			problems = append(problems, server.CheckUsers(cmd.Context())...)
			problems = append(problems, checkSource(cmd.Context(), path)...)
			for _, problem := range problems {
				say(cmd.OutOrStdout(), "%s", problem)
			}
			switch {
			case err != nil:
				return err
			case len(problems) > 0:
				return fmt.Errorf("problems found: %d", len(problems))
			}
			if err := warnOfKeys(cmd.Context(), cmd.OutOrStdout(), server, path); err != nil {
				return err
			}
			say(cmd.OutOrStdout(), "ok")
			return nil
		})
	})
}

func explainCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:     "explain SQL",
		Short:   "Print a statement's shards, the reason, and the SQL that each would get",
		Example: `  shardway explain "SELECT * FROM customer WHERE id = 7"`,
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, path string, args []string) error {
		return inspect(cmd.Context(), path, func(server *proxy.Server) error {
			steps, err := server.Explain(cmd.Context(), args[0])
			for _, step := range steps {
				say(cmd.OutOrStdout(), "shard %s (%s)\n  %s", step.Shard, step.Reason, step.SQL)
			}
			return err
		})
	})
}

func statusCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "List the shards, the proxies, the transactions in doubt, and how far replication has come",
		Args:  cobra.NoArgs,
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		file, err := config.Load(path)
		if err != nil {
			return err
		}
		var s struct {
			cluster.Status
			Forecast    *proxy.Forecast   `json:"forecast,omitempty"`
			Replication *replicate.Status `json:"replication,omitempty"`
			Reshard     *move.Progress    `json:"reshard,omitempty"`
		}
		o := proxy.Options{Config: file, Dialect: dialects[file.Dialect]()}
		if s.Status, err = cluster.ReadStatus(cmd.Context(), o.Cluster()); file.Source != "" {
			var failed error
			s.Replication, failed = replicate.ReadStatus(cmd.Context(), o, streams[file.Dialect])
			err = cmp.Or(err, failed)
		}
		var unjudged error
		s.Forecast, unjudged = readForecast(cmd.Context(), file, s.Status)
		err = cmp.Or(err, unjudged)
		var unread error
		s.Reshard, unread = readFlows(cmd.Context(), file, s.Status, s.Replication)
		if err = cmp.Or(err, unread); *asJSON {
			return errors.Join(json.NewEncoder(cmd.OutOrStdout()).Encode(s), err)
		}
		printMaster(cmd.OutOrStdout(), file, s.Status)
		defer printForecast(cmd.OutOrStdout(), s.Forecast)
		if printStatus(cmd.OutOrStdout(), s.Status); s.Replication != nil {
			printReplication(cmd.OutOrStdout(), s.Replication)
		}
		if s.Reshard != nil {
			printProgress(cmd.OutOrStdout(), s.Reshard)
		}
		return err
	})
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

func say(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
