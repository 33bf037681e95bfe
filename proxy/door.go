package proxy

import (
	linked "container/list"
	"context"
	"sync"
	"syscall"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// spareSockets is how many connections may be open beyond the limit, to cancel a statement or to
// be told that the proxy is full.
const spareSockets = 128

// door bounds the connections of clients. Those that have not logged in make way for newer ones, so
// silent sockets keep nobody out. It is safe for concurrent use.
type door struct {
	mu        sync.Mutex
	strangers linked.List // of *client, oldest first
	admitted  int
}

// clientLimit returns how many clients may be logged in. A quarter of the process's file descriptors
// is kept for the shards.
func clientLimit(wanted int) int {
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) != nil {
		return wanted
	}
	return max(min(wanted, int(min(files.Cur, 1<<30))/4*3-spareSockets), 1)
}

func (d *door) arrive(c *client, limit int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := d.strangers.Len(); n >= spareSockets && n+d.admitted >= limit+spareSockets {
		_ = d.strangers.Remove(d.strangers.Front()).(*client).conn.Close()
	}
	c.place = d.strangers.PushBack(c)
}

// admit counts the client of ctx, if there is one, as logged in.
func (d *door) admit(ctx context.Context, limit int) error {
	c, ok := ctx.Value(clientKey{}).(*client)
	if !ok || c.place == nil {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.admitted >= limit {
		return sqlerr.New(shard.Full, "too many connections: this proxy takes %d clients", limit).
			WithHint("Close some, start another proxy, or raise max_connections and the limit on open files.")
	}
	d.strangers.Remove(c.place)
	c.place = nil
	d.admitted++
	return nil
}

func (d *door) leave(c *client) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c.place == nil {
		d.admitted--
	} else {
		d.strangers.Remove(c.place) // which it may have left already
	}
}
