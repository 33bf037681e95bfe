package localdb

import (
	"context"
	"syscall"
)

// Proxy is a running program that stands before the servers, such as PgBouncer. Like a server, it
// does not outlive this process.
type Proxy struct {
	name    string
	home    *home
	process *process
}

// StartProxy runs a command as this process's user, in a new folder that holds config in the file
// "config". It returns once the program takes a login at e. ctx bounds only the start.
func StartProxy(ctx context.Context, e Endpoint, config string, command ...string) (p *Proxy, err error) {
	p = &Proxy{name: command[0]}
	if p.home, err = newHome(ownAccount); err != nil {
		return nil, err
	}
	if err = p.home.write("config", config); err == nil {
		p.process, err = p.home.start(syscall.SIGKILL, command)
	}
	if err != nil {
		p.home.remove()
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		<-p.process.done
		cancel()
	}()
	if err = e.Await(ctx); err != nil {
		defer p.Close()
		return nil, p.Explain(err)
	}
	return p, nil
}

// Pid returns the program's process id.
func (p *Proxy) Pid() int { return p.process.Pid }

// Explain adds the last of what the program printed to an error.
func (p *Proxy) Explain(err error) error { return p.home.failure(p.name, err) }

// Close kills the program and deletes its folder.
func (p *Proxy) Close() {
	p.process.stop(syscall.SIGKILL)
	p.home.remove()
}

// Pause makes the program hang until the result is called.
func (p *Proxy) Pause() (resume func()) { return p.process.pause() }

// Log returns all that the program has printed.
func (p *Proxy) Log() string { return string(p.home.log()) }
