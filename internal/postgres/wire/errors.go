package wire

import (
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
)

// The conditions that only this protocol raises or recognises.
var (
	protocolViolation  = sqlerr.Condition{Code: "08P01"}
	badEncoding        = sqlerr.Condition{Code: "22021"}
	badParameter       = sqlerr.Condition{Code: "22023"}
	unknownStatement   = sqlerr.Condition{Code: "26000"}
	badAuthorization   = sqlerr.Condition{Code: "28000"}
	unknownPortal      = sqlerr.Condition{Code: "34000"}
	noPrivilege        = sqlerr.Condition{Code: "42501"}
	duplicatePortal    = sqlerr.Condition{Code: "42P03"}
	duplicateStatement = sqlerr.Condition{Code: "42P05"}
	shuttingDown       = sqlerr.Condition{Code: "57P01"}
)

// revalidateRoutine names the source of "cached plan must not change result type" in any language.
// Drivers look for it too, before they prepare again.
const revalidateRoutine = "RevalidateCachedQuery"

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(protocolViolation, format, args...)
}

// decodeError reads the body of an ErrorResponse.
func decodeError(body []byte) *sqlerr.Error {
	e := &sqlerr.Error{Fields: map[byte]string{}}
	f := fields{rest: body}
	for kind := f.byte(); kind != 0; kind = f.byte() {
		switch text := string(f.text()); kind {
		case 'C':
			e.Code = text
		case 'M':
			e.Message = text
		case 'D':
			e.Detail = text
		case 'H':
			e.Hint = text
		case 't':
			e.Table = text
		case 'n':
			e.Constraint = text
		default:
			e.Fields[kind] = text
		}
	}
	return e
}

// isFatal reports whether the server ends the connection after e.
func isFatal(e *sqlerr.Error) bool { return e.Fields['V'] == "FATAL" || e.Fields['V'] == "PANIC" }

// report appends an ErrorResponse or a NoticeResponse.
func (w *writer) report(kind byte, severity string, e *sqlerr.Error) {
	w.begin(kind)
	if e.Fields['V'] == severity && e.Fields['S'] != "" {
		w.field('S', e.Fields['S']) // in the server's language
	} else {
		w.field('S', severity)
	}
	w.field('V', severity)
	w.field('C', e.Code)
	w.field('M', e.Message)
	w.optionalField('D', e.Detail)
	w.optionalField('H', e.Hint)
	w.optionalField('t', e.Table)
	w.optionalField('n', e.Constraint)
	for _, other := range slices.Sorted(maps.Keys(e.Fields)) {
		if other != 'S' && other != 'V' {
			w.optionalField(other, e.Fields[other])
		}
	}
	w.byte(0)
	w.end()
}

func (w *writer) field(kind byte, text string) {
	w.byte(kind)
	w.string(strings.ReplaceAll(text, "\x00", `\0`))
}

func (w *writer) optionalField(kind byte, text string) {
	if text != "" {
		w.field(kind, text)
	}
}
