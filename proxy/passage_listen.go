package proxy

import (
	"context"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
)

// hearing is the notifications of a passage's connection.
type hearing struct {
	// listens says that it may have run LISTEN.
	listens bool
	heard   []shard.Notification
	stop    func() // ends watch
}

func (p *passage) listenTo(channels []string) error {
	for _, name := range channels {
		if _, err := p.send(shard.Text("LISTEN "+p.shown.Syntax.QuoteName(name)), nil); err != nil {
			return err
		}
		p.listens, p.lossy = true, true
	}
	return nil
}

func (p *passage) deliver(out endpoint.Notified) {
	if len(p.heard) > 0 {
		out.Notify(p.heard)
		p.heard = nil
	}
}

// watch passes on notifications as they come, until pause.
func (p *passage) watch(out endpoint.Notified) {
	if !p.listens || out == nil || p.conn == nil {
		return
	}
	p.stop = inBackground(context.Background(), func(ctx context.Context) {
		var err error
		for p.deliver(out); ctx.Err() == nil && err == nil; p.deliver(out) {
			err = p.lost(p.conn.(shard.Listener).Await(ctx))
		}
	})
}

func (p *passage) pause() {
	if p.stop != nil {
		p.stop()
		p.stop = nil
	}
}
