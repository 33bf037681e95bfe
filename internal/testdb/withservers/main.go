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
		var urls []string
		for _, s := range servers {
			urls = append(urls, s.URL(""))
		}
		cmd.Env = append(cmd.Env, testdb.Variable(dialect)+"="+strings.Join(urls, ","))
	}
	return cmd.Run()
}
