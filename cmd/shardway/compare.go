package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/refresh"
)

func compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "compare",
		Example: "  shardway compare\n  shardway compare --table invoice",
		Short:   "Compare the source with the shards, and name the rows that differ",
		Long:    "Compare the source with the shards while both are live, and name the rows that differ. Exits with 1 if any do.",
		Args:    cobra.NoArgs,
	}
	tables := command.Flags().StringArray("table", nil, "the `TABLE` to compare; may be repeated (default: all)")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		return withStream(cmd.Context(), path, func(s *move.Stream) error {
			var differing, behind int
			err := s.Compare(cmd.Context(), *tables, func(v *refresh.Verdict) {
				printVerdict(cmd.OutOrStdout(), v)
				if v.Behind {
					behind++
				} else if !v.Equal() {
					differing++
				}
			})
			if reversed, _ := s.Reversed(cmd.Context()); reversed && differing > 0 {
				err = errors.Join(err, fmt.Errorf(`tables that differ: %d. "shardway replicate" now gives the source the shards' rows`, differing))
			} else if differing > 0 {
				err = errors.Join(err, fmt.Errorf(`tables that differ: %d. "shardway refresh --table NAME" makes one equal`, differing))
			}
			if behind > 0 {
				err = errors.Join(err, fmt.Errorf(`tables that lag: %d. Start "shardway replicate", and compare again`, behind))
			}
			return err
		})
	})
}

func printVerdict(out io.Writer, v *refresh.Verdict) {
	counts := fmt.Sprintf("%d rows, %d missing, %d extra, %d changed", v.Rows, v.Missing, v.Extra, v.Changed)
	switch {
	case v.Equal():
		say(out, "%s: %d rows, equal", v.Label, v.Rows)
	case v.Fault != "":
		say(out, "%s: %s", v.Label, v.Fault)
	case v.Behind:
		say(out, "%s: lags behind the source, since replicate is not running: %s", v.Label, counts)
	default:
		say(out, "%s: %s", v.Label, counts)
	}
	for _, row := range v.Named {
		say(out, "  %s", row)
	}
	if more := v.Missing + v.Extra + v.Changed - int64(len(v.Named)); more > 0 {
		say(out, "  and %d more", more)
	}
}
