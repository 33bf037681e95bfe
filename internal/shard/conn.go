// Package shard is a connection to one shard, without dialect, and the pools that hold them.
//
// Rows stay in the wire format of their database, so that they can be relayed as bytes. A Codec
// reads and writes them where the proxy has to look inside.
package shard

import (
	"context"
	"errors"
	"io"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// Login is whom a connection runs as. It is comparable. The zero value is the login in the
// shard's URL, for shardway's own work.
type Login struct {
	User, Password string
	// Flags are the client's MySQL capability flags that change results, such as found rows.
	Flags uint32
}

// Connector opens connections to one shard. It is safe for concurrent use.
type Connector interface {
	// Connect returns a connection with default settings. A refused login is the server's error.
	Connect(ctx context.Context, login Login) (Conn, error)
	// Database returns the shard's own database name.
	Database() string
}

// Request is one statement. A Conn keeps no reference to it or its slices once Send returns.
type Request struct {
	SQL []byte
	// Prepared runs it as a server-side prepared statement, which the Conn prepares on first use
	// and keeps in a bounded cache. MySQL then returns binary rows.
	Prepared bool
	// Once keeps a MySQL statement from staying in that cache.
	Once   bool
	Params []Param
	// Formats is PostgreSQL's result format codes, as in Bind; none means text.
	Formats []int16
	// Prompt makes PostgreSQL send the header as soon as the statement has its snapshot.
	Prompt bool
	// Input is the data of COPY FROM STDIN or LOAD DATA LOCAL, which must be last in its group. It
	// is read in the background, from the reply's InputEvent until its end. If it fails, so does
	// the statement, on MySQL with its connection.
	Input io.Reader
	// Output allows COPY TO STDOUT. Its header is then the body of the CopyOutResponse, and each
	// row that of a CopyData.
	Output bool
}

// Text returns a request for plain SQL.
func Text(sql string) *Request { return &Request{SQL: []byte(sql)} }

// Param is a parameter, as the client sent it.
type Param struct {
	// Type is a PostgreSQL OID (0 lets the server choose), or MySQL's type with its flag byte above it.
	Type   uint32
	Binary bool // PostgreSQL's format code
	// WasNumber marks a string that was a number in an earlier execution of a MySQL client's statement.
	WasNumber bool
	Data      []byte // nil for NULL; without MySQL's length prefix
}

// Header describes the columns of a result, in a form that only its dialect reads. It names the
// logical database, and says which format the rows are in.
type Header []byte

// EventKind is what a shard sent.
type EventKind uint8

// A reply is an optional HeaderEvent with its RowEvents, then a DoneEvent or an error.
const (
	HeaderEvent EventKind = iota + 1
	RowEvent
	NoticeEvent // at any point: a whole PostgreSQL NoticeResponse or NotificationResponse
	DoneEvent
	InputEvent // the server takes the request's Input: PostgreSQL's CopyInResponse, or the file's name
)

// Event is one step of a reply. Data is valid until the next call on the Conn.
type Event struct {
	Kind EventKind
	Data []byte
}

// Result ends a reply.
type Result struct {
	// Command is PostgreSQL's tag without its count: "INSERT 0", "SELECT", "CREATE TABLE".
	Command string
	Counted bool   // the tag ends with Rows
	Rows    uint64 // rows affected or, for a query, returned

	InsertID uint64
	Warnings uint16
	// Info is the counts in the text of MySQL's OK packet.
	Info Info
	// More says that another result follows for the same request, as after CALL.
	More bool
	// OutParams says that the rows were the OUT parameters of a prepared CALL on MySQL.
	OutParams bool
}

// InfoKind is which text an OK packet has.
type InfoKind uint8

// The texts.
const (
	NoInfo      InfoKind = iota
	RecordsInfo          // Records: A  Duplicates: B  Warnings: n
	MatchedInfo          // Rows matched: A  Changed: B  Warnings: n
	LoadedInfo           // Records: A  Deleted: B  Skipped: A+B-Rows  Warnings: n
)

// Info is the text of an OK packet, as numbers.
type Info struct {
	Kind InfoKind
	A, B uint64
}

// Add adds the counts of another shard's part of the same statement.
func (r *Result) Add(o Result) {
	r.Command, r.Counted = o.Command, o.Counted
	r.Rows += o.Rows
	r.Warnings = uint16(min(int(r.Warnings)+int(o.Warnings), 65535))
	r.Info = Info{max(r.Info.Kind, o.Info.Kind), r.Info.A + o.Info.A, r.Info.B + o.Info.B}
	if o.InsertID != 0 {
		r.InsertID = o.InsertID
	}
}

// ErrSkipped is the reply to a request that did not run, because one before it in its group failed.
var ErrSkipped = errors.New("skipped after an earlier error")

// TxStatus is the server's transaction state.
type TxStatus byte

// The states, as PostgreSQL spells them.
const (
	Idle   TxStatus = 'I'
	Active TxStatus = 'T'
	Failed TxStatus = 'E'
)

// Description is what a server says of a prepared statement.
type Description struct {
	Params []uint32 // PostgreSQL's OIDs; for MySQL only the count matters
	Header Header   // nil if it returns no rows
}

// Conn is a connection to a shard. One goroutine uses it at a time; Cancel and Close are safe
// from any.
type Conn interface {
	// Send writes a group of requests, in one write, when no reply is outstanding. Each gets one
	// reply. On PostgreSQL the group shares one Sync: outside a transaction block it is a single
	// transaction, the last reply comes only after its commit and carries a failure of that
	// commit, and requests after a failed one are skipped. On MySQL each request commits by
	// itself; a run of text requests goes as one packet and is skipped after a failure within
	// that run, and the others run regardless. If Send fails, no reply is outstanding.
	Send(group ...*Request) error
	// Next returns the next event. An error ends the current reply: a *sqlerr.Error that the
	// server sent, ErrSkipped, or anything else for a connection that is now Broken.
	Next() (Event, error)
	// Result returns the result of the last DoneEvent.
	Result() Result
	// Pending returns how many replies have not ended.
	Pending() int
	// Describe prepares a statement without running it.
	Describe(sql []byte, types []uint32) (*Description, error)

	// Use makes the session's settings equal s. It costs nothing if they are. Outside a
	// transaction only.
	Use(s *Settings) error
	// Capture reads back the settings after a statement that may have changed the named ones
	// (as in query.Setting), or with no names any. It returns base itself if none did.
	// Afterwards the connection counts as using the result.
	Capture(base *Settings, names []string) (*Settings, error)
	// Settings returns what the connection is using; nil after Taint.
	Settings() *Settings
	// Taint notes that the named settings were changed behind Use's back, so that the next Use
	// resets them.
	Taint(names []string)
	// Forget drops the cached prepared statements, before the next Send.
	Forget()

	Status() TxStatus
	Broken() bool
	// ID returns the server's id of this connection.
	ID() uint64
	// Cancel asks the server to stop the running statement, and returns once it has been told.
	Cancel(ctx context.Context) error
	Close()
}

// Column is one column of a Header.
type Column struct {
	Name string
	// Type is a PostgreSQL OID, or MySQL's type with 1<<15 for unsigned.
	Type     uint32
	Modifier int32 // PostgreSQL's type modifier; MySQL's decimals
	Length   uint32
	Charset  uint16
	Flags    uint16 // MySQL's column flags
	Binary   bool   // the format of its values
	// Table and Origin name the column that one of MySQL's enums or sets comes from.
	Table, Origin string
}

// Codec reads and writes one dialect's headers, rows and parameters. It has no state.
type Codec interface {
	Columns(h Header) []Column
	// Split appends a row's values to dst, nil for NULL, borrowed from row. Values of a binary
	// row are in their binary form, without a length prefix.
	Split(dst [][]byte, columns []Column, row []byte) ([][]byte, error)
	// Join is the reverse of Split.
	Join(dst []byte, columns []Column, values [][]byte) []byte
	// Trim returns a header of the first n columns.
	Trim(h Header, n int) Header
	// TextHeader describes text columns, for rows in the format that a request asks for.
	TextHeader(names []string, format *Request) Header
	// Datum returns a parameter as a constant; numbers are spelled into scratch, which it returns
	// grown.
	Datum(p Param, scratch []byte) (value.Datum, []byte)
}

// IsServerError reports whether err is an answer, as opposed to a lost connection.
func IsServerError(err error) bool {
	e, ok := errors.AsType[*sqlerr.Error](err)
	return ok && e.Condition != sqlerr.ShardDown && e.Condition != sqlerr.OutcomeUnknown
}
