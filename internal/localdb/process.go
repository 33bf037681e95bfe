package localdb

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"
)

// process is a running program, which leads a process group.
type process struct {
	*os.Process
	done chan struct{} // closed once it has ended
	err  error         // how it ended
}

// stop sends a signal to the group, and waits for its leader to end.
func (p *process) stop(signal syscall.Signal) {
	select {
	case <-p.done:
	default:
		_ = syscall.Kill(-p.Pid, signal)
		<-p.done
	}
}

// kill ends the process and its children, which PostgreSQL puts in groups of their own. While it
// is stopped it makes no new child, and reaps none, so their ids stay theirs.
func (p *process) kill() {
	if p.Signal(syscall.SIGSTOP) == nil {
		for state, _ := status(p.Pid); state != "T" && running(p.Pid); state, _ = status(p.Pid) {
			time.Sleep(time.Millisecond)
		}
		all := children(p.Pid)
		for _, child := range all {
			_ = syscall.Kill(child, syscall.SIGKILL)
		}
		for _, child := range all {
			for running(child) {
				time.Sleep(time.Millisecond)
			}
		}
	}
	p.stop(syscall.SIGKILL)
}

// children returns the children of a process; none where there is no /proc.
func children(pid int) (all []int) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			if _, parent := status(id); parent == pid {
				all = append(all, id)
			}
		}
	}
	return all
}

func running(pid int) bool {
	state, _ := status(pid)
	return state != "" && state != "Z"
}

// status returns a process's state, which is empty if it is gone, and its parent.
func status(pid int) (state string, parent int) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, _ = fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent)
	return state, parent
}

// signalAll sends a signal to the process, and then to its children.
func (p *process) signalAll(signal syscall.Signal) {
	if p.Signal(signal) == nil {
		for _, child := range children(p.Pid) {
			_ = syscall.Kill(child, signal)
		}
	}
}

func (p *process) pause() (resume func()) {
	p.signalAll(syscall.SIGSTOP)
	return func() { p.signalAll(syscall.SIGCONT) }
}
