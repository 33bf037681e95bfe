package shard

import "context"

// Notification is what a NOTIFY sent, in the connection's encoding.
type Notification struct {
	Sender           uint32
	Channel, Payload string
}

// Listener is a Conn that can wait for notifications.
type Listener interface {
	// OnNotification makes the connection give them to hear, and no longer as events. It must not go
	// back to a pool after that.
	OnNotification(hear func(Notification))
	// Await waits for what the server sends unasked, and reads all that has come. It returns nil
	// when ctx ends. No reply may be outstanding.
	Await(ctx context.Context) error
}
