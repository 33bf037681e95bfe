package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/replicate"
)

func reshardCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "reshard --from A,B --to C,D,E",
		Short: "Move some shards' partitions to empty shards, under live traffic",
		Long: "Move some shards' partitions to empty shards, under live traffic. Add those to the file first, and send each proxy SIGHUP.\n" +
			"The old shards are left fenced. If it is stopped or killed, run it again to finish, or with --abort.",
		Example: "  shardway reshard --from a --to c,d --dry-run\n  shardway reshard --from a,b --to c,d,e\n  shardway reshard --abort",
		Args:    cobra.NoArgs,
	}
	flags := command.Flags()
	from := flags.StringSlice("from", nil, "the `SHARDS` that give up their partitions")
	to := flags.StringSlice("to", nil, "the empty `SHARDS` that get them")
	dryRun := flags.Bool("dry-run", false, "check and show the plan, and change nothing")
	abort := flags.Bool("abort", false, "give up the reshard that is under way, and empty its new shards")
	patience := patienceFlag(command)
	command.MarkFlagsMutuallyExclusive("dry-run", "abort")
	command.PreRunE = func(*cobra.Command, []string) error {
		if named := len(*from) > 0 && len(*to) > 0; !named && (!*abort || len(*from)+len(*to) > 0) {
			return errors.New("--from and --to must each name a shard, or several with commas between")
		}
		return nil
	}
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		file, err := config.Load(path)
		if err != nil {
			return err
		}
		return withShards(cmd.Context(), file, func(r *replicate.Replication) error {
			mirror := newMirror(r)
			reshard := &move.Reshard{Switch: newSwitch(cmd, mirror, *patience), Mirror: mirror, From: *from, To: *to}
			switch {
			case *dryRun:
				return reshard.Show(cmd.Context())
			case *abort:
				return reshard.Abort(cmd.Context())
			}
			return reshard.Run(cmd.Context())
		})
	})
}
