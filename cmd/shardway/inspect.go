package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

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

func say(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }
