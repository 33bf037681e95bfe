package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/load"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/proxy"
	"github.com/shardway/shardway/rewrite"
)

// loadFlags is the load command's flags.
type loadFlags struct {
	load.Options
	encoding, decimal, rejects string
}

func loadCommand() *cobra.Command {
	var f loadFlags
	command := &cobra.Command{
		Use:   "load --table T FILE",
		Short: "Load a delimited file into a table, all or nothing",
		Long: "Load a delimited file, whose header names the columns, into a table. FILE may be gzipped, or - for standard input.\n" +
			"The result is that of applying the lines in order, on all shards or on none.",
		Example: "  shardway load --table customer customers.csv\n" +
			"  shardway load --table stock --op insertupdate --rejects bad.csv stock.csv.gz",
		Args:    cobra.ExactArgs(1),
		PreRunE: func(_ *cobra.Command, args []string) error { return f.check(args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&f.Table, "table", "", "the table `T` to load")
	flags.StringVar((*string)(&f.Op), "op", string(load.Insert), "`OP`: insert, update, insertupdate or updateinsert")
	flags.StringVar((*string)(&f.Identity), "identity", string(rewrite.SystemIdentity), "`WHO` supplies the identity column: system or user")
	flags.StringVar(&f.rejects, "rejects", "", "set bad rows aside in `FILE`, and load the rest")
	flags.BoolVar(&f.DryRun, "dry-run", false, "check the values, show the WHERE columns and the spread over shards, and write nothing")
	flags.StringVar(&f.encoding, "encoding", "utf-8", "the `NAME` of the input's encoding")
	flags.StringVar(&f.Null, "null", "", "the `TEXT` that stands for NULL, in place of an empty field")
	flags.StringVar(&f.decimal, "decimal", "", "the `MARK` that starts a number's decimals, . or , (the other may then mark thousands)")
	flags.StringVar((*string)(&f.DateOrder), "date-order", "", "the `ORDER` of dates like 03/04/2026: dmy or mdy")
	flags.StringArrayVar(&f.Ignore, "ignore-column", nil, "leave out the input's column of this `NAME`; may be repeated")
	return configured(command, func(cmd *cobra.Command, path string, args []string) error { return f.run(cmd, path, args[0]) })
}

func (f *loadFlags) check(input string) (err error) {
	switch {
	case f.Table == "":
		return errors.New("name the table with --table")
	case !f.Op.Known():
		return fmt.Errorf("--op is insert, update, insertupdate or updateinsert, not %q", f.Op)
	case f.Identity != rewrite.SystemIdentity && f.Identity != rewrite.UserIdentity:
		return fmt.Errorf("--identity is system or user, not %q", f.Identity)
	case f.DateOrder != "" && f.DateOrder != load.DayFirst && f.DateOrder != load.MonthFirst:
		return fmt.Errorf("--date-order is dmy or mdy, not %q", f.DateOrder)
	case f.decimal != "" && f.decimal != "." && f.decimal != ",":
		return fmt.Errorf("--decimal is . or , and not %q", f.decimal)
	case f.rejects != "" && isInput(f.rejects, input):
		return errors.New("--rejects would overwrite the input: name another file")
	case f.decimal != "":
		f.Decimal = f.decimal[0]
	}
	f.Encoding, err = load.Encoding(f.encoding)
	return err
}

func isInput(path, input string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(input)
	if input == "-" {
		b, errB = os.Stdin.Stat()
	}
	return errA == nil && errB == nil && a.Mode().IsRegular() && os.SameFile(a, b)
}

func (f *loadFlags) run(cmd *cobra.Command, path, name string) (err error) {
	limitMemory()
	started, input := time.Now(), os.Stdin
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	if name != "-" {
		if input, err = os.Open(name); err != nil {
			return err
		}
		defer func() { _ = input.Close() }()
	}
	summary, err := f.load(cmd.Context(), file, input)
	switch _, bad := errors.AsType[*load.BadRow](err); {
	case err == nil:
		f.print(cmd.OutOrStdout(), summary, time.Since(started))
		return nil
	case sqlerr.Is(err, sqlerr.OutcomeUnknown):
		return err
	case bad:
		return fmt.Errorf("%w (nothing was written; --rejects FILE sets bad rows aside)", err)
	case cmd.Context().Err() != nil:
		return errors.New("the load was interrupted, and nothing was written")
	}
	return fmt.Errorf("%w (nothing was written)", err)
}

func (f *loadFlags) load(ctx context.Context, file *config.Config, input *os.File) (summary load.Summary, err error) {
	o := optionsOf(file, logger(slog.LevelWarn))
	o.ReadOnly, o.Follower = f.DryRun, loading
	server, err := proxy.Open(ctx, o)
	if err != nil {
		return summary, err
	}
	defer server.Close()
	if err := mayLoad(server.Cluster()); err != nil {
		return summary, err
	}
	defer runBackground(ctx, server)()

	tracked, messages, done := track(input, f.Table)
	defer done()
	if f.Input = tracked; f.rejects != "" {
		out, err := os.Create(f.rejects)
		if err != nil {
			return summary, err
		}
		defer func() { _ = out.Close() }()
		f.Rejects = load.NewRejects(out, func(bad *load.BadRow) { say(messages, "rejected %v", bad) })
	}
	return load.Run(ctx, load.Target{Server: server, File: file, Dialect: &o.Dialect.Write.Staging}, f.Options)
}

func (f *loadFlags) print(out io.Writer, s load.Summary, took time.Duration) {
	if s.HeaderLine > 1 {
		say(out, "the header is on line %d; the lines above it were skipped", s.HeaderLine)
	}
	if s.Empty > 0 {
		say(out, "empty rows skipped: %d", s.Empty)
	}
	if s.Padded > 0 {
		say(out, "texts that keep the spaces around them: %d", s.Padded)
	}
	if s.Blank > 0 {
		say(out, `fields "" that were read as empty texts: %d; with --null '""' they are NULL`, s.Blank)
	}
	if s.Rejected > 0 {
		say(out, "%d rejected, and set aside in %s", s.Rejected, f.rejects)
	}
	if s.Spread == nil {
		say(out, "%s: %d inserted, %d updated, %d unmatched, in %.1f s", f.Table, s.Inserted, s.Updated, s.Unmatched, took.Seconds())
		return
	}
	say(out, "dry run of %s: %d rows for table %s; nothing was written", f.Op, s.Rows, f.Table)
	if f.Op != load.Insert {
		say(out, "WHERE columns: %s", load.Names(s.Where))
	}
	for at, name := range s.Spread.Shards {
		say(out, "shard %s: %d rows", name, s.Spread.Rows[at])
	}
	if n := s.Spread.Estimated; n > 0 {
		say(out, "%d of them are spread by estimate, since the input lacks the key that places them", n)
	}
	if n := s.Spread.Unplaced; n > 0 {
		say(out, "%d rows are not in the directory, or would be looked for on every shard", n)
	}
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
