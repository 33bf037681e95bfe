package replicate

import (
	"cmp"
	"context"
	"sync"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// Link runs a Source's queries on connections that it opens when needed. It is safe for concurrent use.
type Link struct {
	Connector shard.Connector
	Codec     shard.Codec
	// Setup runs on each new connection.
	Setup string

	mu   sync.Mutex
	idle []shard.Conn
}

// Unreachable returns the error of a source that may answer again later.
func Unreachable(cause error) error {
	return sqlerr.New(sqlerr.ShardDown, "the source is unavailable: %v", cause)
}

// Connect returns a connection of the caller's own.
func (l *Link) Connect(ctx context.Context) (shard.Conn, error) {
	c, err := l.Connector.Connect(ctx, shard.Login{})
	if err != nil {
		return nil, Unreachable(err)
	}
	defer context.AfterFunc(ctx, c.Close)()
	if err := shard.Exec(c, l.Setup); err != nil {
		c.Close()
		return nil, Unreachable(err)
	}
	return c, nil
}

// Query runs statements as one group, and returns the rows of each.
func (l *Link) Query(ctx context.Context, statements ...string) (results [][]shard.Record, err error) {
	c := l.take()
	if c == nil {
		if c, err = l.Connect(ctx); err != nil {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
	stop := context.AfterFunc(ctx, c.Close)
	results, err = shard.QueryGroup(c, l.Codec, statements...)
	switch {
	case !stop():
		return nil, context.Cause(ctx)
	case c.Broken():
		l.Close() // the idle ones have most likely gone too
		return nil, Unreachable(err)
	case c.Status() != shard.Idle:
		c.Close()
		return results, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.idle = append(l.idle, c)
	return results, err
}

// Row returns the first row of a query, or nil.
func (l *Link) Row(ctx context.Context, sql string) (shard.Record, error) {
	results, err := l.Query(ctx, sql)
	if err != nil || len(results[0]) == 0 {
		return nil, err
	}
	return results[0][0], nil
}

func (l *Link) take() (c shard.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if n := len(l.idle); n > 0 {
		c, l.idle = l.idle[n-1], l.idle[:n-1]
	}
	return c
}

// Close closes the idle connections.
func (l *Link) Close() {
	for c := l.take(); c != nil; c = l.take() {
		c.Close()
	}
}
