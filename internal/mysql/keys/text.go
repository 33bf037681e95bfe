package keys

import (
	"bytes"
	"encoding/hex"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

// maxCharBytes is the most bytes that a character takes in any character set.
const maxCharBytes = 4

func (c *constant) appendText(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	text := c.Data
	switch {
	case c.isNumber() && !c.storing:
		return dst, value.Many // the column is read as a number
	case !c.isText(t), c.storing && t.Large && t.Length >= 0 && len(text) > t.Length/maxCharBytes:
		return dst, value.Ask
	case c.storing:
		text = value.Left(text, t.Length)
	}
	if t.Fixed {
		text = bytes.TrimRight(text, " ")
	}
	key, start := value.OpenBytes(dst)
	key, ok := t.Collation.AppendWeights(key, text)
	if !ok {
		return dst, value.Ask
	}
	return value.CloseBytes(key[:start+t.Collation.Unpadded(key[start:], 0)], start), value.Known
}

// isText reports whether c's bytes are, in UTF-8, the text that a column of type t takes it for.
func (c *constant) isText(t *value.Type) bool {
	if c.isBytes() { // they are taken to be in the column's character set
		unicode := strings.HasPrefix(t.Charset, "utf8")
		return (unicode || t.Charset == "latin1" || t.Charset == "ascii") && value.Mode{UTF8: unicode}.Readable(c.Data)
	}
	return c.Kind == value.String && c.mode.Readable(c.Data) || c.isPlainNumber()
}

// isPlainNumber reports whether c is a number that is spelled as the server would print it.
func (c *constant) isPlainNumber() bool {
	whole, fraction, point := bytes.Cut(c.numeral(), []byte("."))
	return c.isExact() && value.IsPlainInteger(whole) && (!point || value.IsInteger(fraction))
}

// parseWeights reads weights in hex, with commas between their levels.
func parseWeights(dst value.Key, c *value.Collation, text []byte) (value.Key, value.Verdict) {
	key, start := value.OpenBytes(dst)
	for level, more := 0, true; more; level++ {
		var digits []byte
		var err error
		digits, text, more = bytes.Cut(text, []byte(","))
		from := len(key)
		if key, err = hex.AppendDecode(key, digits); err != nil {
			return dst, value.Many
		}
		if key = key[:from+c.Unpadded(key[from:], level)]; more {
			key = append(key, 0, 0) // no character has this weight
		}
	}
	return value.CloseBytes(key, start), value.Known
}

func (c *constant) appendBinary(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	verbatim := c.isBytes() || c.Kind == value.String && (c.mode.UTF8 || c.mode.Readable(c.Data))
	switch {
	case c.isNumber() && !c.storing:
		return dst, value.Many
	case !verbatim && !c.isPlainNumber():
		return dst, value.Ask
	case c.storing:
		return appendStoredBytes(dst, t, c.Data), value.Known
	}
	return value.AppendBytes(dst, c.Data), value.Known
}

// appendStoredBytes appends the key of data once it is cut, or padded, to t's length.
func appendStoredBytes(dst value.Key, t *value.Type, data []byte) value.Key {
	if t.Length >= 0 && len(data) > t.Length {
		data = data[:t.Length]
	}
	key, start := value.OpenBytes(dst)
	key = append(key, data...)
	for t.Fixed && len(key)-start < t.Length {
		key = append(key, 0)
	}
	return value.CloseBytes(key, start)
}

func (c *constant) appendEnum(dst value.Key, t *value.Type) (value.Key, value.Verdict) {
	if n, ok := value.ParseInt(c.Data); ok && c.isInteger() && (c.storing || n > 0) {
		return appendLabel(dst, t, n), value.Known
	}
	if c.Kind == value.String && len(c.Data) > 0 && c.mode.Readable(c.Data) {
		for _, label := range t.Labels {
			if label == string(c.Data) {
				return value.AppendBytes(dst, label), value.Known
			}
		}
	}
	return dst, value.Ask
}

// appendLabel appends the key of an enum's nth value. The error value is the empty string.
func appendLabel(dst value.Key, t *value.Type, n int64) value.Key {
	if n < 1 || n > int64(len(t.Labels)) {
		return value.AppendBytes(dst, "")
	}
	return value.AppendBytes(dst, t.Labels[n-1])
}

func (c *constant) appendUUID(dst value.Key) (value.Key, value.Verdict) {
	var id [16]byte
	var ok bool
	if c.Kind == value.String {
		id, ok = value.ParseUUID(c.Data)
	} else if c.isBytes() && len(c.Data) == len(id) {
		id, ok = [16]byte(c.Data), true
	}
	// Some releases reject these versions and variants, as they clash with their storage order.
	if !ok || id[6] >= 0x80 && id[8] <= 0x80 {
		return dst, value.Ask
	}
	return value.AppendBytes(dst, id[:]), value.Known
}
