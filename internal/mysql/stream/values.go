package stream

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"net/netip"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	binlog "github.com/go-mysql-org/go-mysql/replication"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// speller appends the canonical form of a value that the parser has read.
type speller func(dst []byte, v any) ([]byte, error)

// spellers returns one for each column. types names those that the map cannot tell from BINARY.
func spellers(m *binlog.TableMapEvent, types map[string]string, sets *charsets) ([]speller, error) {
	collations, labelCollations := m.CollationMap(), m.EnumSetCollationMap()
	enums, members := m.EnumStrValueMap(), m.SetStrValueMap()
	list := make([]speller, len(m.ColumnType))
	for i, kind := range m.ColumnType {
		var err error
		switch meta := m.ColumnMeta[i]; {
		case m.IsEnumColumn(i):
			list[i], err = labelled(enums[i], sets, labelCollations[i], appendEnum)
		case m.IsSetColumn(i):
			list[i], err = labelled(members[i], sets, labelCollations[i], appendSet)
		case kind == mysql.MYSQL_TYPE_BIT:
			list[i] = bits((int(meta>>8)*8 + int(meta&0xff) + 7) / 8)
		case kind == mysql.MYSQL_TYPE_YEAR:
			list[i] = func(dst []byte, v any) ([]byte, error) { return fmt.Appendf(dst, "%04d", v), nil }
		case kind == mysql.MYSQL_TYPE_STRING && collations[i] == binaryCollation:
			list[i] = padded(int(meta&0xff), types[string(m.ColumnName[i])])
		case m.IsCharacterColumn(i) && !m.IsGeometryColumn(i):
			list[i], err = text(sets, collations[i])
		default:
			list[i] = plain
		}
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

func plain(dst []byte, v any) ([]byte, error) {
	switch v := v.(type) {
	case string:
		return append(dst, v...), nil
	case []byte:
		return append(dst, v...), nil
	case int32:
		return strconv.AppendInt(dst, int64(v), 10), nil
	case int64:
		return strconv.AppendInt(dst, v, 10), nil
	case uint32:
		return strconv.AppendUint(dst, uint64(v), 10), nil
	case uint64:
		return strconv.AppendUint(dst, v, 10), nil
	case float32:
		return strconv.AppendFloat(dst, float64(v), 'g', -1, 64), nil
	case float64:
		return strconv.AppendFloat(dst, v, 'g', -1, 64), nil
	}
	return fmt.Append(dst, v), nil // a smaller integer
}

func text(sets *charsets, collation uint64) (speller, error) {
	set, err := sets.of(collation)
	if set == nil {
		return plain, err
	}
	var raw []byte
	return func(dst []byte, v any) ([]byte, error) {
		raw, _ = plain(raw[:0], v)
		return set(dst, raw)
	}, nil
}

func bits(size int) speller {
	return func(dst []byte, v any) ([]byte, error) {
		var b [8]byte
		binary.BigEndian.PutUint64(b[:], uint64(v.(int64)))
		return append(dst, b[8-size:]...), nil
	}
}

// padded restores the trailing zeros that the log leaves out.
func padded(size int, typeName string) speller {
	return func(dst []byte, v any) ([]byte, error) {
		start := len(dst)
		dst, _ = plain(dst, v)
		dst = append(dst, make([]byte, max(start+size-len(dst), 0))...)
		switch b := dst[start:]; {
		case typeName == "uuid" && size == 16:
			digits := hex.EncodeToString(b)
			return fmt.Appendf(dst[:start], "%s-%s-%s-%s-%s", digits[:8], digits[8:12], digits[12:16], digits[16:20], digits[20:]), nil
		case typeName == "inet4" && size == 4, typeName == "inet6" && size == 16:
			address, _ := netip.AddrFromSlice(b)
			return address.AppendTo(dst[:start]), nil
		}
		return dst, nil
	}
}

func labelled(labels []string, sets *charsets, collation uint64, spell func(dst []byte, labels [][]byte, n uint64) []byte) (speller, error) {
	convert, err := text(sets, collation)
	if err != nil {
		return nil, err
	}
	converted := make([][]byte, len(labels))
	for i, label := range labels {
		if converted[i], err = convert(nil, label); err != nil {
			return nil, err
		}
	}
	return func(dst []byte, v any) ([]byte, error) { return spell(dst, converted, uint64(v.(int64))), nil }, nil
}

// appendEnum spells the invalid value, 0, as nothing.
func appendEnum(dst []byte, labels [][]byte, n uint64) []byte {
	if n == 0 || n > uint64(len(labels)) {
		return dst
	}
	return append(dst, labels[n-1]...)
}

func appendSet(dst []byte, labels [][]byte, n uint64) []byte {
	start := len(dst)
	for i, label := range labels {
		if n>>i&1 == 0 {
			continue
		}
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = append(dst, label...)
	}
	return dst
}

// Canonical returns an expression for a column's canonical value. A FLOAT would be printed with six digits.
func Canonical(c *schema.Column) string {
	if c.Type.Name == "float" {
		return c.SQL + " + 0e0"
	}
	return c.SQL
}

// Constant spells a canonical value so that it compares with its column exactly.
func Constant(t *value.Type, v []byte) string {
	switch {
	case v == nil:
		return "NULL"
	case t.Name == "bit":
		return new(big.Int).SetBytes(v).String()
	case t.Family == value.Binary:
		return "_binary " + string(syntax.AppendBytes(nil, v))
	case t.Family == value.Number && len(v) > 0 && len(strings.Trim(string(v), "0123456789.-")) == 0 && !strings.Contains(string(v), "--"):
		return string(v)
	}
	return syntax.QuoteString(string(v))
}
