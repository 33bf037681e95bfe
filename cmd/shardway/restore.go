package main

import (
	"fmt"
	"regexp"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/proxy"
)

var pointName = regexp.MustCompile(`^[\w.:-]{1,63}$`)

func restorePointCommand() *cobra.Command {
	return configured(&cobra.Command{
		Use:   "restore-point NAME",
		Short: "Mark a moment to which all shards' backups restore as a whole",
		Long: "Mark a moment on all shards at which no commit over several of them is under way, and print how each " +
			"server is restored up to it. Keep the output with the backups.",
		Example: "  shardway restore-point before-upgrade",
		Args: cobra.MatchAll(cobra.ExactArgs(1), func(_ *cobra.Command, args []string) error {
			if !pointName.MatchString(args[0]) {
				return fmt.Errorf(`the name %q is not valid: use 1 to 63 letters, digits, "_", ".", ":" and "-"`, args[0])
			}
			return nil
		}),
	}, func(cmd *cobra.Command, path string, args []string) error {
		return inspect(cmd.Context(), path, func(server *proxy.Server) error {
			points, err := server.Cluster().RestorePoint(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			for at, point := range points {
				say(cmd.OutOrStdout(), "shard %s: %s", server.Cluster().Pools[at].Name, point)
			}
			return nil
		})
	})
}
