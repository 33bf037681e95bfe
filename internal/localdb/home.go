package localdb

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
)

// guardScript reads lines that give a signal and the process group that is running, or nothing
// once that has ended. Its input ends when this process closes it or dies, even by SIGKILL. It then
// ends that group, and deletes the folder.
const guardScript = `trap '' HUP INT TERM
while read -r a b; do signal=$a group=$b; done
if [ -n "$group" ]; then
	kill "-$signal" "-$group"
	for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "-$group" && sleep 0.2; done
fi
rm -rf "$1"`

// home is a temporary folder in which one program runs at a time. Neither outlives this process.
type home struct {
	dir     string
	account *syscall.Credential // nil for this process's user
	guard   *exec.Cmd
	orders  io.WriteCloser // the guard's input
}

// ownAccount asks for a home whose programs run as this process's user, even if that is root.
const ownAccount = "proxy"

func newHome(account string) (h *home, err error) {
	h = &home{}
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 && account != ownAccount {
		if h.account, err = unprivileged(account); err != nil {
			return nil, err
		}
		if !openToAll(parent) {
			parent = "/tmp"
		}
	}
	if h.dir, err = os.MkdirTemp(parent, "shardway-"+account+"-"); err != nil {
		return nil, err
	}
	h.guard = exec.Command("/bin/sh", "-c", guardScript, "shardway-guard", h.dir)
	h.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err = h.own(h.dir); err == nil {
		h.orders, err = h.guard.StdinPipe()
	}
	if err == nil {
		err = h.guard.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(h.dir))
	}
	return h, nil
}

// unprivileged returns a system user, or nobody if it does not exist.
func unprivileged(name string) (*syscall.Credential, error) {
	u, err := user.Lookup(name)
	if err != nil {
		if u, err = user.Lookup("nobody"); err != nil {
			return nil, fmt.Errorf("database servers do not run as root, and there is no user %s or nobody: run as an ordinary user", name)
		}
	}
	uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// openToAll reports whether any user can reach what is in a folder.
func openToAll(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&1 != 0 && (dir == "/" || openToAll(filepath.Dir(dir)))
}

func (h *home) own(path string) error {
	if h.account == nil {
		return nil
	}
	return os.Chown(path, int(h.account.Uid), int(h.account.Gid))
}

// write makes a file that only the home's programs can read.
func (h *home) write(name, content string) error {
	path := filepath.Join(h.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return h.own(path)
}

// start runs a command in a session of its own, as a service manager would. Ctrl-C then reaches only
// its owner, and Linux schedules it apart from its clients. quit is the signal that the guard would end it with.
func (h *home) start(quit syscall.Signal, command []string) (*process, error) {
	log, err := os.Create(filepath.Join(h.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = h.dir, log, log
	// The user's PGPORT, TZ, LANG and the like must not change the server.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"), "HOME=" + h.dir, "LC_ALL=C", "TZ=UTC"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Credential: h.account}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &process{Process: cmd.Process, done: make(chan struct{})}
	_, _ = fmt.Fprintln(h.orders, int(quit), p.Pid)
	go func() {
		p.err = cmd.Wait()
		_, _ = fmt.Fprintln(h.orders)
		close(p.done)
	}()
	return p, nil
}

// run runs a command to its end.
func (h *home) run(ctx context.Context, command ...string) error {
	p, err := h.start(syscall.SIGKILL, command)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		p.stop(syscall.SIGKILL)
		return ctx.Err()
	case <-p.done:
	}
	if p.err != nil {
		return h.failure(command[0], p.err)
	}
	return nil
}

// log returns what the last program has printed.
func (h *home) log() []byte {
	log, _ := os.ReadFile(filepath.Join(h.dir, "log")) // there is none after remove
	return log
}

// failure returns an error with the last of what a program printed.
func (h *home) failure(program string, cause error) error {
	log := h.log()
	if cause == nil {
		cause = errors.New("it ended early")
	}
	return fmt.Errorf("%s: %w\n%s", program, cause, bytes.TrimSpace(log[max(0, len(log)-3000):]))
}

// remove deletes the folder. It may be called again.
func (h *home) remove() {
	_ = h.orders.Close()
	_ = h.guard.Wait()
}
