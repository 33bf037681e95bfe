package exec

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
)

// CompareDecimal orders exact numbers without an exponent, as text. NaN is greater than Infinity.
func CompareDecimal(a, b []byte) int {
	signA, signB := decimalClass(a), decimalClass(b)
	if signA != signB || (signA != 1 && signA != -1) {
		return cmp.Compare(signA, signB)
	}
	wholeA, fractionA := splitDecimal(a)
	wholeB, fractionB := splitDecimal(b)
	return signA * cmp.Or(cmp.Compare(len(wholeA), len(wholeB)), bytes.Compare(wholeA, wholeB), bytes.Compare(fractionA, fractionB))
}

// decimalClass returns the sign of a finite number, -2 and 2 for the infinities, and 3 for NaN.
func decimalClass(number []byte) int {
	sign := 1
	for _, c := range number {
		switch {
		case c == '-':
			sign = -1
		case c >= '1' && c <= '9':
			return sign
		case c == 'I':
			return 2 * sign
		case c == 'N':
			return 3
		}
	}
	return 0
}

// splitDecimal returns the digits that matter before and after the point.
func splitDecimal(number []byte) (whole, fraction []byte) {
	for len(number) > 0 && (number[0] == '-' || number[0] == '0') {
		number = number[1:]
	}
	point := bytes.IndexByte(number, '.')
	if point < 0 {
		return number, nil
	}
	return number[:point], bytes.TrimRight(number[point+1:], "0")
}

// CompareFloat orders floating-point numbers, as text. NaN is greater than any other.
func CompareFloat(a, b []byte) int {
	x, _ := strconv.ParseFloat(string(a), 64) // a server wrote them
	y, _ := strconv.ParseFloat(string(b), 64)
	if math.IsNaN(x) || math.IsNaN(y) {
		return cmp.Compare(y, x)
	}
	return cmp.Compare(x, y)
}
