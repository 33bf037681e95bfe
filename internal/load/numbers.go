package load

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/shardway/shardway/internal/value"
)

var (
	plainNumber = regexp.MustCompile(`^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?$`)
	notFinite   = regexp.MustCompile(`^(?i:nan|[+-]?inf(inity)?)$`)
	// grouped matches a number with thousands marks, by its decimal mark.
	grouped = map[byte]*regexp.Regexp{
		'.': regexp.MustCompile(`^[+-]?[1-9][0-9]{0,2}([,' \x{a0}\x{202f}][0-9]{3})+(\.[0-9]*)?$`),
		',': regexp.MustCompile(`^[+-]?[1-9][0-9]{0,2}([.' \x{a0}\x{202f}][0-9]{3})+(,[0-9]*)?$`),
	}
	errNoNumber  = errors.New("is not a number")
	errAmbiguous = errors.New("is ambiguous as a number: " + decimalRemedy)
)

const decimalRemedy = "say which mark starts the decimals, with --decimal . or --decimal ,"

// shape returns how many digits a number has before and after its point, if it has only those and a minus.
func shape(field []byte) (whole, fraction int, ok bool) {
	point := false
	for i, c := range field {
		switch digit := c >= '0' && c <= '9'; {
		case digit && point:
			fraction++
		case digit:
			whole++
		case c == '.' && !point:
			point = true
		case c != '-' || i > 0:
			return 0, 0, false
		}
	}
	return whole, fraction, whole > 0 && point == (fraction > 0)
}

// plain returns a number with a point for its decimal mark, and without thousands marks.
func (n notation) plain(field []byte) ([]byte, error) {
	if _, fraction, ok := shape(field); ok && (fraction == 0 || n.decimal != ',') {
		return field, nil
	}
	field = bytes.Replace(field, []byte("\u2212"), []byte("-"), 1)
	if n.decimal != 0 && grouped[n.decimal].Match(field) {
		field = bytes.Map(func(r rune) rune {
			if r == rune(n.decimal) || r == '-' || r >= '0' && r <= '9' {
				return r
			}
			return -1
		}, field)
	}
	if n.decimal == ',' {
		if bytes.Contains(field, []byte(".")) {
			return nil, errors.New("has a point, but --decimal says that a comma starts the decimals")
		}
		field = bytes.Replace(field, []byte(","), []byte("."), 1)
	}
	switch {
	case plainNumber.Match(field):
		return field, nil
	case n.decimal != 0:
	case grouped['.'].Match(field) || grouped[','].Match(field) || plainNumber.Match(bytes.Replace(field, []byte(","), []byte("."), 1)):
		return nil, errAmbiguous
	}
	return nil, errNoNumber
}

// marks keeps an input with decimal commas from loading its 1.234 as a fraction, while the rows
// that have commas are set aside.
type marks struct{ point, comma string } // a number that was loaded, and one that was not

func (m *marks) note(field []byte, err error) {
	switch n := len(field); {
	case err == nil && m.point == "" && n > 4 && field[n-4] == '.' && grouped[','].Match(field):
		m.point = string(field)
	case errors.Is(err, errAmbiguous) && bytes.ContainsRune(field, ',') && !grouped['.'].Match(field):
		m.comma = string(field)
	}
}

func (m *marks) conflict() error {
	if m.point == "" || m.comma == "" {
		return nil
	}
	return fmt.Errorf("the input has the number %q, so the point in %q may mark thousands: %s", m.comma, m.point, decimalRemedy)
}

// toScale returns a plain number with at most scale decimals, if it loses nothing by that.
func (n notation) toScale(field []byte, scale int, t *value.Type) ([]byte, error) {
	if n.decimal == 0 && scale < 3 && grouped[','].Match(field) {
		return nil, fmt.Errorf("has more decimals than %s holds, unless its point marks thousands: %s", t.SQL, decimalRemedy)
	}
	d, _, err := apd.NewFromString(string(field))
	if err != nil {
		return nil, errNoNumber
	}
	// A spreadsheet shows a number of 12 digits or more like this, and saves what it shows.
	if bytes.ContainsAny(field, "eE") && d.Exponent > 0 && d.NumDigits() > 3 && d.NumDigits()+int64(d.Exponent) >= 12 {
		return nil, errors.New("may have lost its last digits in a spreadsheet: write all of them")
	}
	if d.Reduce(d); !d.IsZero() && -int(d.Exponent) > scale {
		return nil, fmt.Errorf("would be rounded, since it has more decimals than %s holds", t.SQL)
	}
	d.Negative = d.Negative && !d.IsZero()
	return d.Append(nil, 'f'), nil
}

func (n notation) integer(t *value.Type) converter {
	isBoolean := strings.HasPrefix(t.SQL, "tinyint(1)")
	safeDigits := int(float64(t.Bits-1) * math.Log10(2))
	return func(field []byte) (number []byte, err error) {
		if len(field) <= safeDigits && allDigits(field) {
			return field, nil
		}
		if truth, err := boolean(field); isBoolean && err == nil {
			return truth, nil
		}
		if field, err = n.plain(field); err != nil {
			return nil, err
		}
		if _, fraction, ok := shape(field); !ok || fraction > 0 || t.Unsigned && field[0] == '-' {
			if field, err = n.toScale(field, 0, t); err != nil {
				return nil, err
			}
		}
		if t.Unsigned {
			_, err = strconv.ParseUint(string(field), 10, t.Bits)
		} else {
			_, err = strconv.ParseInt(string(field), 10, t.Bits)
		}
		if err != nil {
			return nil, outOfRange(t)
		}
		return field, nil
	}
}

func outOfRange(t *value.Type) error { return fmt.Errorf("is out of range for %s", t.SQL) }

// exact converts decimal numbers.
func (n notation) exact(t *value.Type) converter {
	scale := t.Scale
	switch {
	case t.Name == "money":
		scale = 2
	case t.Length < 0:
		scale = math.MaxInt
	case scale < 0:
		_, _ = fmt.Sscanf(t.SQL, "numeric(%d,%d)", new(int), &scale)
	}
	return func(field []byte) ([]byte, error) {
		if t.Name == "money" {
			field = bytes.Replace(field, []byte("$"), nil, 1)
		}
		number, err := n.plain(field)
		if err != nil && t.Name == "numeric" && notFinite.Match(field) {
			return field, nil
		}
		if _, fraction, ok := shape(number); err != nil || ok && fraction <= scale {
			return number, err
		}
		return n.toScale(number, scale, t)
	}
}

// approximate converts floating-point numbers. A fraction becomes the nearest that the type has.
func (n notation) approximate(t *value.Type) converter {
	bits := 64
	if t.Name == "float4" || t.Name == "float" {
		bits = 32
	}
	return func(field []byte) ([]byte, error) {
		number, err := n.plain(field)
		if err != nil && t.Name != "float" && t.Name != "double" && notFinite.Match(field) {
			return field, nil
		}
		if err == nil && t.Scale >= 0 {
			number, err = n.toScale(number, t.Scale, t)
		}
		whole, fraction, ok := shape(number)
		if err != nil || ok && whole < 8 && fraction < 30 {
			return number, err
		}
		f, err := strconv.ParseFloat(string(number), bits)
		if digits, _, _ := bytes.Cut(bytes.ToLower(number), []byte("e")); err != nil || f == 0 && bytes.ContainsAny(digits, "123456789") {
			return nil, outOfRange(t)
		}
		digits := string(bytes.TrimLeft(number, "-0"))
		if f = math.Abs(f); ok && fraction == 0 && f != 0 && digits != strconv.FormatFloat(f, 'f', -1, bits) && digits != strconv.FormatFloat(f, 'f', 0, 64) {
			return nil, fmt.Errorf("would be rounded, since it has more digits than %s holds", t.SQL)
		}
		return number, nil
	}
}

// year keeps MySQL from choosing a century.
func year(field []byte) ([]byte, error) {
	if len(field) != 4 || !allDigits(field) {
		return nil, errors.New("is not a year of four digits")
	}
	return field, nil
}

// bitField turns a number into the bytes of MySQL's BIT.
func bitField(t *value.Type) converter {
	return func(field []byte) ([]byte, error) {
		if truth, err := boolean(field); err == nil && t.Length <= 1 {
			field = truth
		}
		base := 10
		if !allDigits(field) {
			base = 0
		} else if len(field) > 1 && len(bytes.Trim(field, "01")) == 0 {
			return nil, errors.New("could be bits or a decimal number: write 0b before bits, or a number in hex after 0x")
		}
		number, ok := new(big.Int).SetString(string(field), base)
		switch {
		case !ok:
			return nil, errNoNumber
		case number.Sign() < 0 || number.BitLen() > max(t.Length, 1):
			return nil, outOfRange(t)
		}
		return number.FillBytes(make([]byte, (max(t.Length, 1)+7)/8)), nil
	}
}
