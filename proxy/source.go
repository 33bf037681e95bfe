package proxy

import (
	"context"
	"errors"
	"time"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
)

// sourceConnector marks the connections to the source, so that a switch can end them.
type sourceConnector struct {
	shard.Connector
	front *front
}

func (f *front) openSource() error {
	file := f.file.Load()
	if file.Source == "" {
		return nil
	}
	connector, err := f.options.Dialect.Connect(file.Source, file.Database)
	if err != nil {
		return file.Errorf(0, `"source": %w`, err)
	}
	f.source = shard.NewPool("source", sourceConnector{connector, f})
	return nil
}

// Connect implements shard.Connector.
func (k sourceConnector) Connect(ctx context.Context, login shard.Login) (shard.Conn, error) {
	c, err := k.Connector.Connect(ctx, login)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, c.Close)()
	if err = shard.Exec(c, k.front.current().cluster.MarkSQL()); err == nil && login != (shard.Login{}) {
		err = k.front.vouchForSource(ctx)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	if numbered, ok := c.(shard.Numbered); ok {
		numbered.KeepNumbers()
	}
	return c, nil
}

// vouchForSource keeps a proxy that is cut off from the first shard away from a source that may be stale.
func (f *front) vouchForSource(ctx context.Context) error {
	if time.Duration(f.clock()-f.heard.Load()) < stallLimit {
		return nil
	}
	store := f.options.Dialect.Store
	return cluster.Borrow(ctx, f.source, func(c shard.Conn) error {
		fenced, err := store.Exists(c, store.Table("fence"))
		if fenced {
			return errors.New("it has a fence, and the first shard, which knows the master, does not answer")
		}
		return err
	})
}

func (f *front) sourceSettings(ctx context.Context, hello endpoint.Hello) (*shard.Settings, error) {
	return applySetup(ctx, f.source, hello, nil)
}
