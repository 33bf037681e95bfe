package value

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Exact is a decimal number: Digits times ten to the power of Exponent.
type Exact struct {
	Negative bool
	Digits   []byte // with no zero at either end, so none for zero
	Exponent int
}

// Room is space on a caller's stack for the digits of most numbers.
type Room [48]byte

// maxExponent is the highest exponent that ParseExact reads. Servers differ on what lies far beyond.
const maxExponent = 400

// ParseExact reads a number with an optional sign, point and exponent, and nothing else.
func ParseExact(room *Room, text []byte) (Exact, bool) {
	negative, text := cutSign(text)
	whole, text := cutDigits(text)
	var fraction []byte
	if len(text) > 0 && text[0] == '.' {
		fraction, text = cutDigits(text[1:])
	}
	exponent, ok := parseExponent(text)
	if !ok || len(whole)+len(fraction) == 0 {
		return Exact{}, false
	}
	return NewExact(negative, append(append(room[:0], whole...), fraction...), exponent-len(fraction)), true
}

func parseExponent(text []byte) (int, bool) {
	if len(text) == 0 {
		return 0, true
	}
	n, ok := ParseInt(text[1:])
	return int(n), ok && text[0]|0x20 == 'e' && -maxExponent <= n && n <= maxExponent
}

// ParseInt reads an optional sign and 1 to 18 digits, and nothing else.
func ParseInt(text []byte) (int64, bool) {
	negative, text := cutSign(text)
	var n int64
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		n = n*10 + int64(c-'0')
	}
	if negative {
		n = -n
	}
	return n, len(text) > 0 && len(text) <= 18
}

// IsInteger reports whether text is an optional sign and digits.
func IsInteger(text []byte) bool {
	_, text = cutSign(text)
	digits, rest := cutDigits(text)
	return len(digits) > 0 && len(rest) == 0
}

// IsPlainInteger reports whether text is an integer as a server would print it.
func IsPlainInteger(text []byte) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	return IsInteger(text) && (digits[0] > '0' || len(text) == 1)
}

func cutSign(text []byte) (negative bool, rest []byte) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func cutDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return text[:n], text[n:]
}

// NewExact returns a number that owns digits, which may have zeros at either end.
func NewExact(negative bool, digits []byte, exponent int) Exact {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	if len(digits) == 0 {
		return Exact{}
	}
	for digits[len(digits)-1] == '0' {
		digits, exponent = digits[:len(digits)-1], exponent+1
	}
	return Exact{negative, digits, exponent}
}

// ExactFloat returns the shortest number that reads as f, or false if f is not finite.
func ExactFloat(room *Room, f float64) (Exact, bool) {
	var text Room
	return ParseExact(room, strconv.AppendFloat(text[:0], f, 'e', -1, 64))
}

// ParseFloat reads what ParseExact does, as a floating-point number of 32 or 64 bits.
func ParseFloat(text []byte, size int) (float64, bool) {
	var room Room
	if _, ok := ParseExact(&room, text); !ok {
		return 0, false
	}
	f, err := strconv.ParseFloat(string(text), size)
	return f, err == nil
}

// Magnitude returns the least n such that x lies strictly between -10^n and 10^n, or 0 for zero.
func (x Exact) Magnitude() int { return len(x.Digits) + x.Exponent }

// Fits reports whether x has at most scale digits after the point.
func (x Exact) Fits(scale int) bool { return -x.Exponent <= scale }

// Round rounds to scale digits after the point, halves away from zero. It overwrites x's digits.
func (x Exact) Round(scale int) Exact {
	keep := x.Magnitude() + scale
	switch {
	case x.Fits(scale):
		return x
	case keep < 0:
		return Exact{}
	case x.Digits[keep] < '5':
		return NewExact(x.Negative, x.Digits[:keep], -scale)
	}
	for i := keep - 1; i >= 0; i-- {
		if x.Digits[i] != '9' {
			x.Digits[i]++
			return Exact{x.Negative, x.Digits[:i+1], x.Magnitude() - i - 1}
		}
	}
	x.Digits[0] = '1'
	return Exact{x.Negative, x.Digits[:1], x.Magnitude()}
}

// Abs returns x without its sign, if that is an integer of at most 64 bits.
func (x Exact) Abs() (uint64, bool) {
	if x.Exponent < 0 || x.Magnitude() > 20 {
		return 0, false
	}
	var n uint64
	for i := range x.Magnitude() {
		var digit uint64
		if i < len(x.Digits) {
			digit = uint64(x.Digits[i] - '0')
		}
		high, low := bits.Mul64(n, 10)
		if n = low + digit; high != 0 || n < low {
			return 0, false
		}
	}
	return n, true
}

// AppendExact appends the key of a number.
func AppendExact(dst Key, x Exact) Key {
	switch n, ok := x.Abs(); {
	case ok && !x.Negative:
		return AppendUint(dst, n)
	case ok && n <= signBit:
		return AppendInt(dst, int64(-n))
	}
	sign := byte('+')
	if x.Negative {
		sign = '-'
	}
	dst = binary.BigEndian.AppendUint32(append(dst, tagExact), uint32(1+4+len(x.Digits)))
	dst = binary.BigEndian.AppendUint32(append(dst, sign), uint32(x.Exponent))
	return append(dst, x.Digits...)
}

// AppendNumber appends the key of a number that a server printed. It says Many if text is none.
func AppendNumber(dst Key, text []byte) (Key, Verdict) {
	var room Room
	x, ok := ParseExact(&room, text)
	if !ok {
		return dst, Many
	}
	return AppendExact(dst, x), Known
}

// FloatDigits is how many decimal digits always survive a trip through a double.
const FloatDigits = 15

// SurvivesFloat reports whether numbers of x's size, with that scale, stay distinct as doubles.
func (x Exact) SurvivesFloat(scale int) bool {
	if n, whole := x.Abs(); whole && scale == 0 {
		return n < 1<<53
	}
	return scale >= 0 && max(x.Magnitude(), 0)+scale <= FloatDigits
}
