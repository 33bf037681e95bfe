package wire

import (
	"encoding/binary"
	"io"
	"strconv"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// flushSize is how much of a reply is collected before a part of it is sent.
const flushSize = 64 << 10

// output writes to a client, and implements endpoint.Output.
//
// The packet that ends a result is held back until the next result or the end of the command, so
// that its flags say truly whether more follows, and whether a transaction is left open.
type output struct {
	client       io.Writer
	out          writer
	gone         error // why the client can no longer be written to
	capabilities uint32
	extended     bool // it has extendedMetadata
	version      version
	session      endpoint.Session
	tracked      *shard.Settings // as the client has been told

	inRows bool // a header has been sent, and its result has not been ended
	held   bool
	result shard.Result
	flags  uint16 // when the held result ended
	// earlyFlags is where out holds the flags that follow the column definitions, or 0.
	earlyFlags int
	// conditions counts the warnings and errors since the last statement began.
	conditions uint16
}

func (o *output) has(capability uint32) bool { return o.capabilities&capability != 0 }

func (o *output) flush() error {
	if o.gone == nil {
		o.gone = o.out.flush(o.client)
	}
	o.out.release()
	o.earlyFlags = 0
	return o.gone
}

func (o *output) flushIfFull() error {
	if len(o.out.b) >= flushSize {
		return o.flush()
	}
	return o.gone
}

func statusFlags(s *shard.Settings, status shard.TxStatus) (flags uint16) {
	if status != shard.Idle {
		flags |= mysql.SERVER_STATUS_IN_TRANS
	}
	if !s.Manual {
		flags |= mysql.SERVER_STATUS_AUTOCOMMIT
	}
	if !s.Syntax.BackslashEscapes {
		flags |= mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED
	}
	return flags
}

func (o *output) status() uint16 { return statusFlags(o.session.Settings(), o.session.Status()) }

// Header implements shard.Sink.
func (o *output) Header(h shard.Header) error {
	o.continueAfterHeld()
	_, columns, _ := openHeader(h)
	o.out.begin()
	o.out.b = appendNumber(o.out.b, uint64(columns))
	o.out.end()
	o.sendDefinitions(h)
	o.inRows = true
	return o.flushIfFull()
}

func (o *output) sendDefinitions(h shard.Header) {
	_, columns, definitions := openHeader(h)
	for range columns {
		o.sendDefinition(definitions.counted())
	}
	o.endDefinitions(columns)
}

func (o *output) endDefinitions(count int) {
	if count > 0 && !o.has(mysql.CLIENT_DEPRECATE_EOF) {
		o.sendEOF(0, o.status())
		o.earlyFlags = len(o.out.b) - 2
	}
}

// Row implements shard.Sink.
func (o *output) Row(row []byte) error {
	o.out.packet(row)
	return o.flushIfFull()
}

// Notice implements shard.Sink. The protocol has no such message.
func (o *output) Notice([]byte) {}

// Warn implements endpoint.Output. The protocol has no such message.
func (o *output) Warn(_, _ string) {}

// Empty implements endpoint.Output. A text of only comments succeeds.
func (o *output) Empty() error { return o.Done(shard.Result{}) }

// Done implements endpoint.Output.
func (o *output) Done(r shard.Result) error {
	o.continueAfterHeld()
	o.held, o.result, o.flags = true, r, o.status()
	o.conditions = r.Warnings
	return o.flushIfFull()
}

func (o *output) continueAfterHeld() {
	if o.held {
		o.endResult(o.result, o.flags|mysql.SERVER_MORE_RESULTS_EXISTS)
	}
}

// finish ends the reply to a statement with its last result, unless it failed with err.
func (o *output) finish(err error) error {
	switch {
	case err == nil && o.held:
		o.endResult(o.result, o.status())
	case err == nil:
		o.sendOK()
	case o.result.More:
		o.continueAfterHeld()
	}
	o.held, o.inRows = false, false
	return err
}

// lingering returns the warnings to report for a command that is no statement. MySQL does not clear them.
func (o *output) lingering() uint16 {
	if o.version.mariaDB {
		return 0
	}
	return o.conditions
}

// sendOK answers a command that has no counts.
func (o *output) sendOK() { o.endResult(shard.Result{Warnings: o.lingering()}, o.status()) }

// sendUsed answers a command that has selected a database.
func (o *output) sendUsed(database string) {
	o.endResult(shard.Result{Command: endpoint.Used + database}, o.status())
}

func (o *output) endResult(r shard.Result, flags uint16) {
	if o.inRows {
		if r.OutParams {
			flags |= mysql.SERVER_PS_OUT_PARAMS
		}
		if r.OutParams && o.earlyFlags > 0 { // some clients look for it before the row
			binary.LittleEndian.PutUint16(o.out.b[o.earlyFlags:], flags)
			if !o.version.mariaDB { // which says it only there
				flags &^= mysql.SERVER_PS_OUT_PARAMS | mysql.SERVER_MORE_RESULTS_EXISTS
			}
		}
		o.sendEOF(r.Warnings, flags)
	} else {
		o.out.begin()
		b := appendNumber(appendNumber(append(o.out.b, mysql.OK_HEADER), r.Rows), r.InsertID)
		flagsAt := len(b)
		o.out.b = appendInfo(appendUint16(appendUint16(b, flags), r.Warnings), r)
		if o.has(mysql.CLIENT_SESSION_TRACK) {
			var changed uint16
			o.out.b, changed = o.appendTracked(o.out.b, r)
			binary.LittleEndian.PutUint16(o.out.b[flagsAt:], flags|changed)
		}
		o.out.end()
	}
	o.held, o.inRows = false, false
}

// appendInfo appends the text of an OK packet, which is short enough for a length of one byte.
func appendInfo(dst []byte, r shard.Result) []byte {
	if r.Info.Kind == shard.NoInfo {
		return dst
	}
	start := len(dst)
	dst = append(dst, 0)
	for i, count := range [...]uint64{r.Info.A, r.Info.B, uint64(r.Warnings)} {
		dst = strconv.AppendUint(append(dst, infoLabels[r.Info.Kind][i]...), count, 10)
		if i == 1 && r.Info.Kind == shard.LoadedInfo {
			dst = strconv.AppendUint(append(dst, "  Skipped: "...), r.Info.A+r.Info.B-r.Rows, 10)
		}
	}
	dst[start] = byte(len(dst) - start - 1)
	return dst
}

func (o *output) sendEOF(warnings, flags uint16) {
	o.out.begin()
	b := append(o.out.b, mysql.EOF_HEADER)
	if o.has(mysql.CLIENT_DEPRECATE_EOF) {
		o.out.b = appendUint16(appendUint16(append(b, 0, 0), flags), warnings)
	} else {
		o.out.b = appendUint16(appendUint16(b, warnings), flags)
	}
	o.out.end()
}

func (o *output) sendError(err error) {
	o.conditions++
	e := sqlerr.From(err)
	condition := e.Condition
	if condition.Number == 0 || len(condition.State) != len(sqlerr.Internal.State) {
		condition = sqlerr.Internal
	}
	o.out.begin()
	b := append(appendUint16(append(o.out.b, mysql.ERR_HEADER), condition.Number), '#')
	o.out.b = append(append(b, condition.State...), e.Error()...)
	o.out.end()
}
