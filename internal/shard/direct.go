package shard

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
