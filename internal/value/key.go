package value

import (
	"encoding/binary"
	"encoding/hex"
	"math"
)

// The key of one column is a tag, then nothing, a word of 8 bytes, or a length of 4 bytes and that
// many more. All are big-endian.
const (
	tagNull   = iota
	tagInt    // a word: the number plus 2^63, so that keys sort as numbers do
	tagUint   // a word: a number from 2^63 on
	tagFloat  // a word: IEEE 754, with one zero and one NaN
	tagMoment // a word: a date or a time, as its dialect counts it
	tagExact  // counted: the sign, a 4-byte exponent and the digits of any other number
	tagBytes  // counted

	wordSize   = 1 + 8
	headerSize = 1 + 4
	signBit    = 1 << 63
)

// AppendNull appends the key of NULL.
func AppendNull(dst Key) Key { return append(dst, tagNull) }

// AppendInt appends the key of an integer.
func AppendInt(dst Key, n int64) Key { return appendWord(dst, tagInt, uint64(n)^signBit) }

// AppendUint appends the key of an unsigned integer.
func AppendUint(dst Key, n uint64) Key {
	if n < signBit {
		return AppendInt(dst, int64(n))
	}
	return appendWord(dst, tagUint, n)
}

// AppendFloat appends the key of a floating-point number.
func AppendFloat(dst Key, f float64) Key {
	bits := math.Float64bits(f)
	switch {
	case f == 0:
		bits = 0
	case math.IsNaN(f):
		bits = 0x7ff8 << 48
	}
	return appendWord(dst, tagFloat, bits)
}

// AppendMoment appends the key of a date or a time, which its dialect has made a number.
func AppendMoment(dst Key, n int64) Key { return appendWord(dst, tagMoment, uint64(n)) }

// AppendBytes appends the key of a value that is equal only to the same bytes.
func AppendBytes[T ~string | ~[]byte](dst Key, b T) Key {
	dst, start := OpenBytes(dst)
	return CloseBytes(append(dst, b...), start)
}

// AppendHex is like AppendBytes, for bytes in hex. It says Many if they are not.
func AppendHex(dst Key, text []byte) (Key, Verdict) {
	key, start := OpenBytes(dst)
	key, err := hex.AppendDecode(key, text)
	if err != nil {
		return dst, Many
	}
	return CloseBytes(key, start), Known
}

// OpenBytes begins a key like that of AppendBytes. The caller appends the bytes, which begin at
// start, and then calls CloseBytes.
func OpenBytes(dst Key) (key Key, start int) {
	return append(dst, tagBytes, 0, 0, 0, 0), len(dst) + headerSize
}

// CloseBytes ends the key that OpenBytes began.
func CloseBytes(key Key, start int) Key {
	binary.BigEndian.PutUint32(key[start-4:], uint32(len(key)-start))
	return key
}

func appendWord(dst Key, tag byte, word uint64) Key {
	return binary.BigEndian.AppendUint64(append(dst, tag), word)
}

// Int returns the number, if k is the key of one integer that fits.
func (k Key) Int() (int64, bool) {
	if len(k) != wordSize || k[0] != tagInt {
		return 0, false
	}
	return int64(binary.BigEndian.Uint64(k[1:]) ^ signBit), true
}

// Uint is like Int, for an unsigned integer.
func (k Key) Uint() (uint64, bool) {
	if len(k) == wordSize && k[0] == tagUint {
		return binary.BigEndian.Uint64(k[1:]), true
	}
	n, ok := k.Int()
	return uint64(n), ok && n >= 0
}

// HasNull reports whether any of the columns in k is NULL.
func (k Key) HasNull() bool {
	for len(k) > 0 {
		switch k[0] {
		case tagNull:
			return true
		case tagExact, tagBytes:
			k = k[headerSize+int(binary.BigEndian.Uint32(k[1:])):]
		default:
			k = k[wordSize:]
		}
	}
	return false
}
