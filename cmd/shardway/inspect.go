package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/proxy"
)

func checkCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "check",
		Short:   "Check the file, the servers' settings, the users and the schemas",
		Example: "  shardway check\n  shardway check --rows",
		Args:    cobra.NoArgs,
	}
	rows := command.Flags().Bool("rows", false, "also check that every row and directory entry is where it belongs")
	return configured(command, func(cmd *cobra.Command, path string, _ []string) error {
		return inspect(cmd.Context(), path, func(server *proxy.Server) error {
			problems, err := server.Cluster().Check(cmd.Context(), *rows)
			problems = append(problems, server.CheckUsers(cmd.Context())...)
			problems = append(problems, checkSource(cmd.Context(), server.Config())...)
			for _, problem := range problems {
				say(cmd.OutOrStdout(), "%s", problem)
			}
			switch {
			case err != nil:
				return err
			case len(problems) > 0:
				return fmt.Errorf("problems found: %d", len(problems))
			}
			if err := warnOfKeys(cmd.Context(), cmd.OutOrStdout(), server); err != nil {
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

// inspect runs a command that looks at the shards and changes nothing there.
func inspect(ctx context.Context, path string, look func(*proxy.Server) error) error {
	file, err := config.Load(path)
	if err != nil {
		return err
	}
	server, err := openReadOnly(ctx, file, slog.LevelWarn)
	if err != nil {
		return err
	}
	defer server.Close()
	return look(server)
}

// checkSource returns what keeps a file's source, if it has one, from being captured.
func checkSource(ctx context.Context, file *config.Config) []string {
	if file.Source == "" {
		return nil
	}
	source, err := dialects[file.Dialect].stream.Source(file.Source, logger(slog.LevelWarn))
	if err == nil {
		defer source.Close()
		err = source.Check(ctx)
	}
	if err != nil {
		return strings.Split(err.Error(), "\n")
	}
	return nil
}
