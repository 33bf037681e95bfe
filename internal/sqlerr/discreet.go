package sqlerr

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"unicode"
)

// The servers' errors whose words hold names at most: PostgreSQL's by the start of their code,
// MySQL's by the start of their state or by their number.
var (
	plainCodes   = []string{"08", "0A", "23", "25", "28", "2B", "3B", "3D", "3F", "40", "42", "44", "53", "54", "55", "57", "58"}
	plainStates  = []string{"08", "0A", "25", "28", "3D", "40", "42", "70", "XA"}
	plainNumbers = []uint16{
		1005, 1021, 1030, 1040, 1048, 1114, 1129, 1130, 1205, 1206, 1236, 1264, 1265, 1290, 1364, 1381, 1406, 1419, 1449, 1451, 1452, 3159, 3819, 4025,
	}
)

// AboutRow says which row an error is about.
type AboutRow struct {
	Key, Table string
	Err        error
}

func (e *AboutRow) Error() string {
	return fmt.Sprintf("row %s of table %q: %v", e.Key, e.Table, e.Err)
}
func (e *AboutRow) Unwrap() error { return e.Err }

// Discreet returns the text of err for a log: as Unquoted does, and without the key of an AboutRow.
func Discreet(err error) string {
	if row, ok := errors.AsType[*AboutRow](err); ok {
		return strings.Replace(Unquoted(err), "row "+row.Key, "a row", 1)
	}
	return Unquoted(err)
}

// Unquoted returns the text of err without what may be a row's value in the messages of the Errors
// that it wraps, or that were arguments of New.
func Unquoted(err error) string {
	text := err.Error()
	walk(err, func(e *Error) {
		if discreet := e.discreet(); discreet != "" && e.Message != "" {
			text = strings.ReplaceAll(strings.ReplaceAll(text, e.Error(), discreet), e.Message, discreet)
		}
	})
	return text
}

// DiscreetAttr is a slog.HandlerOptions.ReplaceAttr that logs every error as Discreet gives it.
func DiscreetAttr(_ []string, a slog.Attr) slog.Attr {
	if err, ok := a.Value.Any().(error); ok {
		return slog.String(a.Key, Discreet(err))
	}
	return a
}

func walk(err error, visit func(*Error)) {
	var inner []error
	switch e := err.(type) { //nolint:errorlint // it unwraps by itself
	case *Error:
		visit(e)
		inner = e.causes
	case interface{ Unwrap() error }:
		inner = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		inner = e.Unwrap()
	}
	for _, err := range inner {
		walk(err, visit)
	}
}

// discreet returns what a log may show in place of e, or "" if it may show all.
func (e *Error) discreet() string {
	code := "SQLSTATE " + e.Code
	if e.Number != 0 {
		code = fmt.Sprint("error ", e.Number)
	}
	switch {
	case e.isRaised():
		return "stored code raised " + code
	case !e.mayQuote():
		return ""
	}
	words := e.Message
	if end := strings.IndexFunc(words, func(r rune) bool { return !unicode.IsLetter(r) && r != ' ' && r != ',' }); end >= 0 {
		words = strings.TrimSpace(words[:end]) + " ..."
	}
	// These two end in the name of a key or a column.
	if lead := map[uint16]string{1062: " for key '", 1366: " for column "}[e.Number]; lead != "" && strings.Contains(e.Message, lead) {
		words += e.Message[strings.LastIndex(e.Message, lead):]
	}
	return words + " (" + code + ")"
}

// isRaised reports whether the words are an application's, which can be anything.
func (e *Error) isRaised() bool {
	const signalled = 1644
	if e.Code == "" {
		return e.Number == signalled || strings.HasPrefix(e.State, "45") || e.Number != 0 && e.Number < 1000 || e.Number > 19999
	}
	routine := e.Fields['R']
	return routine == "exec_stmt_raise" || routine == "exec_stmt_assert" || routine == "PLy_output" || strings.HasPrefix(e.Code, "38")
}

func (e *Error) mayQuote() bool {
	starts := func(text string, prefixes []string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
	switch {
	case e.Code == Syntax.Code || e.Number == Syntax.Number || e.Number == Duplicate.Number:
		return true
	case e.Code != "" && e.Number != 0: // shardway's own
		return false
	case e.Code != "":
		return !starts(e.Code, plainCodes)
	}
	return !starts(e.State, plainStates) && !slices.Contains(plainNumbers, e.Number)
}
