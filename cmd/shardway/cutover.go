package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/move"
	mysqlfence "github.com/shardway/shardway/internal/mysql/fence"
	postgresfence "github.com/shardway/shardway/internal/postgres/fence"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
)

var fencers = map[string]move.Fencer{
	"postgres": postgresfence.Fencer{},
	"mysql":    mysqlfence.Fencer{},
}

func cutoverCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cutover",
		Short: "Make the shards the master, or the source again, under live traffic",
		Long: "Verify the copy, hold the clients for a moment, fence the source, and make the shards the master.\n" +
			"replicate must be running. If the command is killed, run it again, or with --abort.",
		Example: "  shardway cutover --dry-run\n  shardway cutover\n  shardway cutover --back",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	back := flags.Bool("back", false, "make the source the master again")
	abort := flags.Bool("abort", false, "give up a cut-over that was cut short")
	dryRun := flags.Bool("dry-run", false, "show the plan, and change nothing")
	patience := patienceFlag(command)
	command.MarkFlagsMutuallyExclusive("abort", "dry-run")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		ctx := cmd.Context()
		return withReplication(ctx, path, func(r *replicate.Replication) error {
			mirror := newMirror(r)
			c := move.Cutover{
				Switch: newSwitch(cmd, mirror, *patience), Mirror: mirror, Stream: move.NewStream(mirror),
				Report: func(v *refresh.Verdict) { printVerdict(cmd.OutOrStdout(), v) },
			}
			defer c.Stream.Close()
			switch {
			case *abort:
				return c.Abort(ctx)
			case *dryRun:
				return c.Show(ctx, *back)
			}
			return c.Run(ctx, *back)
		})
	})
}

// loading is the Follower of a load, which cannot be held.
func loading(m cluster.Move) cluster.Standing {
	if m.Step == "" || m.Step == cluster.Preparing {
		return cluster.Standing{}
	}
	return cluster.Standing{Obstacle: "is a load that has not ended"}
}

// mayLoad refuses while the shards are only a copy, or may soon be.
func mayLoad(c *cluster.Cluster) error {
	switch m := c.Move(); {
	case c.SourceIsMaster():
		return errors.New(`"source" is the master, and what is written to the shards would be lost. Load the source, or run "shardway cutover" first`)
	case m.Step != "" && m.Step != cluster.Preparing:
		return m.Unfinished()
	}
	return nil
}

func patienceFlag(command *cobra.Command) *time.Duration {
	return command.Flags().Duration("patience", move.DefaultPatience, "how long to wait for open transactions")
}

// newSwitch makes a mirror share the switch's reserve of connections.
func newSwitch(cmd *cobra.Command, m *refresh.Mirror, patience time.Duration) *move.Switch {
	reserve := &shard.Reserve{Open: m.SQL.Connect, Database: m.Config.Database}
	m.SQL.Connect = reserve.Connect
	return &move.Switch{
		Server: m.Server, Config: m.Config, SQL: m.SQL, Fencer: fencers[m.Config.Dialect], Reserve: reserve, Patience: patience,
		Say: func(format string, args ...any) { say(cmd.OutOrStdout(), format, args...) },
	}
}
