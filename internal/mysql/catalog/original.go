package catalog

import (
	"strings"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

// original returns a routine or a trigger with its body as it was written, where MySQL's catalog
// has lost the escapes of quotes inside strings. kind is the word for it in SHOW CREATE.
func (b *builder) original(code schema.Code, kind string) schema.Code {
	quote := strings.IndexAny(code.Text, `'"`)
	if b.syntax.MariaDB || b.err != nil || quote <= 0 || code.Readable(b.syntax) {
		return code
	}
	rows, err := b.show("SHOW CREATE " + kind + " " + b.syntax.QuoteName(code.Name))
	if err != nil || len(rows) == 0 {
		if !shard.IsServerError(err) { // it may just have been dropped
			b.err = err
		}
		return code
	}
	row := rows[0]
	if at := strings.Index(row.Text(2), code.Text[:quote]); at >= 0 {
		code.Text, code.BackslashEscapes = row.Text(2)[at:], !strings.Contains(row.Text(1), "NO_BACKSLASH_ESCAPES")
	}
	return code
}
