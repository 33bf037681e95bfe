package wire

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const defaultConnectTimeout = 3 * time.Second

var primary = shard.Primary{
	SQL: "SELECT extract(epoch FROM pg_catalog.pg_postmaster_start_time()) WHERE NOT pg_catalog.pg_is_in_recovery()", Codec: Codec{},
}

type connector struct {
	config  *pgconn.Config
	numbers *atomic.Pointer[numbering] // one for all of a shard's hosts

	mutex    sync.Mutex
	defaults map[string]*baseline // by user: the newest connection's, for others to share
}

// NewConnector returns a connector for the database at a postgres:// URL. PostgreSQL's headers
// name no database, so the logical one is not needed.
func NewConnector(address, _ string) (shard.Connector, error) {
	numbers := new(atomic.Pointer[numbering])
	return primary.Follow(address, func(address string) (shard.Connector, error) { return newConnector(address, numbers) })
}

func newConnector(address string, numbers *atomic.Pointer[numbering]) (shard.Connector, error) {
	config, err := pgconn.ParseConfig(address)
	if e, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		e.ConnString = "the URL" // a misspelled parameter can hold a password
	}
	if err != nil {
		return nil, err
	}
	// PGOPTIONS, PGTZ and the like would change every client's session.
	options, _ := url.ParseQuery(address[strings.LastIndexByte(address, '?')+1:])
	maps.DeleteFunc(config.RuntimeParams, func(name, _ string) bool { return !options.Has(name) })
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, defaultConnectTimeout)
	config.Database = cmp.Or(config.Database, config.User) // or each user would reach another
	return &connector{config: config, numbers: numbers, defaults: map[string]*baseline{}}, nil
}

func (k *connector) Database() string { return k.config.Database }

func (k *connector) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	config := k.config.Copy()
	if login.User != "" {
		config.User, config.Password = login.User, login.Password
	}
	hijacked, err := dial(ctx, config)
	if err != nil {
		return nil, err
	}
	c := newConn(hijacked)
	c.numbers = k.numbers
	ctx, cancel := context.WithTimeout(ctx, config.ConnectTimeout)
	defer cancel()
	stop := context.AfterFunc(ctx, c.Close)
	defaults, err := c.readBaseline()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.defaults = k.share(config.User, defaults)
	c.initial = c.newSettings(c.defaults, nil)
	c.adopt(c.initial)
	return c, nil
}

// share returns one baseline for all of a user's connections that have the same defaults.
func (k *connector) share(user string, defaults *baseline) *baseline {
	k.mutex.Lock()
	defer k.mutex.Unlock()
	if !defaults.equal(k.defaults[user]) {
		k.defaults[user] = defaults
	}
	return k.defaults[user]
}

// dial logs in, and takes the socket over from pgconn.
func dial(ctx context.Context, config *pgconn.Config) (*pgconn.HijackedConn, error) {
	opened, err := pgconn.ConnectConfig(ctx, config)
	if e, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, &sqlerr.Error{Condition: sqlerr.Condition{Code: e.Code}, Message: e.Message, Detail: e.Detail, Hint: e.Hint}
	}
	if err != nil {
		return nil, err
	}
	if err := opened.SyncConn(ctx); err != nil {
		_ = opened.Close(ctx)
		return nil, err
	}
	return opened.Hijack()
}
