package spool

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

// A chunk is a checksum, a length, a position, a time and a body. One with a position ends a
// transaction, whose changes are in its body and in the unfinished chunks before it.
const (
	headerSize = 4 + 4 + 8 + 8
	unfinished = change.Position(0)
	// definition marks a chunk that gives a relation a number, for the rest of its segment.
	definition = change.Position(-1)

	uncheckedFlag = 0x80
)

type header struct {
	size     int
	position change.Position
	time     int64
}

func appendHeader(dst []byte, position change.Position, time int64, body []byte) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint32(append(dst, 0, 0, 0, 0), uint32(len(body)))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(position))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(time))
	binary.LittleEndian.PutUint32(dst[start:], checksum(dst[start:], body))
	return dst
}

func parseHeader(b []byte) header {
	return header{int(binary.LittleEndian.Uint32(b[4:])), change.Position(binary.LittleEndian.Uint64(b[8:])), int64(binary.LittleEndian.Uint64(b[16:]))}
}

func checksum(header, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(header[4:headerSize], castagnoli), castagnoli, body)
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))+1), text...)
}

func appendTexts(dst []byte, texts []string) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(texts)))
	for _, text := range texts {
		dst = appendText(dst, text)
	}
	return dst
}

// AppendRow appends each value after its length plus one, or 0 for NULL.
func AppendRow(dst []byte, row [][]byte) []byte {
	for _, v := range row {
		if v == nil {
			dst = append(dst, 0)
		} else {
			dst = append(binary.AppendUvarint(dst, uint64(len(v))+1), v...)
		}
	}
	return dst
}

// SplitRow returns the values of what AppendRow has made. They are parts of it.
func SplitRow(packed []byte) (row [][]byte) {
	for f := (fields{rest: packed}); len(f.rest) > 0; {
		row = append(row, f.value())
	}
	return row
}

func appendRelation(dst []byte, number uint64, r *change.Relation) []byte {
	dst = appendText(appendText(binary.AppendUvarint(dst, number), r.Name.Schema), r.Name.Name)
	return appendTexts(appendTexts(dst, r.Columns), r.Types)
}

func hasOld(k change.Kind) bool { return k == change.Update || k == change.Delete }
func hasNew(k change.Kind) bool { return k == change.Update || k == change.Insert }

func appendChange(dst []byte, relation uint64, c *change.Change) []byte {
	kind := byte(c.Kind)
	if c.Unchecked {
		kind |= uncheckedFlag
	}
	dst = binary.AppendUvarint(append(dst, kind), relation)
	if hasOld(c.Kind) {
		dst = AppendRow(dst, c.Old)
	}
	if hasNew(c.Kind) {
		dst = AppendRow(dst, c.New)
	}
	if c.Kind >= change.Redefine {
		dst = appendText(dst, c.Cause)
	}
	return dst
}

// fields reads a chunk's body.
type fields struct {
	rest []byte
	bad  bool
}

func (f *fields) number() uint64 {
	n, size := binary.Uvarint(f.rest)
	if size <= 0 {
		f.rest, f.bad = nil, true
		return 0
	}
	f.rest = f.rest[size:]
	return n
}

func (f *fields) value() []byte {
	n := f.number()
	if n == 0 {
		return nil
	}
	if n--; n > uint64(len(f.rest)) {
		f.rest, f.bad = nil, true
		return nil
	}
	v := f.rest[:n:n]
	f.rest = f.rest[n:]
	return v
}

func (f *fields) texts() (texts []string) {
	for n := f.number(); n > 0 && !f.bad; n-- {
		texts = append(texts, string(f.value()))
	}
	return texts
}

func (f *fields) relation() *change.Relation {
	return &change.Relation{Name: schema.Name{Schema: string(f.value()), Name: string(f.value())}, Columns: f.texts(), Types: f.texts()}
}

func (f *fields) row(dst [][]byte, r *change.Relation) [][]byte {
	for range r.Columns {
		dst = append(dst, f.value())
	}
	return dst
}

// change fills c, reusing its rows.
func (f *fields) change(c *change.Change, relations map[uint64]*change.Relation) {
	kind := f.rest[0]
	f.rest = f.rest[1:]
	*c = change.Change{Kind: change.Kind(kind &^ uncheckedFlag), Unchecked: kind&uncheckedFlag != 0, Relation: relations[f.number()], Old: c.Old[:0], New: c.New[:0]}
	if c.Relation == nil || c.Kind < change.Insert || c.Kind > change.Halt {
		f.bad = true
		return
	}
	if hasOld(c.Kind) {
		c.Old = f.row(c.Old, c.Relation)
	}
	if hasNew(c.Kind) {
		c.New = f.row(c.New, c.Relation)
	}
	if c.Kind >= change.Redefine {
		c.Cause = string(f.value())
	}
}
