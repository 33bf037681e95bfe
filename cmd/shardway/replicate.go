package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/move"
	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/proxy"
)

func replicateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replicate",
		Short: "Copy the source to the shards, and follow its changes",
		Long: "Check the source, create its tables on the shards, copy them, and follow its changes.\n" +
			"After a cut-over, keep the source equal to the shards.\n" +
			"It may be stopped or killed at any time, and goes on from there when it is run again.",
		Example: "  shardway replicate\n  shardway replicate --until-caught-up\n  shardway replicate --only capture --from 2027-01-02T15:04:05Z",
		Args:    cobra.NoArgs,
	}
	var o replicate.Options
	flags := command.Flags()
	flags.BoolVar(&o.UntilCaughtUp, "until-caught-up", false, "exit once everything committed before the start is on the shards")
	only := flags.String("only", "", "run only one `JOB`: capture or integrate")
	from := flags.String("from", "", "rewind capture, or skip ahead, to a `TIME` or to now")
	remove := flags.Bool("remove", false, "take away the slots, the publications and the spool; after a cut-over, give up the way back")
	for _, other := range []string{"until-caught-up", "only", "from"} {
		command.MarkFlagsMutuallyExclusive("remove", other)
	}
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		o.Capture, o.Integrate, o.Now = *only == "" || *only == "capture", *only == "" || *only == "integrate", *from == "now"
		switch {
		case !o.Capture && !o.Integrate:
			return fmt.Errorf("--only is capture or integrate, not %q", *only)
		case flags.Changed("from") && !o.Capture:
			return errors.New("--from moves capture, so it cannot go with --only integrate")
		case flags.Changed("from") && !o.Now:
			o.From, err = parseTime(*from)
		}
		return err
	}
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		ctx := cmd.Context()
		err, started := move.ErrOutdated, false
		for errors.Is(err, move.ErrOutdated) {
			err = withReplication(ctx, path, func(r *replicate.Replication) error {
				s := move.NewStream(newMirror(r))
				defer s.Close()
				if *remove {
					return s.Remove(ctx, newSwitch(cmd, newMirror(r), 0).Unfence)
				} else if _, err := s.Reversed(ctx); err != nil {
					return err
				}
				started = true
				return s.Run(ctx, o)
			})
		}
		switch {
		case errors.Is(err, replicate.ErrFinal) && started && !o.UntilCaughtUp:
			say(cmd.OutOrStdout(), "the way back was given up")
			return nil
		case err == nil && *remove:
			say(cmd.OutOrStdout(), "removed")
		case err == nil:
			say(cmd.OutOrStdout(), "caught up")
		case ctx.Err() != nil && !*remove && !o.UntilCaughtUp: // it was told to stop
			return nil
		}
		return err
	})
}

// parseTime reads a time of the past. Without a zone it is local.
func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{"15:04:05Z07:00", "15:04:05Z0700", "15:04:05Z07", "15:04:05 Z07:00", "15:04:05 Z0700", "15:04:05", "15:04Z07:00", "15:04"} {
		for _, layout := range []string{"2006-01-02T" + layout, "2006-01-02 " + layout, time.DateOnly} {
			t, err := time.ParseInLocation(layout, strings.Replace(text, " UTC", "Z", 1), time.Local)
			switch {
			case err != nil:
			case time.Until(t) > time.Minute:
				return t, fmt.Errorf("--from %s is in the future: check its zone, or use --from now", t.Format(time.RFC3339))
			case t.Year() > 1:
				return t, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("--from is now or a time such as 2027-01-02T15:04:05Z, not %q", text)
}

// withStream runs a command on the changes of a file's master.
func withStream(ctx context.Context, path string, run func(*move.Stream) error) error {
	return withReplication(ctx, path, func(r *replicate.Replication) error {
		s := move.NewStream(newMirror(r))
		defer s.Close()
		return run(s)
	})
}

// withReplication runs a command on the source and the shards of a file.
func withReplication(ctx context.Context, path string, run func(*replicate.Replication) error) error {
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	if file.Source == "" {
		return file.Errorf(0, `"source" is missing. Add the URL of the database to copy, as in source: %s://owner:secret@db/shop`, file.Dialect)
	}
	return withShards(ctx, file, run)
}

// withShards is withReplication for a file that need not have a source.
func withShards(ctx context.Context, file *config.Config, run func(*replicate.Replication) error) error {
	limitMemory()
	o := optionsOf(file, logger(slog.LevelInfo))
	server, err := proxy.Open(ctx, o)
	if err != nil {
		return err
	}
	defer server.Close()
	defer runBackground(ctx, server)()
	r, err := replicate.New(o, dialects[file.Dialect].stream, server)
	if err != nil {
		return err
	}
	if r.Source != nil {
		defer r.Source.Close()
	}
	r.Copier = newMirror(r)
	return run(r)
}
