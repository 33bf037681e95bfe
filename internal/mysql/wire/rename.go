package wire

import (
	"bytes"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/sqlerr"
)

// renamer shows the logical database where a server names the shard's own.
type renamer struct{ own, logical string }

// tablesIn starts the column name of SHOW TABLES, which may end in " (pattern)".
const tablesIn = "Tables_in_"

// definition appends a column definition packet to dst, renamed.
func (r renamer) definition(dst, packet []byte) ([]byte, bool) {
	d, ok := parseSent(packet)
	if string(d.database) == r.own {
		d.database = []byte(r.logical)
	}
	if rest, found := bytes.CutPrefix(d.name, []byte(tablesIn)); found {
		if after, own := strings.CutPrefix(string(rest), r.own); own && (after == "" || strings.HasPrefix(after, " (")) {
			d.name = []byte(tablesIn + r.logical + after)
		}
	}
	return d.appendTo(dst), ok
}

// parseError reads an error packet.
func (r renamer) parseError(packet []byte) *sqlerr.Error {
	f := fields{rest: packet[1:]}
	number, state := uint16(f.fixed(2)), "HY000"
	if len(f.rest) >= 6 && f.rest[0] == '#' {
		state = string(f.take(6)[1:])
	}
	return r.serverError(number, state, string(f.rest))
}

func (r renamer) serverError(number uint16, state, message string) *sqlerr.Error {
	if number != mysql.ER_DUP_ENTRY { // it quotes data, and never a database
		message = r.message(message)
	}
	return &sqlerr.Error{Condition: sqlerr.Condition{Number: number, State: state}, Message: message}
}

func (r renamer) message(text string) string {
	var renamed strings.Builder
	for done := 0; ; {
		at := strings.Index(text[done:], r.own)
		if at < 0 {
			return renamed.String() + text[done:]
		}
		start, end := done+at, done+at+len(r.own)
		if isDatabaseName(text, start, end) {
			renamed.WriteString(text[done:start] + r.logical)
		} else {
			renamed.WriteString(text[done:end])
		}
		done = end
	}
}

// isDatabaseName reports whether text[start:end] is a whole name that qualifies another, or is
// quoted as a database. A word of the message, a table or a value may be spelled the same.
func isDatabaseName(text string, start, end int) bool {
	before, after := text[:start], text[end:]
	switch {
	case strings.HasPrefix(after, "`.`"):
		return strings.HasSuffix(before, "`") && !strings.HasSuffix(before, ".`")
	case len(after) > 1 && after[0] == '.' && after[1] != ' ':
		return before == "" || strings.ContainsAny(before[start-1:], " '\"`(")
	case strings.HasPrefix(after, "'"):
		return strings.HasSuffix(before, "database '") || strings.HasSuffix(before, " in '")
	}
	return false
}
