package keys

import (
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// largeBytes is the size of each text and blob type, by its prefix.
var largeBytes = map[string]int{"tiny": 1<<8 - 1, "": 1<<16 - 1, "medium": 1<<24 - 1, "long": -1}

var families = map[string]value.Family{
	"tinyint": value.Number, "smallint": value.Number, "mediumint": value.Number, "int": value.Number,
	"bigint": value.Number, "decimal": value.Number, "year": value.Number, "bit": value.Number,
	"float": value.Float, "double": value.Float,
	"char": value.Text, "varchar": value.Text,
	"tinytext": value.Text, "text": value.Text, "mediumtext": value.Text, "longtext": value.Text,
	"binary": value.Binary, "varbinary": value.Binary,
	"tinyblob": value.Binary, "blob": value.Binary, "mediumblob": value.Binary, "longblob": value.Binary,
	"date": value.Date, "time": value.Time, "datetime": value.Timestamp, "timestamp": value.Instant,
	"enum": value.Enum, "uuid": value.UUID, "inet4": value.Printed, "inet6": value.Printed,
}

// NewType describes a column's type, from information_schema.columns. A column without a
// character set has no collation either. The Length of a text or blob type counts bytes, and that
// of BIT bits.
func NewType(columnType, dataType, charset string, collation *value.Collation) *value.Type {
	name := strings.ToLower(dataType)
	t := &value.Type{SQL: columnType, Name: name, Family: families[name], Length: -1, Scale: -1, Charset: charset, Collation: collation}
	_, modifiers, _ := strings.Cut(columnType, "(")
	length, scale := parseModifiers(modifiers)
	switch t.Family {
	case value.Number:
		t.Bits, t.Scale = integerBits[name], max(scale, 0)
		t.Unsigned = strings.Contains(columnType, "unsigned") || name == "bit"
		if t.Bits == 0 {
			t.Length = length
		}
	case value.Float:
		t.Length, t.Scale, t.Unsigned = length, scale, strings.Contains(columnType, "unsigned")
	case value.Text, value.Binary:
		t.Length, t.Fixed = length, name == "char" || name == "binary"
		if size, ok := largeBytes[strings.TrimSuffix(strings.TrimSuffix(name, "text"), "blob")]; ok {
			t.Length, t.Large = size, true
		}
	case value.Time, value.Timestamp, value.Instant:
		t.Scale = max(length, 0)
	case value.Enum:
		t.Labels = parseLabels(modifiers)
	case value.Other:
		t.Large = name != "set"
	}
	if !reproducible(t) {
		t.Family = value.Other
	}
	return t
}

// reproducible reports whether keys can follow how a type stores and compares.
func reproducible(t *value.Type) bool {
	switch t.Family {
	case value.Number:
		return t.Name != "year" || t.Length != 2
	case value.Float:
		return t.Scale < 0 // FLOAT(M,D) compares with a tolerance
	case value.Text:
		return t.Collation != nil && !t.Collation.Opaque
	case value.Enum:
		// The catalog shows a question mark for a character beyond utf8mb3.
		return t.Collation != nil && t.Charset != "binary" && len(t.Labels) > 0 && !strings.Contains(t.SQL, "?")
	}
	return true
}

// parseModifiers reads "M)" or "M,D)", with -1 for what is missing.
func parseModifiers(text string) (length, scale int) {
	number := func(digits string) int {
		n, err := strconv.Atoi(digits)
		if err != nil {
			return -1
		}
		return n
	}
	text, _, _ = strings.Cut(text, ")")
	first, second, _ := strings.Cut(text, ",")
	return number(first), number(second)
}

var unescapeLabel = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\0`, "\x00", `\n`, "\n", `\r`, "\r")

// parseLabels reads "'a','b')".
func parseLabels(text string) (labels []string) {
	for strings.HasPrefix(text, "'") {
		end := 1
		for end < len(text) && (text[end] != '\'' || strings.HasPrefix(text[end:], "''")) {
			if text[end] == '\'' {
				end++
			}
			end++
		}
		labels = append(labels, unescapeLabel.Replace(text[1:end]))
		text = strings.TrimPrefix(text[end:], "',")
		if text == "')" {
			break
		}
	}
	return labels
}
