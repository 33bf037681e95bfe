package demo

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openFolder returns a temporary folder that the servers' users can reach, unlike the test's own.
func openFolder(t *testing.T) string {
	dir, err := os.MkdirTemp("/tmp", "demo-test-")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	check(t, os.Chmod(dir, 0o755))
	return dir
}

// checkNothingIsLeft looks in the temporary folder, and at each address that the demo printed.
func checkNothingIsLeft(t *testing.T, dir, printed string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	check(t, err)
	if len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}
	for _, host := range regexp.MustCompile(`127\.0\.0\.1:\d+`).FindAllString(printed, -1) {
		if conn, err := net.Dial("tcp", host); err == nil {
			_ = conn.Close()
			t.Errorf("something still listens on %s", host)
		}
	}
}

func TestDemo(t *testing.T) {
	binary := testdb.Program(t)
	for dialect := range dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			dir := openFolder(t)
			demo := exec.CommandContext(t.Context(), binary, "demo", "--dialect", dialect)
			demo.Env, demo.Stderr = append(os.Environ(), "TMPDIR="+dir), t.Output()
			demo.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
			pipe, err := demo.StdoutPipe()
			check(t, err)
			check(t, demo.Start())
			out := bufio.NewReader(pipe)
			var printed string
			for !strings.Contains(printed, "Ctrl-C") {
				line, err := out.ReadString('\n')
				if printed += line; err != nil {
					t.Fatalf("the demo ended with %v:\n%s", demo.Wait(), printed)
				}
			}
			checkTour(t, printed)
			checkCommand(t, printed)

			check(t, syscall.Kill(-demo.Process.Pid, syscall.SIGINT)) // as a terminal does
			_, err = io.Copy(io.Discard, out)
			check(t, errors.Join(err, demo.Wait()))
			checkNothingIsLeft(t, dir, printed)
		})
	}
}

func checkTour(t *testing.T, printed string) {
	t.Helper()
	for _, want := range []string{
		`country .* GB NL US +GB NL US\n`,
		`customer .* 2:Edsger 4:Alan +1:Ada 3:Grace\n`,
		`orders .* 2 4 +1 3\n`,
		`line .* 2:cocoa 4:tea 4:spoon +1:tea 1:pot 3:coffee 3:mug\n`,
		`Ada +75 +3\n +Alan +100 +3\n +Edsger +125 +1\n +Grace +100 +3\n`,
		`shard +reason +sql\n +a .*customer_id = 2\n\n`,
	} {
		if !regexp.MustCompile(want).MatchString(printed) {
			t.Errorf("no %s in\n%s", want, printed)
		}
	}
}

// checkCommand runs the printed command as it is.
func checkCommand(t *testing.T, printed string) {
	t.Helper()
	command := regexp.MustCompile(`(?m)^('.*/)?(psql|mariadb|mysql)\b.*$`).FindString(printed)
	client := exec.CommandContext(t.Context(), "/bin/sh", "-c", command)
	client.Stdin = strings.NewReader("SELECT concat(count(*), ' customers') FROM customer;\n")
	if out, err := client.CombinedOutput(); err != nil || !strings.Contains(string(out), "4 customers") {
		t.Errorf("%q: %v\n%s", command, err, out)
	}
}

func TestAProxyThatFailsEndsTheDemo(t *testing.T) {
	dir := openFolder(t)
	t.Setenv("TMPDIR", dir)
	var printed strings.Builder
	failure := errors.New("no start")
	err := Run(t.Context(), Options{Dialect: "postgres", Out: &printed, Serve: func(context.Context, string) error { return failure }})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	checkNothingIsLeft(t, dir, printed.String())
}

func TestAnEarlyInterruptIsNoError(t *testing.T) {
	dir := openFolder(t)
	t.Setenv("TMPDIR", dir)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, Run(ctx, Options{Dialect: "mysql", Out: io.Discard}))
	checkNothingIsLeft(t, dir, "")
}

func TestUnknownDialect(t *testing.T) {
	if err := Run(t.Context(), Options{Dialect: "oracle"}); err == nil || !strings.Contains(err.Error(), "postgres or mysql") {
		t.Errorf("got %v", err)
	}
}
