package keys

import (
	"bytes"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/value"
)

// wideCharsets are those in which the bytes of ASCII mean other characters.
var wideCharsets = []string{"ucs2", "utf16", "utf16le", "utf32"}

// Erratic implements value.Keys. MySQL converts a parameter by the column that it stands beside,
// and not at all once it has prepared the statement again.
func (Keys) Erratic(t *value.Type, d value.Datum, m value.Mode) bool {
	c := constant{d, m, true}
	return c.isErratic(t)
}

func (c *constant) isErratic(t *value.Type) bool {
	if !c.mode.MySQL {
		return false
	}
	isASCII := value.Mode{}.Readable
	switch t.Family {
	case value.Number, value.Float:
		if t.Name == "bit" { // the number that a string spells, or its bytes
			isString := c.Type != 0 && (c.Kind == value.String || c.isBytes())
			return isString && (!c.storing || len(bytes.Trim(c.Data, "0123456789+-.eE \t\n\v\f\r")) == 0)
		}
		if t.Name == "year" {
			return c.Kind == value.Bytes && !isASCII(c.Data)
		}
		// Only an integer column takes all 64 bits of a hex literal.
		return t.Bits == 0 && c.Kind == value.Bytes && (len(c.Data) > 8 || len(c.Data) == 8 && c.Data[0] >= 0x80)
	case value.Text, value.Enum:
		return c.Kind == value.Wire && c.isBytes() && !c.isText(t) && (!isASCII(c.Data) || slices.Contains(wideCharsets, t.Charset))
	case value.Date, value.Timestamp, value.Instant:
		return c.Kind == value.Wire && byte(c.Type) == mysql.MYSQL_TYPE_TIME
	}
	return false
}
