package proxy

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

// loginKey is what the settings of a new client depend on.
type loginKey struct {
	login shard.Login
	setup string
}

// settingsOf returns the settings of a new connection, from the first shard that is up.
func (s *Server) settingsOf(ctx context.Context, login shard.Login) (*shard.Settings, error) {
	return s.startSettings(ctx, endpoint.Hello{Login: login})
}

func (s *Server) startSettings(ctx context.Context, hello endpoint.Hello) (settings *shard.Settings, err error) {
	key := loginKey{hello.Login, hello.Setup}
	if known, fresh := s.logins.get(key); fresh {
		return known, nil
	}
	var defaults *shard.Settings
	if hello.Setup != "" {
		if defaults, err = s.settingsOf(ctx, hello.Login); err != nil {
			return nil, err
		}
	}
	for _, pool := range s.cluster.Pools {
		if hello.Setup == "" && s.dialect.Blocks && hello.Login != (shard.Login{}) {
			defaults = newestDefaults(ctx, pool, hello.Login)
		}
		if settings, err = applySetup(ctx, pool, hello, defaults); !sqlerr.Is(err, sqlerr.ShardDown) {
			break
		}
	}
	if err == nil {
		s.logins.put(key, settings)
	}
	return settings, err
}

// newestDefaults returns the settings of a connection that is opened now, or nil if none can be. Those
// in the pool may be from before an ALTER ROLE.
func newestDefaults(ctx context.Context, pool *shard.Pool, login shard.Login) *shard.Settings {
	if !pool.Up() {
		return nil
	}
	c, err := pool.Connect(ctx, login)
	if err != nil {
		return nil
	}
	defer c.Close()
	return c.Settings()
}

func applySetup(ctx context.Context, pool *shard.Pool, hello endpoint.Hello, defaults *shard.Settings) (*shard.Settings, error) {
	c, err := pool.Get(ctx, hello.Login, defaults)
	if err != nil {
		return nil, err
	}
	defer pool.Put(hello.Login, c)
	settings := c.Settings()
	if hello.Setup == "" {
		return settings, nil
	}
	if err = shard.Exec(c, hello.Setup); err == nil {
		settings, err = c.Capture(settings, hello.Names)
	}
	if err != nil {
		c.Taint(hello.Names)
	}
	return settings, pool.Lost(err)
}

// CheckUsers returns a line for each of the file's users whom a shard turns away.
func (s *Server) CheckUsers(ctx context.Context) (problems []string) {
	users := s.file.Load().Users
	for _, user := range slices.Sorted(maps.Keys(users)) {
		for _, pool := range s.cluster.Pools {
			if _, err := applySetup(ctx, pool, endpoint.Hello{Login: shard.Login{User: user, Password: users[user]}}, nil); shard.IsServerError(err) {
				problems = append(problems, fmt.Sprintf("user %q cannot log in to shard %q: %v. Create it there, with the password in the file", user, pool.Name, err))
			}
		}
	}
	return problems
}

// Open implements endpoint.Server.
func (s *Server) Open(ctx context.Context, hello endpoint.Hello) (endpoint.Session, error) {
	session, err := s.openSession(ctx, hello, s.startSettings)
	if err != nil {
		return nil, err
	}
	return session, nil
}

func (s *Server) openSession(ctx context.Context, hello endpoint.Hello, start func(context.Context, endpoint.Hello) (*shard.Settings, error)) (*Session, error) {
	if hello.Database != "" && hello.Database != s.Database() {
		return nil, s.unknownDatabase(hello.Database)
	}
	if err := s.clients.admit(ctx, s.file.Load().clientLimit); err != nil {
		return nil, err
	}
	settings, err := start(ctx, hello)
	if err != nil {
		return nil, err
	}
	session := &Session{hello: hello, initial: settings, database: hello.Database}
	session.bind(s, settings)
	attach(ctx, session)
	s.sessions.Store(hello.ID, session)
	return session, nil
}

// bind gives a session the shards of a Server.
func (s *Session) bind(server *Server, settings *shard.Settings) {
	s.server = server
	s.tx = server.cluster.Manager.Open(s.hello.Login, settings)
	s.view = server.cluster.View(s.tx)
	s.writes = write.Session{Shared: &server.writes, Tx: s.tx, View: s.view}
	s.tx.BeforeCommit, s.tx.Defers = s.beforeCommit, mayDefer(s.view)
	if server.dialect.Lanes.Warned != nil {
		s.tx.Warned = func(c shard.Conn) { s.warn(server.dialect.Lanes.Warned(c)) }
	}
}

func (s *Server) unknownDatabase(name string) error {
	return sqlerr.New(sqlerr.UnknownDatabase, "Unknown database '%s'", name).WithHint("This proxy serves database " + s.Database() + ".")
}
