package shard

import (
	"context"
	"sync"
	"time"
)

// reserveLimit is how long a Reserve keeps its connections after it was last filled.
const reserveLimit = 30 * time.Second

// Reserve holds new connections for a moment at which there is no time to open them. It is safe for
// concurrent use.
type Reserve struct {
	// Open returns the connector of a URL, for the logical database Database.
	Open     func(url, database string) (Connector, error)
	Database string

	mu     sync.Mutex
	idle   map[reserved][]Conn
	expiry *time.Timer
}

type reserved struct {
	url   string
	login Login
}

// Connect is Open, for a connector that first takes what is in reserve.
func (r *Reserve) Connect(url, database string) (Connector, error) {
	connector, err := r.Open(url, database)
	if err != nil {
		return nil, err
	}
	return drawing{connector, r, url}, nil
}

type drawing struct {
	Connector
	reserve *Reserve
	url     string
}

// Connect implements Connector.
func (d drawing) Connect(ctx context.Context, login Login) (Conn, error) {
	for {
		c := d.reserve.take(reserved{d.url, login})
		if c == nil {
			return d.Connector.Connect(ctx, login)
		} else if ping(c, connectLimit) == nil {
			return c, nil
		}
		c.Close()
	}
}

func (r *Reserve) take(key reserved) (c Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if n := len(r.idle[key]); n > 0 {
		c, r.idle[key] = r.idle[key][n-1], r.idle[key][:n-1]
	}
	return c
}

// keep adds some connections, and returns how many it then has.
func (r *Reserve) keep(key reserved, conns ...Conn) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil {
		r.idle, r.expiry = map[reserved][]Conn{}, time.AfterFunc(reserveLimit, r.Clear)
	}
	r.expiry.Reset(reserveLimit)
	r.idle[key] = append(r.idle[key], conns...)
	return len(r.idle[key])
}

// Fill opens connections until it has n. Only the first must succeed, and a server that is full
// gets all of them back. exercise, if set, runs on each, to fill the server's caches.
func (r *Reserve) Fill(ctx context.Context, url string, login Login, n int, exercise func(Conn)) error {
	connector, err := r.Open(url, r.Database)
	if err != nil {
		return err
	}
	key := reserved{url, login}
	for has := r.keep(key); has < n; {
		c, err := connector.Connect(ctx, login)
		switch {
		case err == nil:
			if exercise != nil {
				stop := context.AfterFunc(ctx, c.Close)
				exercise(c)
				stop()
			}
			has = r.keep(key, c)
		case isFull(err):
			for c := r.take(key); c != nil; c = r.take(key) {
				c.Close()
			}
			return nil
		case has == 0:
			return err
		default:
			return nil
		}
	}
	return nil
}

// Lend lends use the connection with shardway's own login that would be taken next. use leaves its
// settings alone.
func (r *Reserve) Lend(ctx context.Context, url string, use func(Conn) error) error {
	connector, err := r.Connect(url, r.Database)
	if err != nil {
		return err
	}
	c, err := connector.Connect(ctx, Login{})
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, c.Close)
	if err = use(c); !stop() || err != nil {
		c.Close()
	} else {
		r.keep(reserved{url, Login{}}, c)
	}
	return err
}

// Clear closes all its connections.
func (r *Reserve) Clear() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.idle == nil {
		return
	}
	for _, conns := range r.idle {
		for _, c := range conns {
			c.Close()
		}
	}
	r.expiry.Stop()
	r.idle = nil
}
