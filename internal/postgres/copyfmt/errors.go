package copyfmt

import (
	"errors"
	"maps"
	"regexp"
	"strconv"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

// The fields of an error that have its context, and its place in the statement.
const whereField, positionField = 'W', 'P'

var badCopyFormat = sqlerr.Condition{Code: "22P04"}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(badCopyFormat, format, args...)
}

// rowContext matches the line of an error's context that names a row, whatever its word for "line".
var rowContext = regexp.MustCompile(`(?m)^COPY .*?, \pL+ (\d+)(?:, \pL+ (.*?)(?::|$))?`)

func locate(err error) (row int, column string) {
	if e, ok := errors.AsType[*sqlerr.Error](err); ok {
		if found := rowContext.FindStringSubmatch(e.Fields[whereField]); found != nil {
			row, _ = strconv.Atoi(found[1])
			return row, found[2]
		}
	}
	return 0, ""
}

func renumber(err error, line int64) error {
	e := *sqlerr.From(err)
	where := e.Fields[whereField]
	at := rowContext.FindStringSubmatchIndex(where)
	if at == nil {
		return err
	}
	e.Fields = maps.Clone(e.Fields)
	e.Fields[whereField] = where[:at[2]] + strconv.FormatInt(line, 10) + where[at[3]:]
	return &e
}

func badRow(line int64, format string, args ...any) error {
	return &write.RowError{Line: line, Err: badFormat(format, args...)}
}
