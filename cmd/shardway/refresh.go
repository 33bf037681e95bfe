package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
)

// maxParallel keeps a refresh within the connections of a shard's pool.
const maxParallel = 16

func defaultParallel() int { return min(max(runtime.NumCPU(), 2), 4) }

func newMirror(r *replicate.Replication) *refresh.Mirror {
	d := dialects[r.Config.Dialect]
	return &refresh.Mirror{Replication: r, Dialect: d.dumper, SQL: d.sql(), Parallel: defaultParallel(), Progress: newRowsBar}
}

func refreshCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "refresh",
		Short: "Copy the source's tables to the shards, while it takes writes",
		Long: "Copy the source's tables to the shards, while it takes writes. Integrate is suspended meanwhile.\n" +
			"Of a table that the shards already have, only the rows that differ are written.",
		Example: "  shardway refresh --table invoice --where \"id > 1000\"",
		Args:    cobra.NoArgs,
	}
	var request refresh.Request
	flags := command.Flags()
	flags.StringArrayVar(&request.Tables, "table", nil, "the `TABLE` to refresh; may be repeated (default: all)")
	flags.StringVar(&request.Where, "where", "", "refresh only the rows that meet this `SQL` condition; implies --skip no")
	skip := flags.String("skip", string(replicate.SkipBoth), "who skips the changes from before: capture and integrate (rw), integrate (wo), or neither (no)")
	parallel := flags.Int("parallel", defaultParallel(), "copy `N` tables or ranges at a time")
	command.PreRunE = func(*cobra.Command, []string) error {
		if request.Skip = replicate.Skip(*skip); flags.Changed("where") && !flags.Changed("skip") {
			request.Skip = replicate.SkipNone
		}
		switch {
		case request.Skip != replicate.SkipBoth && request.Skip != replicate.SkipIntegrate && request.Skip != replicate.SkipNone:
			return fmt.Errorf("--skip is rw, wo or no, not %q", *skip)
		case flags.Changed("where") && request.Skip != replicate.SkipNone:
			return fmt.Errorf("--where cannot go with --skip %s, which would lose the changes to all other rows. Use --skip no, or leave it out", *skip)
		case flags.Changed("where") && request.Where == "":
			return errors.New("--where is empty. Give a condition, or leave it out")
		case *parallel < 1 || *parallel > maxParallel:
			return fmt.Errorf("--parallel is from 1 to %d, not %d", maxParallel, *parallel)
		}
		return nil
	}
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		return withReplication(cmd.Context(), path, func(r *replicate.Replication) error {
			mirror := newMirror(r)
			mirror.Parallel = *parallel
			outcome, err := mirror.Run(cmd.Context(), request)
			if errors.Is(err, context.Canceled) {
				return errors.New("the refresh was interrupted. Its tables count as incomplete until it is run again")
			} else if err == nil {
				printOutcome(cmd.OutOrStdout(), outcome)
			}
			return err
		})
	})
}

func printOutcome(out io.Writer, outcome *refresh.Outcome) {
	for _, t := range outcome.Tables {
		say(out, "%s: %d rows, %d written, %d deleted", t.Label, t.Rows, t.Written, t.Deleted)
	}
	for _, label := range outcome.Dropped {
		say(out, "%s: dropped, as on the source", label)
	}
	for _, o := range outcome.Left {
		say(out, "not carried: %s", o)
	}
}
