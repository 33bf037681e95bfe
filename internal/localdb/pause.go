package localdb

import (
	"os"
	"path/filepath"
	"syscall"
)

// signalAll sends a signal to the process, and then to its children.
func (p *process) signalAll(signal syscall.Signal) {
	if p.Signal(signal) == nil {
		for _, child := range children(p.Pid) {
			_ = syscall.Kill(child, signal)
		}
	}
}

// Pause makes a running server hang, with its connections open, until the result is called. That
// must come before Close.
func (s *Server) Pause() (resume func()) { return s.process.pause() }

// Pause makes the program hang until the result is called.
func (p *Proxy) Pause() (resume func()) { return p.process.pause() }

func (p *process) pause() (resume func()) {
	p.signalAll(syscall.SIGSTOP)
	return func() { p.signalAll(syscall.SIGCONT) }
}

// Log returns all that the program has printed.
func (p *Proxy) Log() string {
	log, _ := os.ReadFile(filepath.Join(p.home.dir, "log")) // there is none after Close
	return string(log)
}
