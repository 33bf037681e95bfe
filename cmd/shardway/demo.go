package main

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/demo"
)

func demoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "demo",
		Example: "  shardway demo\n  shardway demo --dialect mysql",
		Short:   "Start throwaway servers and a proxy, and show it at work",
		Args:    cobra.NoArgs,
	}
	dialect := command.Flags().String("dialect", "postgres", "postgres or mysql")
	command.RunE = func(cmd *cobra.Command, _ []string) error {
		if dialects[*dialect] == nil {
			return fmt.Errorf("--dialect is postgres or mysql, not %q", *dialect)
		}
		return failed(demo.Run(cmd.Context(), demo.Options{Dialect: *dialect, Out: cmd.OutOrStdout(), Serve: func(ctx context.Context, path string) error {
			return serve(ctx, path, 0, logger(slog.LevelError))
		}}))
	}
	return command
}
