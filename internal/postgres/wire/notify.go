package wire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/shardway/shardway/internal/shard"
)

// OnNotification implements shard.Listener.
func (c *conn) OnNotification(hear func(shard.Notification)) { c.hear = hear }

// notified returns the event for a NotificationResponse, unless the connection listens.
func (c *conn) notified(message []byte) shard.Event {
	if c.hear == nil {
		return shard.Event{Kind: shard.NoticeEvent, Data: message}
	}
	f := fields{rest: message[headLength:]}
	c.hear(shard.Notification{Sender: f.uint32(), Channel: string(f.text()), Payload: string(f.text())})
	return shard.Event{}
}

// Await implements shard.Listener.
func (c *conn) Await(ctx context.Context) error {
	if err := c.check(); err != nil {
		return err
	}
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = c.socket.SetReadDeadline(time.Unix(1, 0))
		close(interrupted)
	})
	err := c.readUnasked()
	if !stop() {
		<-interrupted
		_ = c.socket.SetReadDeadline(time.Time{})
	}
	if err == nil || errors.Is(err, os.ErrDeadlineExceeded) { // a part of a message stays in the buffer
		return nil
	}
	return c.fail(err)
}

// readUnasked reads one message, and those that came with it.
func (c *conn) readUnasked() error {
	for {
		switch message, err := c.in.next(math.MaxInt32); {
		case err != nil:
			return err
		case message[0] == 'A':
			c.notified(message)
		case message[0] == 'E':
			return decodeError(message[headLength:])
		case message[0] != 'N' && message[0] != 'S':
			return fmt.Errorf("unexpected message %q from the server", message[0])
		}
		if c.in.buffered() == 0 {
			return nil
		}
	}
}

// Notify implements endpoint.Notified.
func (c *client) Notify(notifications []shard.Notification) {
	w := c.output()
	for _, n := range notifications {
		w.begin('A')
		w.uint32(n.Sender)
		w.string(n.Channel)
		w.string(n.Payload)
		w.end()
	}
	_ = c.flush() // the next write meets the error again
}
