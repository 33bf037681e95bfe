// Package localdb starts throwaway PostgreSQL and MariaDB servers, for the demo, tests and
// benchmarks. Programs in the folders of SHARDWAY_PROGRAMS come first, and a mysqld there takes
// MariaDB's place.
//
// A server listens on loopback only, and has a random password. It ends, and its data is deleted,
// at Close or when the process that started it ends in any way. Started by root, it runs as an
// unprivileged user.
package localdb

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	random "math/rand/v2"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// startTimeout bounds each start of a server, with its crash recovery.
const startTimeout = 2 * time.Minute

// Options changes how servers are set up. The zero value is durable, as in production.
type Options struct {
	// Quick never waits for the disk and takes less memory. Commits still survive Kill.
	Quick bool
	// Arguments end the server's command line, so they override its other settings.
	Arguments []string
	// Files are written, by name, beside the data folder, where Arguments find them as ../NAME.
	Files map[string]string
}

// engine is what one kind of server does its own way.
type engine struct {
	account string // the system user that it runs as under root
	admin   string // a database that always exists, if one must be named
	// quit ends it at once, leaving nothing behind outside its folder.
	quit syscall.Signal
	// create makes the data folder; command returns the server's command line.
	create  func(ctx context.Context, s *Server) error
	command func(s *Server) ([]string, error)
	open    func(s *Server, database string) (*sql.DB, error)
}

// engineOf returns the kind of server for a dialect, or nil.
func engineOf(dialect string) *engine {
	if StartsMySQL(dialect) {
		return &mySQL
	}
	return map[string]*engine{"postgres": &postgres, "mysql": &mariaDB}[dialect]
}

// Server is one running server. Kill, Restart and Close are for one goroutine at a time.
type Server struct {
	Dialect        string // "postgres" or "mysql"
	Host           string // with its port
	User, Password string // of an administrator

	engine  *engine
	options Options
	port    int
	home    *home
	process *process // nil while it is down
}

// password is the same on all of a process's servers, as a proxy's client needs it to be.
var password = strings.ToLower(rand.Text()[:16])

// Start returns a new server, ready for connections. ctx bounds only the start.
func Start(ctx context.Context, dialect string, o Options) (*Server, error) {
	e := engineOf(dialect)
	if e == nil {
		return nil, fmt.Errorf("there is no dialect %q: use postgres or mysql", dialect)
	}
	return start(ctx, dialect, o, e.create)
}

// StartCopy starts another server on a copy of the data of s, which must be down. Its Files may name
// some in the data folder, as data/NAME.
func (s *Server) StartCopy(ctx context.Context, o Options) (*Server, error) {
	return start(ctx, s.Dialect, o, func(ctx context.Context, twin *Server) error {
		return cmp.Or(writeLogin(twin), twin.home.run(ctx, "cp", "-a", s.Data(), "."))
	})
}

// Data returns the server's data folder.
func (s *Server) Data() string { return filepath.Join(s.home.dir, "data") }

func start(ctx context.Context, dialect string, o Options, create func(context.Context, *Server) error) (_ *Server, err error) {
	s := &Server{Dialect: dialect, User: "lab", Password: password, engine: engineOf(dialect), options: o}
	if s.home, err = newHome(s.engine.account); err != nil {
		return nil, err
	}
	err = create(ctx, s)
	for name, content := range o.Files {
		err = cmp.Or(err, s.home.write(name, content))
	}
	if err == nil {
		err = s.launchOnFreePort(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("starting a %s server: %w", dialect, err)
	}
	return s, nil
}

// StartMany starts n servers at once: all of them, or none.
func StartMany(ctx context.Context, dialect string, n int, o Options) ([]*Server, error) {
	servers := make([]*Server, n)
	group, ctx := errgroup.WithContext(ctx)
	for i := range servers {
		group.Go(func() (err error) {
			servers[i], err = Start(ctx, dialect, o)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		CloseAll(servers)
		return nil, err
	}
	return servers, nil
}

// CloseAll closes the servers that are not nil.
func CloseAll(servers []*Server) {
	for _, s := range servers {
		if s != nil {
			s.Close()
		}
	}
}

// URL returns the address of a database, as the configuration spells it.
func (s *Server) URL(database string) string {
	return fmt.Sprintf("%s://%s:%s@%s/%s", s.Dialect, s.User, s.Password, s.Host, database)
}

// Open connects to a database with the dialect's usual Go driver.
func (s *Server) Open(database string) (*sql.DB, error) { return s.engine.open(s, database) }

// CreateDatabase makes an empty database, whose name must need no quotes.
func (s *Server) CreateDatabase(ctx context.Context, name string) error {
	return s.exec(ctx, "CREATE DATABASE "+name)
}

func (s *Server) exec(ctx context.Context, statement string) error {
	db, err := s.Open(s.engine.admin)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, statement)
	return errors.Join(err, db.Close())
}

// Kill crashes the server: it sends SIGKILL to all its processes, and waits for them to end.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.kill()
		s.process = nil
	}
}

// Pause makes a running server hang, with its connections open, until the result is called. That
// must come before Close.
func (s *Server) Pause() (resume func()) { return s.process.pause() }

// Restart kills the server if it is up, and starts it again on the same port and data.
func (s *Server) Restart(ctx context.Context) error {
	s.Kill()
	return s.launch(ctx)
}

// Ended returns a channel that is closed when the running server ends.
func (s *Server) Ended() <-chan struct{} { return s.process.done }

// Close ends the server and deletes its data.
func (s *Server) Close() {
	if s.process != nil {
		s.process.stop(s.engine.quit)
		s.process = nil
	}
	s.home.remove()
}

// launchOnFreePort takes a port below those of outgoing connections, one of which could otherwise
// have it by the time of a Restart. Another process may still take it first.
func (s *Server) launchOnFreePort(ctx context.Context) (err error) {
	for range 100 {
		s.port = 10000 + random.IntN(22000)
		s.Host = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port))
		var probe net.Listener
		if probe, err = net.Listen("tcp", s.Host); err != nil {
			continue
		}
		_ = probe.Close()
		if err = s.launch(ctx); err == nil || !strings.Contains(err.Error(), "already in use") {
			break
		}
	}
	return err
}

// launch starts the server's process, and waits until it takes a login.
func (s *Server) launch(ctx context.Context) error {
	command, err := s.engine.command(s)
	if err != nil {
		return err
	}
	if s.process, err = s.home.start(s.engine.quit, append(command, s.options.Arguments...)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if err = s.exec(ctx, "SELECT 1"); err == nil {
			return nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-s.process.done:
			err = s.home.failure(command[0], s.process.err)
		case <-ctx.Done():
			err = s.home.failure(command[0], errors.Join(ctx.Err(), err))
		}
		s.process.stop(s.engine.quit)
		s.process = nil
		return err
	}
}
