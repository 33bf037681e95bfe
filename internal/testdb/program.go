package testdb

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Hung is how long Wait lets a process run. Only a test that runs alone may change it.
var Hung = 3 * time.Minute

// Program returns the path of shardway, as it is in this checkout. go.mod lists it as a tool, so Go
// keeps one build for all packages.
func Program(t testing.TB) string {
	t.Helper()
	path, err := program()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var program = sync.OnceValues(func() (string, error) {
	module, err := goOutput("env", "GOMOD")
	if err != nil {
		return "", err
	}
	// Listing the source folders makes go test drop its cached result when a file in them changes.
	for _, folder := range []string{"cmd", "internal", "partition", "proxy", "rewrite", "router"} {
		if err := filepath.WalkDir(filepath.Join(filepath.Dir(module), folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return "", err
		}
	}
	// Packages take turns, or one could run the file while another's build writes it again.
	turn, err := os.Open(filepath.Dir(module))
	if err != nil {
		return "", err
	}
	defer func() { _ = turn.Close() }()
	if err := syscall.Flock(int(turn.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	return goOutput("tool", "-n", "shardway")
})

// WriteConfig replaces a file in one step, since a process that has just started may be reading it.
func WriteConfig(t testing.TB, path, text string) {
	t.Helper()
	next := path + "." + rand.Text()
	if err := cmp.Or(os.WriteFile(next, []byte(text), 0o600), os.Rename(next, path)); err != nil {
		t.Fatal(err)
	}
}

func goOutput(args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}

// Process is a run of shardway. It is safe for concurrent use.
type Process struct {
	Args []string

	cmd    *exec.Cmd
	ended  chan struct{}
	mu     sync.Mutex
	output strings.Builder
}

// Start runs shardway in a folder, at most until the test ends. onLine, if set, is given each line that it prints.
func Start(t testing.TB, folder string, onLine func(*Process, string), args ...string) *Process {
	t.Helper()
	p := &Process{Args: args, cmd: exec.Command(Program(t), args...), ended: make(chan struct{})}
	printed, err := p.cmd.StdoutPipe()
	if p.cmd.Dir, p.cmd.Stderr = folder, p.cmd.Stdout; err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.ended)
		lines := bufio.NewScanner(printed)
		for lines.Buffer(nil, 1<<24); lines.Scan(); {
			p.mu.Lock()
			fmt.Fprintln(&p.output, lines.Text())
			if p.mu.Unlock(); onLine != nil {
				onLine(p, lines.Text())
			}
		}
		_ = p.cmd.Wait() // Wait gives the exit code
	}()
	t.Cleanup(func() {
		if p.Kill(); strings.Contains(p.Output(), "\ngoroutine ") || strings.Contains(p.Output(), "DATA RACE") {
			t.Errorf("shardway %s had a fault:\n%s", args, p.Output())
		}
	})
	return p
}

// Output returns what it has printed so far, on both streams.
func (p *Process) Output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Signal does nothing once the process has ended.
func (p *Process) Signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) }

// Kill returns once the process has ended.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait returns the exit code, which is -1 after a kill. A process that hangs is made to print its stacks.
func (p *Process) Wait() int {
	defer time.AfterFunc(Hung, func() { p.Signal(syscall.SIGQUIT) }).Stop()
	<-p.ended
	return p.cmd.ProcessState.ExitCode()
}
