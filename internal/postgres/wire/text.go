package wire

import (
	"encoding/hex"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Literal spells UTF-8 text in ASCII, so that it means the same under any settings.
func Literal(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' }) {
		return "'" + text + "'"
	}
	return FromHexSQL("'" + hex.EncodeToString([]byte(text)) + "'")
}

// HexSQL brings text back as the hex digits of its UTF-8, whatever the client's encoding is.
func HexSQL(expression string) string {
	return "pg_catalog.encode(pg_catalog.convert_to(" + expression + ", 'UTF8'), 'hex')"
}

// FromHexSQL is the reverse of HexSQL.
func FromHexSQL(digits string) string {
	return "pg_catalog.convert_from(pg_catalog.decode(" + digits + ", 'hex'), 'UTF8')"
}

// FromHex reads a result of HexSQL. NULL stays nil.
func FromHex(digits []byte) []byte {
	if digits == nil {
		return nil
	}
	text, _ := hex.AppendDecode([]byte{}, digits) // the server spelled it
	return text
}

// SetSQL returns a statement that gives a session's settings these values.
func SetSQL(syntax query.Syntax, settings []shard.Setting) string {
	calls := make([]string, len(settings))
	for i, s := range settings {
		calls[i] = "pg_catalog.set_config(" + syntax.QuoteString(s.Name) + ", " + syntax.QuoteString(s.Value) + ", false)"
	}
	return "SELECT " + strings.Join(calls, ", ")
}

// Setup returns SetSQL, and the names of the settings as a shard.Conn takes them.
func Setup(settings []shard.Setting) (sql string, names []string) {
	for _, s := range settings {
		names = append(names, strings.ToLower(s.Name))
	}
	return SetSQL(query.Syntax{}, settings), names
}
