package shard

import "context"

// What only some connections can do. A caller asks by a type assertion.

// Marked is a Conn on which settings leave marks that nothing can remove.
type Marked interface {
	// Fits reports whether a session with these settings would see no other session's.
	Fits(s *Settings) bool
}

// Reporter is a Conn that can serve one client alone, whose statements change its settings.
type Reporter interface {
	// Shown returns base with what the server has reported of the session since, or base itself if
	// that is no different. It does no I/O.
	Shown(base *Settings) *Settings
}

// Renaming translates between the numbers of types that a client knows, and those of another server.
type Renaming interface {
	// Own returns the server's number for one of the client's.
	Own(oid uint32) uint32
	// OwnParam returns the data of a parameter that may be such a number, or an array of them.
	OwnParam(p Param) []byte
	ShowDescription(d Description) Description
	// ShowHeader translates a header in place. Unless it returns nil, the rows need ShowRow, which
	// appends one to dst.
	ShowHeader(h Header) (nested []uint32)
	ShowRow(dst, row []byte, nested []uint32) []byte
}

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

// Numbered is a Conn to a database that numbers its types and tables in its own way, as
// PostgreSQL does. Once told how, all connections of its Connector use the first shard's numbers.
type Numbered interface {
	// Objects lists what has a number, in a form that only Renumber reads.
	Objects() ([][][]byte, error)
	// Renumber takes the lists of the first shard and of this one. uncommitted says that they
	// were read in a transaction that has changed them.
	Renumber(first, own [][][]byte, uncommitted bool)
	// KeepNumbers says that this is the first shard.
	KeepNumbers()
}
