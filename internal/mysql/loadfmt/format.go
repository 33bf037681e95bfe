// Package loadfmt is MySQL's LOAD DATA: its options, its formats and its errors.
//
// A client's file becomes rows of the default format, so that a shard sees exactly the fields that
// shardway saw.
package loadfmt

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// Bulk returns the writer's dialect for rows in bulk.
func Bulk() write.BulkDialect {
	return write.BulkDialect{
		Text: format{charset: "utf8mb4"}, Binary: format{charset: "binary"},
		Series: series, Locate: locate, Renumber: renumber, Lenient: true, Disabled: disabled,
		NotAnID: func(column string, text []byte, line int64) error {
			return sqlerr.New(sqlerr.Condition{Number: 1366, State: "22007"}, "Incorrect integer value: '%.128s' for column '%s' at row %d", text, column, line)
		},
		Missing: func(_ string, line int64) error { return tooFewFields(line) },
	}
}

func tooFewFields(line int64) error {
	return sqlerr.New(sqlerr.Condition{Number: 1261, State: "01000"}, "Row %d doesn't contain data for all columns", line)
}

func series(n int) string {
	const four = "(SELECT 0 UNION ALL SELECT 0 UNION ALL SELECT 0 UNION ALL SELECT 0)"
	sql := "FROM " + four + " shardway_0"
	for rows := 4; rows < n; rows *= 4 {
		sql += fmt.Sprintf(", %s shardway_%d", four, rows)
	}
	return sql + " LIMIT " + strconv.Itoa(n)
}

// disabled reports whether an error says that local_infile is off.
func disabled(err error) bool { return sqlerr.HasNumber(err, 1148, 3948, 4166) }

var (
	rowNumber  = regexp.MustCompile(`^Row (\d+) | at row (\d+)$`)
	columnName = regexp.MustCompile("(?i)column (?:'([^']*)'|(?:`[^`]*`\\.)*`([^`]*)`)(?: at row \\d+| cannot be null)$" +
		`|in value for column '[^']*\.([^'.]*)'\.$`)
)

// findRow returns where a message has the number of its row.
func findRow(message string) (from, to int) {
	at := rowNumber.FindStringSubmatchIndex(message)
	if at == nil {
		return 0, 0
	}
	return max(at[2], at[4]), max(at[3], at[5])
}

func locate(err error) (row int, column string) {
	message := sqlerr.From(err).Message
	from, to := findRow(message)
	row, _ = strconv.Atoi(message[from:to])
	if found := columnName.FindStringSubmatch(message); found != nil {
		column = found[1] + found[2] + found[3]
	}
	return row, column
}

func renumber(err error, line int64) error {
	e := *sqlerr.From(err)
	if from, to := findRow(e.Message); to > 0 {
		e.Message = e.Message[:from] + strconv.FormatInt(line, 10) + e.Message[to:]
	}
	return &e
}

var syntax = query.Syntax{MySQL: true}

// format is the default format of LOAD DATA, in a character set.
type format struct {
	write.TextRows
	charset string
	replace bool
	// partitions is the client's PARTITION clause.
	partitions string
}

func (f format) Statement(table string, targets []string) string {
	conflict := ""
	if f.replace {
		conflict = " REPLACE"
	}
	return "LOAD DATA LOCAL INFILE 'shardway'" + conflict + " INTO TABLE " + table + f.partitions + " CHARACTER SET " + f.charset +
		" FIELDS TERMINATED BY X'09' ESCAPED BY X'5c' LINES TERMINATED BY X'0a' (" + strings.Join(targets, ", ") + ")"
}

func (f format) Datum(t *value.Type, field, scratch []byte) (d value.Datum, _ []byte) {
	d, scratch = f.Decode(t, field, scratch, unescape)
	if d.Kind == value.String && (t.Family == value.Binary || t.Family == value.Text && f.charset == "binary") {
		d.Kind = value.Bytes
	} else if f.lacksSupplementary() && slices.ContainsFunc(d.Data, func(c byte) bool { return c >= 0xf0 }) {
		d.Kind = value.Unknown
	}
	return d, scratch
}

func (f format) Mode(session value.Mode) value.Mode {
	session.UTF8 = f.charset == "utf8mb4" || f.lacksSupplementary()
	return session
}

func (f format) lacksSupplementary() bool { return f.charset == "utf8" || f.charset == "utf8mb3" }

func (f format) Constant(t *value.Type, field []byte) (string, []byte) {
	if string(field) == write.NullField {
		return "NULL", nil
	}
	text := unescape(nil, field)
	if len(text) > 0 && !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' || r == '\'' }) {
		return "'" + string(text) + "'", nil
	}
	hex := string(syntax.AppendBytes(nil, text))
	switch valid := f.charset == "utf8mb4" && utf8.Valid(text); {
	case valid:
		return "_utf8mb4 " + hex, nil
	case t.Family == value.Binary || f.charset == "utf8mb4" && t.Family != value.Text:
		return "_binary " + hex, nil
	}
	return "CONVERT(" + hex + " USING " + f.charset + ")", nil
}

func (f format) Result(t *value.Type) (value.Template, []int16) {
	if t.Family == value.Text || t.Family == value.Enum {
		return value.Template("CAST(CONVERT(" + value.Hole + " USING " + f.charset + ") AS BINARY)"), nil
	}
	return "CAST(" + value.Hole + " AS BINARY)", nil
}

// unescape appends the value of a field of the default format.
func unescape(dst, field []byte) []byte {
	for {
		at := bytes.IndexByte(field, '\\')
		if at < 0 || at == len(field)-1 {
			return append(dst, field...)
		}
		dst, field = append(append(dst, field[:at]...), escaped(field[at+1])), field[at+2:]
	}
}

// escaped returns the byte that c stands for after the escape character.
func escaped(c byte) byte {
	if at := strings.IndexByte("ntrb0Z", c); at >= 0 {
		return "\n\t\r\b\x00\x1a"[at]
	}
	return c
}
