package generate

import "strings"

// kind is a set of SQL types whose values can be compared and mixed without an error or a warning.
type kind struct {
	name   string   // also that of its columns
	family string   // the name under which it shares forms
	types  []string // of its columns
	cast   string   // gives a constant the type
	values []string // as literals
	fit    string   // makes any expression fit a column, if that is needed

	// exact is set where values can be equal and yet be spelled differently, or cannot be compared.
	// It converts them to something that tells all spellings apart.
	exact      string
	noEquality bool
	noExtremes bool // it has no min and max
	noKey      bool // it cannot be a placement key
}

// plain reports whether a group of equal values has only one value that can stand for it.
func (k *kind) plain() bool { return k.exact == "" }

func (k *kind) hasExtremes() bool { return k.plain() && !k.noExtremes }

func list(items string) []string { return strings.Split(items, "|") }

func quoted(items string) []string { return list("'" + strings.ReplaceAll(items, "|", "'|'") + "'") }

var (
	integers = list("1|2|3|0|4|5|7|12|-1|-3")
	extremes = list("1|0|-1|4294967296|9007199254740993|9223372036854775807|-9223372036854775807")
	amounts  = list("1.50|0.00|2.00|10.25|9.99|-0.75|-12.00|100.10")
	ratios   = list("1.5|1.50|2|2.000|0.125|-3.3|10|0.0")
	floats   = list("1.5|0|0.25|2|-0.5|10|-8.125|1024") // whose sums are exact in any order
	// words differ in every collation, and twins are equal in some.
	words   = quoted("ash|Birch|cedar |Élm|fir|Zelkova|10|9|_yew|a''b|")
	twins   = quoted("oak|Oak|OAK|oak |öak|elm|élm|Elm |a_b|ß|ss|o%| |")
	dates   = quoted("2024-02-29|2024-03-01|2023-12-31|2024-01-15|1999-07-04|2031-10-26")
	moments = quoted("2024-02-29 12:00:00|2024-02-29 12:00:00.5|2024-03-01 00:00:00|2023-12-31 23:59:59.999|1999-07-04 06:30:00")
	times   = quoted("12:00:00|00:00:00|09:30:00.25|23:59:59|09:30:00")
	moods   = quoted("sad|ok|happy|Angry")
	uuids   = quoted("00000000-0000-4000-8000-000000000002|f47ac10b-58cc-4372-a567-0e02b2c3d479|10000000-0000-1000-8000-000000000001|" +
		"6ccd780c-baba-1026-9564-5b8c656024db|0190a5c2-7f00-7000-8000-00000000000a")
	documents = quoted(`{"a": 1}|{"a": 2, "b": [1, 2]}|{"b":"x","a":3}|[1, "two", null]|null|"é"|{}`)
)

const (
	postgresExact = `CAST(%s AS text) COLLATE "C"`
	mysqlExact    = "CAST(%s AS BINARY)"
)

// The first kinds of each dialect are in every schema.
const (
	integerKind = iota
	booleanKind
	ratioKind
	textKind
)

var postgresKinds = []*kind{
	{name: "num", types: list("int|bigint|smallint"), cast: "CAST(%s AS int)", values: integers, fit: "%s % 50"},
	{name: "flag", types: list("boolean"), cast: "CAST(%s AS boolean)", values: list("true|false"), noExtremes: true},
	{name: "ratio", types: list("numeric"), cast: "CAST(%s AS numeric)", values: ratios, fit: "round(%s % 100, 3)", exact: postgresExact},
	postgresText("note", "", twins),
	postgresText("tag", `"C"`, twins),
	postgresText("title", `"en-x-icu"`, append(words[:8:8], twins...)),
	{name: "nick", family: "loose", types: list("text COLLATE blind"), cast: "(CAST(%s AS text) COLLATE blind)", values: twins, exact: postgresExact, noKey: true},
	{name: "padded", types: list("char(8)"), cast: "CAST(%s AS char(8))", values: twins, exact: "concat(%s, '.')"},
	{name: "big", types: list("bigint"), cast: "CAST(%s AS bigint)", values: extremes},
	{name: "price", types: list("numeric(8,2)|numeric(20,2)"), cast: "CAST(%s AS numeric(8,2))", values: amounts, fit: "%s % 1000"},
	{name: "score", types: list("float8|real"), cast: "CAST(%s AS float8)", values: floats, fit: "least(greatest(%s, -2048), 2048)"},
	{name: "odd", types: list("float8"), cast: "CAST(%s AS float8)", values: quoted("0.1|NaN|Infinity|-Infinity|1e-300|1.7976931348623157e308|0.30000000000000004")},
	{name: "born", types: list("date"), cast: "CAST(%s AS date)", values: dates},
	{name: "seen", types: list("timestamp|timestamp(3)"), cast: "CAST(%s AS timestamp)", values: moments},
	{name: "sent", types: list("timestamptz"), cast: "CAST(%s AS timestamptz)", values: append(quoted("2024-02-29 14:00:00+02|infinity|0044-03-15 12:00:00+00 BC"), moments...)},
	{name: "opens", types: list("time"), cast: "CAST(%s AS time)", values: times},
	{name: "span", types: list("interval"), cast: "CAST(%s AS interval)", values: quoted("1 day|24 hours|1 mon|30 days|-90 minutes|0"), exact: postgresExact, noKey: true},
	{name: "mood", types: list("feeling"), cast: "CAST(%s AS feeling)", values: moods},
	{name: "token", types: list("uuid"), cast: "CAST(%s AS uuid)", values: uuids, noExtremes: true},
	{name: "host", types: list("inet"), cast: "CAST(%s AS inet)", values: quoted("10.0.0.2|10.0.0.10|9.1.1.1/8|::1")},
	{name: "mask", types: list("varbit(9)"), cast: "CAST(%s AS varbit)", values: quoted("1|01|10|111111111|"), noExtremes: true, noKey: true},
	{name: "rating", types: list("stars"), cast: "CAST(%s AS stars)", values: list("1|2|3|5")},
	{name: "spot", types: list("place"), cast: "CAST(%s AS place)", values: quoted(`(1,a)|(1,)|(,)|(2,"x, y")`), exact: postgresExact, noEquality: true, noKey: true},
	{name: "bytes", types: list("bytea"), cast: "CAST(%s AS bytea)", values: quoted(`\x00|\x|\x0000|\xff27|\x5c|abc`), noExtremes: true},
	{name: "doc", family: "json", types: list("jsonb"), cast: "CAST(%s AS jsonb)", values: documents, noExtremes: true, noKey: true},
	{name: "raw", family: "json", types: list("json"), cast: "CAST(%s AS json)", values: documents, exact: postgresExact, noEquality: true, noKey: true},
	{name: "nums", types: list("int[]"), cast: "CAST(%s AS int[])", values: quoted("{1,2}|{}|{2}|{1,NULL}|{3,1,2}|{10}"), noKey: true},
	{name: "tags", types: list("text[]"), cast: "CAST(%s AS text[])", values: quoted(`{oak}|{}|{"a,b","NULL",NULL}|{"q\"",""}|{{a,b},{c,d}}`), noKey: true},
	{name: "during", types: list("int4range"), cast: "CAST(%s AS int4range)", values: quoted("[1,3]|empty|[2,2]|[0,10]"), noExtremes: true, noKey: true},
}

// postgresTypes creates what the kinds' names stand for.
var postgresTypes = map[string]string{
	"mood":   "CREATE TYPE feeling AS ENUM (" + strings.Join(moods, ", ") + ")",
	"rating": "CREATE DOMAIN stars AS int CHECK (VALUE BETWEEN 1 AND 5)",
	"spot":   "CREATE TYPE place AS (floor int, room text)",
	"nick":   "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
}

func postgresText(name, collation string, values []string) *kind {
	if collation != "" {
		collation = " COLLATE " + collation
	}
	return &kind{
		name: name, family: "text", types: []string{"text" + collation, "varchar(12)" + collation},
		cast: "(CAST(%s AS text)" + collation + ")", values: values, fit: "left(%s, 8)",
	}
}

var mysqlKinds = []*kind{
	{name: "num", types: list("int|bigint|smallint|tinyint|mediumint"), cast: "CAST(%s AS SIGNED)", values: integers, fit: "%s % 50"},
	{name: "flag", types: list("boolean"), cast: "(%s IS TRUE)", values: list("true|false")},
	{name: "ratio", types: list("decimal(14,5)"), cast: "CAST(%s AS decimal(14,5))", values: ratios, fit: "round(%s % 100, 3)"},
	mysqlText("note", "utf8mb4", "general_ci", twins),
	mysqlText("tag", "utf8mb4", "bin", twins),
	mysqlText("nick", "utf8mb4", "unicode_ci", twins),
	mysqlText("legacy", "latin1", "swedish_ci", twins),
	mysqlWord("title", "utf8mb4", "general_ci"),
	mysqlWord("label", "utf8mb4", "unicode_520_ci"),
	mysqlWord("brand", "latin1", "german2_ci"),
	{name: "padded", types: list("char(8)"), cast: "CAST(%s AS char)", values: quoted("ash|Birch|Élm|fir|10|9|")},
	{name: "big", types: list("bigint"), cast: "CAST(%s AS SIGNED)", values: extremes},
	{name: "huge", types: list("bigint unsigned"), cast: "CAST(%s AS UNSIGNED)", values: list("1|0|255|9223372036854775808|18446744073709551615")},
	{name: "price", types: list("decimal(8,2)|decimal(20,2)"), cast: "CAST(%s AS decimal(8,2))", values: amounts, fit: "%s % 1000"},
	{name: "score", types: list("double|float"), cast: "CAST(%s AS double)", values: floats, fit: "least(greatest(%s, -64), 64)"},
	{name: "odd", types: list("double"), cast: "CAST(%s AS double)", values: list("0.1e0|1e-300|-1e300|0.30000000000000004e0|1e15")},
	{name: "born", types: list("date"), cast: "CAST(%s AS date)", values: dates},
	{name: "seen", types: list("datetime(3)|datetime(6)"), cast: "CAST(%s AS datetime(3))", values: moments},
	{name: "sent", types: list("timestamp(3) NULL"), cast: "CAST(%s AS datetime(3))", values: moments},
	{name: "opens", types: list("time(2)"), cast: "CAST(%s AS time(2))", values: append(quoted("-01:00:00|100:00:00"), times...)},
	{name: "mood", types: list("enum(" + strings.Join(moods, ", ") + ")"), cast: "CAST(%s AS char)", values: moods},
	{name: "perks", types: list("set('x', 'b', 'm')"), cast: "CAST(%s AS char)", values: quoted("x|b|x,b|b,m|"), noKey: true},
	{name: "token", types: list("uuid"), cast: "CAST(%s AS uuid)", values: uuids},
	{name: "vintage", types: list("year"), cast: "CAST(%s AS SIGNED)", values: list("2024|1999|1901|2155")},
	{name: "mask", types: list("bit(9)"), cast: "CAST(%s AS UNSIGNED)", values: list("1|0|65|256|511"), exact: "%s + 0", noEquality: true, noKey: true},
	{name: "fixed", types: list("binary(3)"), cast: "CAST(%s AS BINARY)", values: list("x'000000'|x'610000'|x'612020'|x'ff275c'")},
	{name: "bytes", types: list("varbinary(8)|blob"), cast: "CAST(%s AS BINARY)", values: list("x'00'|x''|x'0000'|x'ff27'|x'5c'|'abc'|'abc '"), noKey: true},
	{name: "doc", family: "json", types: list("json"), cast: "json_extract(%s, '$')", values: documents, exact: mysqlExact, noEquality: true, noKey: true},
}

func mysqlText(name, charset, collation string, values []string) *kind {
	k := mysqlWord(name, charset, collation)
	k.family, k.values, k.exact, k.fit = "text", values, mysqlExact, "left(%s, 8)"
	return k
}

// mysqlWord is text without twins. It has no forms, which could make some.
func mysqlWord(name, charset, collation string) *kind {
	collate := " COLLATE " + charset + "_" + collation
	return &kind{
		name: name, types: []string{"varchar(12)" + collate, "varchar(300)" + collate, "text" + collate},
		cast: "(CONVERT(%s USING " + charset + ")" + collate + ")", values: words,
	}
}

// report is the kind of results that are only shown to the client, and can be of any type.
var report = &kind{name: "report", noEquality: true}
