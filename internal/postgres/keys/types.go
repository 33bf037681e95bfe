package keys

import (
	"strings"

	"github.com/shardway/shardway/internal/value"
)

var families = map[string]value.Family{
	"int2": value.Number, "int4": value.Number, "int8": value.Number, "numeric": value.Number,
	"float4": value.Float, "float8": value.Float,
	"text": value.Text, "varchar": value.Text, "bpchar": value.Text, "name": value.Text, "citext": value.Text,
	"bytea": value.Binary, "uuid": value.UUID, "bool": value.Boolean, "enum": value.Enum,
	"date": value.Date, "time": value.Time, "timestamp": value.Timestamp, "timestamptz": value.Instant,
	"inet": value.Printed, "cidr": value.Printed, "macaddr": value.Printed, "macaddr8": value.Printed,
	"bit": value.Printed, "varbit": value.Printed, "money": value.Printed, "timetz": value.Printed,
	"oid": value.Printed, "ltree": value.Printed, "pg_lsn": value.Printed, "char": value.Printed,
}

// rangeElements has the ranges whose bounds a server may round or cut.
var rangeElements = map[string]string{
	"daterange": "date", "tsrange": "timestamp", "tstzrange": "timestamptz",
	"datemultirange": "date", "tsmultirange": "timestamp", "tstzmultirange": "timestamptz",
}

// modifierBase is what PostgreSQL adds to the modifiers of variable-length types.
const modifierBase = 4

// NewType describes a column's type. sql is what format_type gives, qualified unless the type is
// built in; baseName and modifier are those of the base of any domain, with "enum" for an enum;
// deterministic is false for a column with a nondeterministic collation.
func NewType(sql, baseName string, modifier int32, deterministic bool, labels []string) *value.Type {
	t := &value.Type{SQL: sql, Name: baseName, Family: families[baseName], Length: -1, Scale: -1, Labels: labels}
	switch baseName {
	case "int2", "int4", "int8":
		t.Bits, t.Scale = 8*int(baseName[3]-'0'), 0
	case "numeric":
		if modifier >= modifierBase {
			// A negative scale is left as -1 beside a Length, and only a shard rounds to it.
			t.Length = int(modifier-modifierBase) >> 16
			t.Scale = max(int((modifier-modifierBase)&0x7ff^0x400)-0x400, -1)
		}
	case "varchar", "bpchar":
		t.Fixed = baseName == "bpchar"
		t.Length = max(int(modifier-modifierBase), -1)
	case "citext":
		t.Collation = &value.Collation{Name: "citext"}
	case "time", "timetz", "timestamp", "timestamptz":
		t.Scale = int(modifier)
	case "interval":
		t.Scale, t.Fields = int(int16(modifier)), intervalFields(modifier>>16)
	case "bytea", "json", "jsonb", "xml":
		t.Large = true
	}
	if t.Family == value.Text && !deterministic {
		t.Family = value.Other
	}
	if element, ok := strings.CutPrefix(baseName, "_"); ok {
		t.Element = NewType(strings.TrimSuffix(sql, "[]"), element, modifier, deterministic, nil)
	} else if element = rangeElements[baseName]; element != "" {
		t.Element = NewType(element, element, -1, true, nil)
	}
	return t
}

// intervalFields reads the mask in an interval's modifier.
func intervalFields(mask int32) string {
	var fields []string
	for i, bit := range []int{2, 1, 3, 10, 11, 12} {
		if mask&(1<<bit) != 0 {
			fields = append(fields, []string{"year", "month", "day", "hour", "minute", "second"}[i])
		}
	}
	switch n := len(fields); n {
	case 0, 6:
		return ""
	case 1:
		return fields[0]
	default:
		return fields[0] + " to " + fields[n-1]
	}
}
