package wire

import (
	"bytes"
	"encoding/binary"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// nullValue stands for NULL in a text row.
const nullValue = 0xfb

// fields takes a payload apart. Reading past its end sets bad and returns zeros.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) take(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.bad = nil, true
		return nil
	}
	taken := f.rest[:n:n]
	f.rest = f.rest[n:]
	return taken
}

// fixed reads an integer of n bytes.
func (f *fields) fixed(n int) (number uint64) {
	for i, b := range f.take(n) {
		number |= uint64(b) << (8 * i)
	}
	return number
}

// number reads a length-encoded integer.
func (f *fields) number() uint64 {
	switch first := f.fixed(1); first {
	case 0xfc:
		return f.fixed(2)
	case 0xfd:
		return f.fixed(3)
	case 0xfe:
		return f.fixed(8)
	case nullValue, 0xff:
		f.bad = true
		return 0
	default:
		return first
	}
}

// counted reads a length-encoded string.
func (f *fields) counted() []byte { return f.take(int(min(f.number(), maxPayload+1))) }

// terminated reads up to a NUL, or to the end if there is none.
func (f *fields) terminated() (text []byte) {
	text, f.rest, _ = bytes.Cut(f.rest, []byte{0})
	return text
}

// binaryValue reads a value of the binary protocol, without its length.
func (f *fields) binaryValue(fieldType byte) []byte {
	if size := fixedSize(fieldType); size >= 0 {
		return f.take(size)
	}
	return f.counted()
}

// fixedSize returns the size of a type's binary values, or -1 if each has a length.
func fixedSize(fieldType byte) int {
	switch fieldType {
	case mysql.MYSQL_TYPE_NULL:
		return 0
	case mysql.MYSQL_TYPE_TINY:
		return 1
	case mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_YEAR:
		return 2
	case mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_FLOAT:
		return 4
	case mysql.MYSQL_TYPE_LONGLONG, mysql.MYSQL_TYPE_DOUBLE:
		return 8
	}
	return -1
}

func appendNumber(dst []byte, n uint64) []byte {
	switch {
	case n < nullValue:
		return append(dst, byte(n))
	case n < 1<<16:
		return append(dst, 0xfc, byte(n), byte(n>>8))
	case n < 1<<24:
		return append(dst, 0xfd, byte(n), byte(n>>8), byte(n>>16))
	}
	return binary.LittleEndian.AppendUint64(append(dst, 0xfe), n)
}

func appendCounted[T string | []byte](dst []byte, text T) []byte {
	return append(appendNumber(dst, uint64(len(text))), text...)
}

func appendBinaryValue(dst []byte, fieldType byte, data []byte) []byte {
	if fixedSize(fieldType) >= 0 {
		return append(dst, data...)
	}
	return appendCounted(dst, data)
}

func appendUint16(dst []byte, n uint16) []byte { return binary.LittleEndian.AppendUint16(dst, n) }

func appendUint32(dst []byte, n uint32) []byte { return binary.LittleEndian.AppendUint32(dst, n) }
