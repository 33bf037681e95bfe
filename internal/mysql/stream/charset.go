package stream

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const binaryCollation = 63

var errNotText = errors.New("a value does not survive the way from its character set to Unicode and back")

// converter appends text as UTF-8.
type converter func(dst, text []byte) ([]byte, error)

// charsets converts text as the source itself does, since no library has quite its tables. It asks
// the source once for each character.
type charsets struct {
	d           *decoder
	byCollation map[uint64]converter
}

// of returns nil where the bytes can stay as they are.
func (cs *charsets) of(collation uint64) (converter, error) {
	if convert, known := cs.byCollation[collation]; known || collation == binaryCollation {
		return convert, nil
	}
	name, err := cs.name(collation)
	if err != nil {
		return nil, err
	}
	var convert converter
	if !strings.HasPrefix(name, "utf8") {
		convert = (&charset{d: cs.d, name: name, width: widthIn(name), known: map[string]string{}}).convert
	}
	if cs.byCollation == nil {
		cs.byCollation = map[uint64]converter{}
	}
	cs.byCollation[collation] = convert
	return convert, nil
}

func (cs *charsets) name(collation uint64) (string, error) {
	// MariaDB's newer collations have their ids only in the second table.
	for _, table := range []string{"collations", "collation_character_set_applicability"} {
		row, err := cs.d.source.Row(cs.d.ctx, fmt.Sprintf("SELECT character_set_name FROM information_schema.%s WHERE id = %d", table, collation))
		if err != nil {
			return "", err
		} else if row != nil {
			return row.Text(0), nil
		}
	}
	return "", fmt.Errorf("%w: the source has no collation %d", errMalformed, collation)
}

// widthIn returns a function for the length of the first character of a text.
func widthIn(charset string) func(text []byte) int {
	switch charset {
	case "ucs2":
		return func([]byte) int { return 2 }
	case "utf32":
		return func([]byte) int { return 4 }
	case "utf16":
		return func(b []byte) int { return choose(b[0]&0xfc == 0xd8, 4, 2) }
	case "utf16le":
		return func(b []byte) int { return choose(len(b) > 1 && b[1]&0xfc == 0xd8, 4, 2) }
	case "big5", "gbk", "gb2312", "euckr":
		return func(b []byte) int { return choose(b[0] > 0x80, 2, 1) }
	case "sjis", "cp932":
		return func(b []byte) int { return choose(b[0] > 0x80 && (b[0] < 0xa0 || b[0] >= 0xe0), 2, 1) }
	case "ujis", "eucjpms":
		return func(b []byte) int { return choose(b[0] == 0x8f, 3, choose(b[0] > 0x80, 2, 1)) }
	case "gb18030":
		return func(b []byte) int { return choose(b[0] > 0x80, choose(len(b) > 1 && b[1] <= '9', 4, 2), 1) }
	}
	return func([]byte) int { return 1 }
}

func choose(condition bool, then, otherwise int) int {
	if condition {
		return then
	}
	return otherwise
}

type charset struct {
	d     *decoder
	name  string
	width func(text []byte) int
	known map[string]string
	// ascii is the characters of one byte that are known to be the same in UTF-8.
	ascii [utf8.RuneSelf]bool
}

func (c *charset) convert(dst, text []byte) ([]byte, error) {
	for len(text) > 0 {
		if b := text[0]; b < utf8.RuneSelf && c.ascii[b] {
			dst, text = append(dst, b), text[1:]
			continue
		}
		n := min(c.width(text), len(text))
		converted, known := c.known[string(text[:n])]
		if !known {
			if err := c.learn(text); err != nil {
				return dst, err
			}
			continue
		}
		if converted == "" {
			return dst, errNotText
		}
		dst, text = append(dst, converted...), text[n:]
	}
	return dst, nil
}

// learn asks for the first characters of a text that are not known yet.
func (c *charset) learn(text []byte) error {
	const most = 200
	var wanted, items []string
	for len(text) > 0 && len(wanted) < most {
		character := string(text[:min(c.width(text), len(text))])
		text = text[len(character):]
		if _, known := c.known[character]; !known && !slices.Contains(wanted, character) {
			unicode := fmt.Sprintf("CONVERT(CONVERT(X'%x' USING %s) USING utf8mb4)", character, c.name)
			wanted = append(wanted, character)
			items = append(items, fmt.Sprintf("IF(HEX(CONVERT(%s USING %s)) = '%X', %[1]s, NULL)", unicode, c.name, character))
		}
	}
	row, err := c.d.source.Row(c.d.ctx, "SELECT "+strings.Join(items, ", "))
	if err != nil {
		return err
	}
	for i, character := range wanted {
		if c.known[character] = row.Text(i); len(character) == 1 && character == row.Text(i) {
			c.ascii[character[0]] = true
		}
	}
	return nil
}
