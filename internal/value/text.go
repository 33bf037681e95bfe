package value

import (
	"encoding/hex"
	"unicode/utf8"
)

// Readable reports whether the client's text is valid UTF-8, and means what it does in UTF-8.
func (m Mode) Readable(text []byte) bool {
	if m.UTF8 {
		return utf8.Valid(text)
	}
	for _, c := range text {
		if c >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

// Left returns the first n characters of UTF-8 text, or all of it if n is negative.
func Left(text []byte, n int) []byte {
	if n < 0 || len(text) <= n {
		return text
	}
	end := 0
	for ; n > 0 && end < len(text); n-- {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	return text[:end]
}

// ParseUUID reads 32 hex digits, with the usual four hyphens or with none.
func ParseUUID(text []byte) (id [16]byte, ok bool) {
	var digits [32]byte
	switch {
	case len(text) == 32:
		copy(digits[:], text)
	case len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-':
		copy(digits[:], text[:8])
		copy(digits[8:], text[9:13])
		copy(digits[12:], text[14:18])
		copy(digits[16:], text[19:23])
		copy(digits[20:], text[24:])
	default:
		return id, false
	}
	_, err := hex.Decode(id[:], digits[:])
	return id, err == nil
}
