// Withservers runs a command with one set of throwaway servers for all its tests. It starts none
// for a dialect whose variable already names some.
//
//	go run ./internal/testdb/withservers go test ./...
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/shardway/shardway/internal/localdb"
	"github.com/shardway/shardway/internal/testdb"
)

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: withservers COMMAND [ARGUMENT...]")
		os.Exit(2)
	}
	if err := run(exec.Command(os.Args[1], os.Args[2:]...)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(cmd *exec.Cmd) error {
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Environ(), os.Stdin, os.Stdout, os.Stderr
	for _, dialect := range testdb.Dialects {
		if os.Getenv(testdb.Variable(dialect)) != "" {
			continue
		}
		servers, err := localdb.StartMany(context.Background(), dialect, testdb.Servers, localdb.Options{Quick: true})
		if err != nil {
			return err
		}
		defer localdb.CloseAll(servers)
		ctx, stop := context.WithCancel(context.Background())
		var keepers sync.WaitGroup
		defer keepers.Wait()
		defer stop()
		var urls []string
		for _, s := range servers {
			keepers.Go(func() { keepUp(ctx, s) })
			urls = append(urls, s.URL(""))
		}
		cmd.Env = append(cmd.Env, testdb.Variable(dialect)+"="+strings.Join(urls, ","))
	}
	return cmd.Run()
}

// keepUp starts a server again after each crash, so that only the test that met it fails.
func keepUp(ctx context.Context, s *localdb.Server) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.Ended():
		}
		fmt.Fprintln(os.Stderr, "restarting the server at", s.Host, "after a crash")
		if err := s.Restart(ctx); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return
		}
	}
}
