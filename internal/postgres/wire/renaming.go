package wire

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/shard"
)

// renaming implements shard.Renaming. Tables keep the server's OIDs, and so do types that the client's lacked.
type renaming struct{ numbering }

// Rename takes two lists of shard.Numbered. It returns nil if they number all types alike.
func Rename(shown, own [][][]byte) shard.Renaming {
	r := &renaming{*newNumbering(shown, own, nil, false)}
	for oid, t := range r.types {
		if t.first != oid {
			return r
		}
	}
	return nil
}

func (r *renaming) Own(oid uint32) uint32 {
	if own, known := r.own[oid]; known {
		return own
	}
	return oid
}

func (r *renaming) show(oid uint32) uint32 {
	if t, known := r.types[oid]; known {
		return t.first
	}
	return oid
}

var number = regexp.MustCompile(`\d+`)

// mapNumbers translates a value that is an OID, or an array of them. The result may share its memory.
func mapNumbers(data []byte, inBinary, array bool, translate func(uint32) uint32) []byte {
	const head = 20 // of an array of one dimension
	put := func(at []byte) { binary.BigEndian.PutUint32(at, translate(binary.BigEndian.Uint32(at))) }
	switch {
	case data == nil:
	case !inBinary:
		return number.ReplaceAllFunc(data, func(digits []byte) []byte {
			if oid, err := strconv.ParseUint(string(digits), 10, 32); err == nil && oid >= firstUserOID {
				return strconv.AppendUint(nil, uint64(translate(uint32(oid))), 10)
			}
			return digits
		})
	case !array && len(data) >= 4:
		put(data[len(data)-4:])
	case array && len(data) > head && data[3] == 1:
		for f := (fields{rest: data[head:]}); len(f.rest) >= 4; {
			if element := f.value(); len(element) >= 4 {
				put(element[len(element)-4:])
			}
		}
	}
	return data
}

func (r *renaming) OwnParam(p shard.Param) []byte {
	const regtype = 2206
	switch p.Type {
	case pgtype.OIDOID, pgtype.Int4OID, pgtype.Int8OID, regtype:
		return mapNumbers(slices.Clone(p.Data), p.Binary, false, r.Own)
	case pgtype.OIDArrayOID, pgtype.Int4ArrayOID, pgtype.Int8ArrayOID:
		return mapNumbers(slices.Clone(p.Data), p.Binary, true, r.Own)
	}
	return p.Data
}

func (r *renaming) ShowDescription(d shard.Description) shard.Description {
	d = shard.Description{Params: slices.Clone(d.Params), Header: slices.Clone(d.Header)}
	for i, oid := range d.Params {
		d.Params[i] = r.show(oid)
	}
	if d.Header != nil {
		r.ShowHeader(d.Header)
	}
	return d
}

// textual marks, among nested types, a column in text.
const textual = 1 << 31

func (r *renaming) ShowHeader(h shard.Header) (nested []uint32) {
	return mapColumns(h, func(column []byte, inBinary bool) uint32 {
		oid := r.showType(column[6:])
		switch holdsOIDs := oid == pgtype.OIDOID || oid == pgtype.OIDArrayOID; {
		case inBinary && (holdsOIDs || r.structure(oid).nests()):
			return oid
		case holdsOIDs:
			return textual | pgtype.OIDOID
		}
		return 0
	})
}

func (r *renaming) ShowRow(dst, row []byte, nested []uint32) []byte {
	f := fields{rest: row}
	count := min(f.count(4), len(nested))
	w := writer{data: dst}
	w.uint16(uint16(count))
	for i := range count {
		data := f.value()
		switch oid := nested[i]; oid {
		case 0:
		case textual | pgtype.OIDOID, pgtype.OIDOID, pgtype.OIDArrayOID:
			data = mapNumbers(slices.Clone(data), oid&textual == 0, oid == pgtype.OIDArrayOID, r.show)
		default:
			data = slices.Clone(data)
			r.showValue(data, oid)
		}
		w.value(data)
	}
	return w.data
}
