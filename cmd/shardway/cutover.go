package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/shard"
)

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

func patienceFlag(command *cobra.Command) *time.Duration {
	return command.Flags().Duration("patience", move.DefaultPatience, "how long to wait for open transactions")
}

// newSwitch makes a mirror share the switch's reserve of connections.
func newSwitch(cmd *cobra.Command, m *refresh.Mirror, patience time.Duration) *move.Switch {
	reserve := &shard.Reserve{Open: m.SQL.Connect, Database: m.Config.Database}
	m.SQL.Connect = reserve.Connect
	return &move.Switch{
		Server: m.Server, Config: m.Config, SQL: m.SQL, Fencer: dialects[m.Config.Dialect].fencer, Reserve: reserve, Patience: patience,
		Say: func(format string, args ...any) { say(cmd.OutOrStdout(), format, args...) },
	}
}
