package endpoint

import "github.com/shardway/shardway/internal/shard"

// Waiter is the part of a Session that acts while its client says nothing.
type Waiter interface {
	// Notifications gives out those that the client is due before it is told to go on.
	Notifications(out Notified)
	// Wait says that the protocol has answered all, and waits for the client until it calls Resume.
	// Meanwhile another goroutine may use out, which is nil if the protocol has no notifications.
	Wait(out Notified)
	Resume()
	// Ended returns why the session must end, if it was killed or has timed out. Reading from its
	// client fails from then on.
	Ended() error
}

// Notified is a client that can take notifications.
type Notified interface {
	// Notify sends them at once.
	Notify([]shard.Notification)
}
