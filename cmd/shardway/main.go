// Shardway is a proxy that makes several PostgreSQL or MySQL databases look like one.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// failure is an error of a command that was used rightly.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	root := &cobra.Command{
		Use:           "shardway",
		Short:         "Make several PostgreSQL or MySQL databases look like one",
		Example:       "  shardway demo\n  shardway check && shardway serve    # with shardway.yaml in this folder",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().Var(&logs, "log-format", "the log's `FORMAT`: text or json")
	root.AddCommand(serveCommand(), checkCommand(), explainCommand(), statusCommand(), loadCommand(), demoCommand(), restorePointCommand())
	root.AddCommand(adviseCommand(), replicateCommand(), refreshCommand(), compareCommand(), cutoverCommand(), reshardCommand())
	command, err := root.ExecuteContextC(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "shardway:", lastWords(command, err))
	if _, failed := errors.AsType[failure](err); failed {
		os.Exit(exitFailure)
	}
	fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", command.CommandPath())
	os.Exit(exitUsage)
}

// version returns the tag or the commit that was built.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "0.0.0"
}

// lastWords returns the text of a command's error. Only those about what the user gave, a file or a
// statement, may quote other values than a row's key.
func lastWords(command *cobra.Command, err error) string {
	if name := command.Name(); name == "load" || name == "explain" {
		return err.Error()
	}
	return sqlerr.Unquoted(err)
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

// configured gives a command its --config flag, and runs it with that file's path.
func configured(command *cobra.Command, run func(cmd *cobra.Command, path string, args []string) error) *cobra.Command {
	path := command.Flags().StringP("config", "c", config.DefaultPath(), "the configuration `FILE`; SHARDWAY_CONFIG may hold its path or its text")
	_ = command.MarkFlagFilename("config", "yaml", "yml")
	command.RunE = func(cmd *cobra.Command, args []string) error { return failed(run(cmd, *path, args)) }
	return command
}

func say(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format+"\n", args...) }

// limitMemory has the collector work harder near a heap at which a command that moves rows stays under 256 MB.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(180 << 20)
	}
}
