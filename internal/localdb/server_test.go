package localdb

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func gone(pid int, dir string) bool {
	_, err := os.Stat(dir)
	return !running(pid) && errors.Is(err, fs.ErrNotExist)
}

// TestMain makes the test binary the owner of a server, for TestServerEndsWithItsOwner.
func TestMain(m *testing.M) {
	dialect := os.Getenv("LOCALDB_TEST_OWNER")
	if dialect == "" {
		m.Run()
		return
	}
	s, err := Start(context.Background(), dialect, Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%d %q\n", s.process.Pid, s.home.dir)
	_, _ = io.Copy(io.Discard, os.Stdin)
	s.Close()
}

func TestCommitsSurviveKill(t *testing.T) {
	for _, dialect := range []string{"postgres", "mysql"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			s, err := Start(t.Context(), dialect, Options{Quick: true})
			check(t, err)
			defer s.Close()
			check(t, s.CreateDatabase(t.Context(), "shop"))
			db, err := s.Open("shop")
			check(t, err)
			defer func() { _ = db.Close() }()
			db.SetMaxIdleConns(0)
			_, err = db.Exec("CREATE TABLE t (n int); INSERT INTO t VALUES (7)")
			check(t, err)

			s.Kill()
			if db.Ping() == nil {
				t.Fatal("the server answers after Kill")
			}
			check(t, s.Restart(t.Context()))
			var n int
			check(t, db.QueryRow("SELECT n FROM t").Scan(&n))
			if n != 7 {
				t.Errorf("read %d, want 7", n)
			}

			pid := s.process.Pid
			if s.Close(); !gone(pid, s.home.dir) {
				t.Error("the server or its data is left after Close")
			}
		})
	}
}

func TestServerEndsWithItsOwner(t *testing.T) {
	for _, dialect := range []string{"postgres", "mysql"} {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			self, err := os.Executable()
			check(t, err)
			owner := exec.CommandContext(t.Context(), self)
			owner.Env = append(os.Environ(), "LOCALDB_TEST_OWNER="+dialect)
			_, err = owner.StdinPipe()
			check(t, err)
			out, err := owner.StdoutPipe()
			check(t, err)
			check(t, owner.Start())
			line, _ := bufio.NewReader(out).ReadString('\n')
			var pid int
			var dir string
			if _, err := fmt.Sscanf(line, "%d %q", &pid, &dir); err != nil || !running(pid) {
				t.Fatalf("no server: %s", line)
			}

			check(t, owner.Process.Kill())
			_ = owner.Wait()
			for deadline := time.Now().Add(time.Minute); !gone(pid, dir); time.Sleep(10 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("process %d or %s is left", pid, dir)
				}
			}
		})
	}
}

func TestFailedStart(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := StartMany(ctx, "postgres", 2, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled start gives %v", err)
	}
	if _, err := Start(t.Context(), "oracle", Options{}); err == nil {
		t.Error("an unknown dialect starts")
	}
	if _, err := Find("no-such-program"); err == nil || !strings.Contains(err.Error(), "make servers") {
		t.Errorf("a missing program gives %v", err)
	}
}
