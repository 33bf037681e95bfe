package proxy

import (
	linked "container/list"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/socket"
)

// vanishEvery is how often the clients' sockets are looked at. Nobody reads them during a statement.
const vanishEvery = time.Second

// clients is the open connections of clients.
type clients struct {
	all sync.Map
	door
}

type client struct {
	conn    net.Conn
	session atomic.Pointer[Session]
	gone    bool            // at the last look
	place   *linked.Element // among the door's strangers, or nil once it is admitted
}

type clientKey struct{}

// add notes a connection until remove is called. A session must be opened under the returned context.
func (cs *clients) add(ctx context.Context, conn net.Conn, limit int) (_ context.Context, remove func()) {
	c := &client{conn: conn}
	cs.all.Store(c, nil)
	cs.arrive(c, limit)
	return context.WithValue(ctx, clientKey{}, c), func() {
		cs.all.Delete(c)
		cs.leave(c)
	}
}

// attach ties a session to the connection that it was opened for, if there is one.
func attach(ctx context.Context, s *Session) {
	if c, ok := ctx.Value(clientKey{}).(*client); ok {
		s.presence.socket, s.presence.since = c.conn, time.Now()
		c.session.Store(s)
	}
}

// watch cancels the statements of clients that have hung up, so that their transactions end even if
// they were waiting for a lock. It acts at the second look, so what a client sends as it leaves can
// still run.
func (cs *clients) watch(ctx context.Context) {
	tick := time.NewTicker(vanishEvery)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		for key := range cs.all.Range {
			c := key.(*client)
			if s := c.session.Load(); c.gone && s != nil {
				go s.cancel() // it may wait for a shard
			}
			c.gone = socket.HungUp(c.conn)
		}
	}
}
