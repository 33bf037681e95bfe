package keys

import (
	"bytes"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/value"
)

// maxName is the most bytes that the type name keeps.
const maxName = 63

func (c *constant) appendText(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	text := c.data
	switch {
	case !c.isText(t), !c.mode.Readable(text), len(text) > maxName && (t.Name == "name" || c.oid == pgtype.NameOID):
		return dst, value.Ask
	case c.oid == pgtype.BPCharOID && !c.storing && t.Name != "text" && !t.Fixed:
		return dst, value.Many // the column's trailing spaces stop counting
	case c.oid == pgtype.BPCharOID || t.Fixed:
		text = bytes.TrimRight(text, " ")
	}
	if c.storing {
		text = value.Left(text, t.Length) // the server fails unless only spaces are cut
	}
	if t.Name == "citext" {
		return appendLower(dst, text)
	}
	return value.AppendBytes(dst, text), value.Known
}

// isText reports whether c's bytes are the text that a column of type t takes it for.
func (c *constant) isText(t *value.Type) bool {
	switch c.oid {
	case pgtype.UnknownOID, pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID:
		return true
	case pgtype.Int8OID:
		return c.storing && !c.binary && value.IsPlainInteger(c.data)
	}
	// Only citext and domains over text compare with citext; one over char(n) would lose its spaces.
	return c.oid >= firstUserOID && t.Name == "citext" && !c.storing && !bytes.HasSuffix(c.data, []byte(" "))
}

// appendLower appends the key of citext, if no locale has a say in it. Turkish has one in "I".
func appendLower(dst value.Key, text []byte) (value.Key, value.Verdict) {
	key, start := value.OpenBytes(dst)
	for _, c := range text {
		if c >= utf8.RuneSelf || c == 'I' {
			return dst, value.Ask
		}
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		key = append(key, c)
	}
	return value.CloseBytes(key, start), value.Known
}

// appendLabel appends the key of an enum, which is its label in either format.
func (c *constant) appendLabel(dst value.Key) (value.Key, value.Verdict) {
	if c.oid != pgtype.UnknownOID && c.oid < firstUserOID || !c.mode.Readable(c.data) {
		return dst, value.Ask
	}
	return value.AppendBytes(dst, c.data), value.Known
}

func (c *constant) appendBytea(dst value.Key) (value.Key, value.Verdict) {
	if !c.is(pgtype.ByteaOID) {
		return dst, value.Ask
	}
	if c.binary || bytes.IndexByte(c.data, '\\') < 0 && (value.Mode{}).Readable(c.data) {
		return value.AppendBytes(dst, c.data), value.Known
	}
	if digits, ok := bytes.CutPrefix(c.data, []byte(`\x`)); ok {
		if key, verdict := value.AppendHex(dst, digits); verdict == value.Known {
			return key, verdict
		}
	}
	return dst, value.Ask
}

func (c *constant) appendUUID(dst value.Key) (value.Key, value.Verdict) {
	text := c.data
	switch {
	case !c.is(pgtype.UUIDOID):
		return dst, value.Ask
	case c.binary:
		return value.AppendBytes(dst, text), value.Known
	case len(text) > 2 && text[0] == '{' && text[len(text)-1] == '}':
		text = text[1 : len(text)-1]
	}
	id, ok := value.ParseUUID(text)
	if !ok {
		return dst, value.Ask
	}
	return value.AppendBytes(dst, id[:]), value.Known
}

func (c *constant) appendBool(dst value.Key) (value.Key, value.Verdict) {
	text := c.data
	if !c.is(pgtype.BoolOID) {
		return dst, value.Ask
	}
	if c.binary {
		if len(text) == 1 && text[0] != 0 {
			return value.AppendBytes(dst, "\x01"), value.Known
		}
		return value.AppendBytes(dst, "\x00"), value.Known
	}
	switch string(text) {
	case "1", "t", "true", "TRUE", "True", "yes", "on":
		return value.AppendBytes(dst, "\x01"), value.Known
	case "0", "f", "false", "FALSE", "False", "no", "off":
		return value.AppendBytes(dst, "\x00"), value.Known
	}
	return dst, value.Ask
}
