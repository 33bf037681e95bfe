package wire

import (
	"encoding/binary"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/shard"
)

// objectsSQL lists the application's types, with the tables that they are the rows of. The names
// come out alike under any settings.
var objectsSQL = `SELECT t.oid, ` + HexSQL("n.nspname") + ` || '.' || ` + HexSQL("t.typname") + `, t.typrelid, t.typbasetype,
	t.typinput = 'pg_catalog.array_in'::pg_catalog.regproc, t.typtype = 'm',
	(SELECT r.rngsubtype FROM pg_catalog.pg_range r WHERE t.typtype IN ('r', 'm') AND t.oid IN (r.rngtypid, r.rngmultitypid))
	FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace WHERE t.oid >= 16384 AND n.nspname !~ '^pg_'`

// numbering is how one shard's OIDs correspond to the first shard's, which are the only ones that a
// connection shows or takes. It never changes. Without one, a connection shows its own.
type numbering struct {
	first  bool                // the shard is the first
	types  map[uint32]userType // by the shard's OID
	tables map[uint32]uint32   // likewise
	own    map[uint32]uint32   // the shard's types, by the first shard's OIDs
}

type userType struct {
	first            uint32
	base             uint32 // of a domain
	bound            uint32 // the subtype of a range or a multirange
	array, composite bool
	multirange       bool
}

// nests reports whether the type's binary values hold values of other types.
func (t userType) nests() bool { return t.array || t.composite || t.bound != 0 }

// Objects implements shard.Numbered.
func (c *conn) Objects() ([][][]byte, error) { return shard.Query(c, Codec{}, objectsSQL) }

// KeepNumbers implements shard.Numbered.
func (c *conn) KeepNumbers() { c.numbers.Store(&numbering{first: true}) }

// Renumber implements shard.Numbered.
func (c *conn) Renumber(first, own [][][]byte, uncommitted bool) {
	for {
		old := c.numbers.Load()
		if c.numbers.CompareAndSwap(old, newNumbering(first, own, old, uncommitted)) {
			return
		}
	}
}

// newNumbering matches two lists of Objects by name. It takes over the objects of old, if there is
// one, that are newer than the lists, since an open transaction may have made them.
func newNumbering(first, own [][][]byte, old *numbering, uncommitted bool) *numbering {
	byName := map[string]shard.Record{}
	for _, row := range first {
		byName[string(row[1])] = row
	}
	n := &numbering{types: map[uint32]userType{}, tables: map[uint32]uint32{}, own: map[uint32]uint32{}}
	var newest uint32
	for _, row := range own {
		ours := shard.Record(row)
		if theirs := byName[ours.Text(1)]; theirs != nil {
			oid, table := uint32(ours.Int(0)), uint32(ours.Int(2))
			n.types[oid] = userType{
				first: uint32(theirs.Int(0)), base: uint32(ours.Int(3)), bound: uint32(ours.Int(6)),
				array: ours.Bool(4), composite: table != 0, multirange: ours.Bool(5),
			}
			n.tables[table], newest = uint32(theirs.Int(2)), max(newest, oid)
		}
	}
	if uncommitted {
		newest = 0 // others still use what the transaction has dropped
	}
	if old != nil {
		keepLater(n.types, old.types, newest)
		keepLater(n.tables, old.tables, newest)
	}
	for oid, t := range n.types {
		n.own[t.first] = oid
	}
	return n
}

func keepLater[T any](all, old map[uint32]T, after uint32) {
	for oid, v := range old {
		if _, has := all[oid]; !has && oid > after {
			all[oid] = v
		}
	}
}

// ownType returns the shard's OID for a type of the first shard, or 0, which lets the server infer it.
func (n *numbering) ownType(oid uint32) uint32 {
	switch {
	case oid < firstUserOID || n != nil && n.first:
		return oid
	case n == nil:
		return 0
	}
	return n.own[oid]
}

func (n *numbering) translates() bool { return n != nil && !n.first }

// showType changes the OID at the start of data to the first shard's, and returns what it was.
func (n *numbering) showType(data []byte) uint32 {
	oid := binary.BigEndian.Uint32(data)
	if oid >= firstUserOID {
		if t, known := n.types[oid]; known {
			binary.BigEndian.PutUint32(data, t.first)
		}
	}
	return oid
}

// showParams translates a ParameterDescription in place.
func (n *numbering) showParams(body []byte) {
	for at := 2; n.translates() && at+4 <= len(body); at += 4 {
		n.showType(body[at:])
	}
}

// showHeader translates a RowDescription in place. If values will hold OIDs, it returns for each
// column the shard's type if its do, and else 0.
func (n *numbering) showHeader(header []byte) (nested []uint32) {
	if !n.translates() {
		return nil
	}
	return mapColumns(header, func(column []byte, inBinary bool) uint32 {
		if table := binary.BigEndian.Uint32(column); table >= firstUserOID {
			binary.BigEndian.PutUint32(column, n.tables[table])
		}
		if oid := n.showType(column[6:]); inBinary && n.structure(oid).nests() {
			return oid
		}
		return 0
	})
}

// mapColumns gives f each column of a header, from its table's OID on, to change in place. It returns
// f's results, or nil if they are all 0.
func mapColumns(header []byte, f func(column []byte, inBinary bool) uint32) (results []uint32) {
	rest := fields{rest: header}
	count := rest.count(columnLength)
	for i := range count {
		rest.text()
		column := rest.bytes(columnLength - 1)
		if column == nil {
			return nil
		}
		if result := f(column, column[len(column)-1] == 1); result != 0 {
			if results == nil {
				results = make([]uint32, count)
			}
			results[i] = result
		}
	}
	return results
}

// structure returns how the binary values of one of the shard's types can hold other types' OIDs.
func (n *numbering) structure(oid uint32) userType {
	for oid >= firstUserOID {
		t := n.types[oid]
		if t.base == 0 {
			return t
		}
		oid = t.base
	}
	return userType{array: oid == pgtype.RecordArrayOID, composite: oid == pgtype.RecordOID}
}

// showRow translates the OIDs in a row's binary values in place.
func (n *numbering) showRow(row []byte, nested []uint32) {
	f := fields{rest: row}
	for i := range min(f.count(4), len(nested)) {
		n.showValue(f.value(), nested[i])
	}
}

func (n *numbering) showValue(data []byte, oid uint32) {
	const arrayHead, dimension = 12, 8
	switch t := n.structure(oid); {
	case t.array && len(data) >= arrayHead:
		element, f := n.showType(data[8:]), fields{rest: data[arrayHead:]}
		f.bytes(dimension * int(data[3]))
		for len(f.rest) >= 4 {
			n.showValue(f.value(), element)
		}
	case t.composite && len(data) >= 4:
		for f := (fields{rest: data[4:]}); len(f.rest) >= 8; {
			field := n.showType(f.bytes(4))
			n.showValue(f.value(), field)
		}
	case t.multirange && len(data) >= 4:
		for f := (fields{rest: data[4:]}); len(f.rest) >= 4; {
			n.showRange(f.value(), t.bound)
		}
	case t.bound != 0:
		n.showRange(data, t.bound)
	}
}

// showRange translates the bounds that follow a range's flags.
func (n *numbering) showRange(data []byte, bound uint32) {
	for f := (fields{rest: data[min(1, len(data)):]}); len(f.rest) >= 4; {
		n.showValue(f.value(), bound)
	}
}

// portableOID returns an OID that every database has, and 0 for any other.
func portableOID(oid uint32) uint32 {
	if oid >= firstUserOID {
		return 0
	}
	return oid
}
