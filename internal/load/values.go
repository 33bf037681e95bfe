package load

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/value"
)

// A converter turns a field into the value that a column is sent. It refuses a field that a
// database would cut, round or read in a way that its writer may not have meant, since both
// databases do some of that without a word. An error continues a sentence that starts with the field.
type converter func(field []byte) ([]byte, error)

// notation is how the input writes its values.
type notation struct {
	decimal   byte // 0 if the user has not said
	dateOrder DateOrder
	// zone is that in which the database reads times, if it cannot read offsets and the zone has only one.
	zone *time.Location
}

var textTypes = []string{"text", "varchar", "bpchar", "char", "name", "citext", "tinytext", "mediumtext", "longtext", "xml"}

// keepsSpaces reports whether spaces around a field, and "", are values of a type.
func keepsSpaces(t *value.Type) bool {
	return t.Family == value.Binary || t.Name == "set" || t.Name == "enum" || slices.Contains(textTypes, t.Name)
}

func isApproximate(t *value.Type) bool {
	return t.Family == value.Float || t.Name == "float" || t.Name == "double"
}

// converterFor returns the converter for a type, or nil if the database can be trusted with it.
func (n notation) converterFor(t *value.Type) converter {
	switch {
	case t.Name == "bit" && t.Family == value.Number:
		return bitField(t)
	case t.Name == "year":
		return year
	case t.Bits > 0:
		return n.integer(t)
	case t.Family == value.Number || t.Name == "money":
		return n.exact(t)
	case isApproximate(t):
		return n.approximate(t)
	case t.Family == value.Boolean:
		return boolean
	case t.Family == value.Date || t.Family == value.Timestamp || t.Family == value.Instant:
		return n.moment(t)
	case t.Family == value.Time:
		return clock(t)
	case t.Fields != "" && !strings.HasSuffix(t.Fields, "second"):
		return wholeUnits(t)
	case t.Element != nil:
		return n.elements(t.Element)
	case t.Name == "timetz" || t.Name == "interval":
		return seconds(t)
	case t.Family == value.Binary:
		return binary(t)
	case t.Name == "enum" || t.Name == "set":
		return label(t)
	case slices.Contains(textTypes, t.Name):
		return text(t)
	}
	return nil
}

func text(t *value.Type) converter {
	most, inBytes := t.Length, t.Large && strings.HasPrefix(t.Charset, "utf8")
	switch {
	case t.Name == "name":
		most, inBytes = 63, true
	case t.Name == "char" && t.Family == value.Printed:
		most, inBytes = 1, true
	case most < 0:
		return nil
	}
	return func(field []byte) ([]byte, error) {
		if len(field) <= most {
			return field, nil
		}
		if t.Fixed { // its spaces at the end mean nothing
			field = field[:len(bytes.TrimRight(field, " "))]
		}
		if inBytes {
			return nil, fmt.Errorf("has %d bytes, but %s holds %d", len(field), t.SQL, most)
		}
		if n := utf8.RuneCount(field); n > most {
			return nil, fmt.Errorf("has %d characters, but %s holds %d", n, t.SQL, most)
		}
		return field, nil
	}
}

// element matches a value inside an array or a range, or the bounds that an array may start with.
var element = regexp.MustCompile(`^\[[][0-9:+ -]*=|"(?:[^"\\]|\\.)*"|[^][{}(),"\s][^][{}(),"]*`)

// elements converts the numbers and times inside an array or a range, as it would a column's.
func (n notation) elements(t *value.Type) converter {
	n.decimal = '.' // commas part them
	convert := n.converterFor(t)
	if convert == nil || keepsSpaces(t) || t.Name == "money" || t.Element != nil {
		return nil
	}
	return func(field []byte) (converted []byte, first error) {
		converted = element.ReplaceAllFunc(field, func(found []byte) []byte {
			bare := bytes.Trim(found, "\" \t\r\n")
			if word := strings.ToLower(string(bare)); first != nil || word == "null" || word == "empty" || strings.HasSuffix(word, "=") {
				return found
			}
			clean, err := convert(bare)
			if err != nil {
				first = fmt.Errorf("holds %q, which %w", bare, err)
			}
			return slices.Concat([]byte{'"'}, clean, []byte{'"'})
		})
		return converted, first
	}
}

var truths = map[string][]byte{
	"1": {'1'}, "true": {'1'}, "t": {'1'}, "yes": {'1'}, "y": {'1'}, "on": {'1'},
	"0": {'0'}, "false": {'0'}, "f": {'0'}, "no": {'0'}, "n": {'0'}, "off": {'0'},
}

func boolean(field []byte) ([]byte, error) {
	if truth := truths[string(field)]; truth != nil {
		return truth, nil
	}
	if truth := truths[strings.ToLower(string(field))]; truth != nil {
		return truth, nil
	}
	return nil, errors.New("is neither true nor false")
}

// label keeps MySQL from taking a number for the position of a label.
func label(t *value.Type) converter {
	return func(field []byte) ([]byte, error) {
		if slices.Contains(t.Labels, string(field)) {
			return field, nil
		}
		trimmed := field[:0]
		if inner := bytes.TrimSpace(field); inner != nil {
			trimmed = inner
		}
		if digits := bytes.TrimLeft(trimmed, "+-"); len(digits) > 0 && allDigits(digits) && !strings.Contains(t.SQL, "'"+string(trimmed)+"'") {
			return nil, fmt.Errorf("is not a label of %s", t.SQL)
		}
		return trimmed, nil
	}
}

// binary reads hex digits after \x or 0x, and takes any other field for the bytes themselves.
func binary(t *value.Type) converter {
	return func(field []byte) ([]byte, error) {
		if bytes.HasPrefix(field, []byte(`\x`)) || bytes.HasPrefix(field, []byte("0x")) {
			var err error
			if field, err = hex.AppendDecode([]byte{}, field[2:]); err != nil {
				return nil, errors.New("starts like hex digits, but does not go on with pairs of them")
			}
		}
		switch {
		case t.Length >= 0 && len(field) > t.Length:
			return nil, fmt.Errorf("has %d bytes, but %s holds %d", len(field), t.SQL, t.Length)
		case t.Name == "bytea":
			return hex.AppendEncode([]byte(`\x`), field), nil
		}
		return field, nil
	}
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if c < '0' || c > '9' {
			return false
		}
	}
	return true
}
