package keys

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

// ColumnSQL implements value.Keys.
func (Keys) ColumnSQL(t *value.Type) value.Template {
	switch t.Family {
	case value.Number, value.Enum:
		return template(hole + " + 0")
	case value.Float:
		return template(hole + " + 0e0")
	case value.Text:
		return template(weights(t, hole))
	case value.Binary, value.UUID, value.Printed:
		return template("HEX(" + cast(hole, "BINARY") + ")")
	case value.Date, value.Time, value.Timestamp:
		return template(hole)
	case value.Instant:
		return template("COALESCE(UNIX_TIMESTAMP" + hole + ", IF(" + isNull + ", NULL, 0))")
	}
	return template(choose(isNull, "NULL", many))
}

// StoredSQL implements value.Keys. Parse does the clamping.
func (Keys) StoredSQL(t *value.Type) value.Template {
	var stored string
	switch t.Family {
	case value.Number:
		stored = storedNumber(t)
	case value.Float:
		stored = ascii(hole + " + 0e0")
	case value.Text, value.Binary:
		stored = "COALESCE(" + storedString(t) + ", " + many + ")" // MySQL converts invalid text to NULL
	case value.Enum:
		stored = storedEnum(t)
	case value.UUID, value.Printed:
		stored = address(t)
	case value.Date:
		stored = "COALESCE(" + ascii(cast(hole, "DATE")) + ", '0000-00-00')"
	case value.Timestamp:
		stored = "COALESCE(" + ascii(withScale("DATETIME", t.Scale)) + ", '0000-00-00')"
	case value.Time:
		stored = choose(showsDate+" AND "+cast(hole, "DATETIME")+" IS NULL", many,
			// MySQL stores the longest time for a greater number, but casts that to NULL.
			"/*M! FALSE AND */ "+cast(hole, "TIME")+" IS NULL AND ABS("+hole+" + 0e0) > 8385959", many,
			"COALESCE("+ascii(withScale("TIME", t.Scale))+", '00:00')")
	case value.Instant:
		// Out of range it is zero, but MariaDB may keep the fraction.
		local := withScale("DATETIME", t.Scale)
		seconds := "UNIX_TIMESTAMP(" + local + ")" // which on MySQL goes further than the type
		stored = "COALESCE(IF(" + seconds + " < /*M! 1e18 + */ 2147483648, " + seconds + ", NULL), IF(MICROSECOND(" + local + ") > 0, " + many + ", 0))"
	default:
		stored = many
	}
	return template(choose(isNull, "NULL", stored))
}

// ComparedSQL implements value.Keys.
func (Keys) ComparedSQL(t *value.Type) value.Template {
	compared := many
	switch t.Family {
	case value.Number:
		compared = choose(isTemporal, many, comparedNumber(t))
	case value.Float:
		compared = choose(isTemporal, many, ascii(hole+" + 0e0"))
	case value.Text:
		compared = choose(yields(t), weights(t, asText(t)), many)
	case value.Binary:
		compared = choose(isScalar+" OR COERCIBILITY"+hole+" = 0", many, "HEX("+cast(hole, "BINARY")+")")
	case value.Enum:
		// The error value equals the empty string, and a string that is no label may be a position.
		compared = choose(yields(t)+" AND "+asText(t)+" <> _utf8mb4 x''", "NULLIF("+position(t)+", 0)", many)
	case value.UUID, value.Printed:
		compared = address(t)
	case value.Date:
		// A fraction may be rounded up to the next day, or not, as the plan has it.
		date := cast(hole, "DATE")
		compared = choose(date+" = "+cast(withScale("DATETIME", 6), "DATE"), ascii(date), many)
	case value.Timestamp:
		compared = ascii(withScale("DATETIME", t.Scale))
	case value.Time:
		compared = choose(showsDate, many, ascii(withScale("TIME", t.Scale)))
	case value.Instant:
		compared = comparedInstant(t)
	}
	return template(choose(isNull, "NULL", "COALESCE("+compared+", "+many+")"))
}

// Parse implements value.Keys.
func (Keys) Parse(dst value.Key, t *value.Type, text []byte) (value.Key, value.Verdict) {
	if text == nil {
		return value.AppendNull(dst), value.IsNull
	}
	switch t.Family {
	case value.Number:
		var room value.Room
		if x, ok := value.ParseExact(&room, text); ok {
			return appendFitted(dst, t, x), value.Known
		}
	case value.Float:
		if f, ok := value.ParseFloat(text, 64); ok {
			return appendFittedFloat(dst, t, f), value.Known
		}
	case value.Text:
		return parseWeights(dst, t.Collation, text)
	case value.Binary, value.UUID, value.Printed:
		return value.AppendHex(dst, text)
	case value.Enum:
		if n, ok := value.ParseInt(text); ok {
			return appendLabel(dst, t, n), value.Known
		}
	case value.Date, value.Time, value.Timestamp, value.Instant:
		if n, ok := parseMoment(text, t.Family); ok {
			return value.AppendMoment(dst, n), value.Known
		}
	}
	return dst, value.Many
}

// rounded is the hole as an integer column rounds it: a double to even, all else away from zero.
// A cast of a double to a decimal would keep only 17 digits.
func rounded() string {
	const r, half = "ROUND(" + hole + " + 0e0)", "9223372036854775808"
	return choose("NOT "+isScalar+" OR "+isExact, decimal(hole, 0),
		"ABS("+r+") < "+half, cast(r, "SIGNED"),
		r+" > 0 AND "+r+" < 2e0 * "+half, cast(r+" - "+half, "SIGNED")+" + "+half,
		decimal(r, 0))
}

func storedNumber(t *value.Type) string {
	switch t.Name {
	case "decimal":
		return decimal(hole, t.Scale)
	case "year":
		return storedYear()
	case "bit":
		// A string gives its bytes.
		digits := "TRIM(LEADING '0' FROM CONCAT(HEX(" + cast(hole, "BINARY") + "), '.'))"
		return choose(isScalar+" AND "+isExact+" AND "+hole+" >= 0", decimal(hole, 0),
			isScalar, many,
			"CHAR_LENGTH("+digits+") > 17", "1e30",
			cast("CONV(CONCAT('0', "+digits+"), 16, 10)", "UNSIGNED"))
	}
	return rounded()
}

// storedYear knows integers and strings of digits. Only the string '0000' is the zero year.
func storedYear() string {
	n := decimal(hole, 0)
	return choose(isTemporal+" AND "+hasDate, "YEAR"+hole,
		isTemporal+" OR "+asASCII+" NOT REGEXP _ascii'^-?[0-9]+$'", many,
		n+" = 0", "IF("+isScalar+" OR CHAR_LENGTH"+hole+" = 4, 0, 2000)",
		n+" BETWEEN 1 AND 69", n+" + 2000",
		n+" BETWEEN 70 AND 99", n+" + 1900",
		fmt.Sprintf("%s BETWEEN %d AND %d", n, firstYear, lastYear), n,
		"0")
}

func comparedNumber(t *value.Type) string {
	const double = hole + " + 0e0"
	switch t.Name {
	case "year":
		return choose(fmt.Sprintf("%s BETWEEN %d AND %d", double, firstYear, lastYear), storedYear(), many)
	case "bit":
		// MySQL compares a hex literal as a double.
		return choose("("+isExact+" OR "+isHybrid+" AND (/*M! TRUE OR */ "+double+" < 9e15)) AND "+hole+" + 0 >= 0", decimal(hole, 0), many)
	}
	// Against a double or a string the column is a double too, and only short numbers stay distinct.
	short := fmt.Sprintf("ABS(%s) < 1e%d", double, value.FloatDigits-t.Scale)
	return choose(isExact+" OR "+isHybrid+" OR "+short, storedNumber(t), many)
}

func storedString(t *value.Type) string {
	length := strconv.Itoa(t.Length)
	// A quotient is stored with more digits than it prints, and a double with as many as fit.
	reprinted := asASCII + " REGEXP CONVERT(CONCAT('^-?[0-9]+[.][0-9]{', @@div_precision_increment, ',}$') USING ascii)"
	if t.Length >= 0 {
		reprinted += " OR CHAR_LENGTH(" + asASCII + ") > " + length + " AND " + asASCII + " REGEXP _ascii'^-?[0-9]+[.e][-0-9e]*$'"
	}
	return choose(isScalar+" AND ("+reprinted+")", many, fitted(t, length))
}

// fitted returns SQL for the key of the hole's text or bytes, once they are cut or padded to length.
func fitted(t *value.Type, length string) string {
	switch {
	case t.Length < 0 && t.Family == value.Text:
		return weights(t, asText(t))
	case t.Length < 0:
		return "HEX(" + asBytes + ")"
	case t.Family == value.Text && t.Large:
		return choose("OCTET_LENGTH("+asText(t)+") > "+length, many, weights(t, asText(t)))
	case t.Family == value.Text:
		return weights(t, "LEFT("+asText(t)+", "+length+")")
	case t.Fixed:
		return "HEX(RPAD(" + asBytes + ", " + length + ", x'00'))"
	}
	return "HEX(LEFT(" + asBytes + ", " + length + "))"
}

// weights returns SQL for what parseWeights reads, given text under t's collation.
func weights(t *value.Type, text string) string {
	if t.Fixed && !t.Collation.Pads() {
		text = "RTRIM(" + text + ")"
	}
	all := weightStrings(text, t.Collation.Name, t.Collation.Pads())
	if len(all) == 1 {
		return "HEX(" + all[0] + ")"
	}
	return "NULLIF(CONCAT_WS(',', HEX(" + strings.Join(all, "), HEX(") + ")), x'')"
}

// yields returns a condition: the hole is a string that is compared under t's collation.
func yields(t *value.Type) string {
	return "(" + isCoercible + " OR NOT " + isScalar + " AND COLLATION" + hole + " = '" + t.Collation.Name + "')"
}

// position returns SQL for the position of the hole's text among t's labels, or 0.
func position(t *value.Type) string {
	list := []string{"RTRIM(" + asText(t) + ")"}
	for _, label := range t.Labels {
		list = append(list, utf8Literal(label))
	}
	return "FIELD(" + strings.Join(list, ", ") + ")"
}

func storedEnum(t *value.Type) string {
	digits := "RTRIM(" + asASCII + ")"
	return choose(isTemporal, many,
		isScalar, cast("LEAST(GREATEST(TRUNCATE("+hole+" + 0, 0), 0), 65536)", "SIGNED"),
		position(t)+" > 0", position(t),
		"CHAR_LENGTH("+digits+") < 6 AND "+digits+" REGEXP _ascii'^[[:space:]]*[+]?[0-9]+$'", cast(digits, "SIGNED"),
		"0")
}

// address returns SQL for the bytes of MariaDB's UUID and INET types; NULL if the hole spells none.
func address(t *value.Type) string { return "HEX(" + cast(cast(hole, t.Name), "BINARY") + ")" }

func withScale(sqlType string, scale int) string {
	return cast(hole, fmt.Sprintf("%s(%d)", sqlType, scale))
}

// comparedInstant gives Many within a day of a change of the session's zone offset, where one local
// time can be two instants.
func comparedInstant(t *value.Type) string {
	seconds := "UNIX_TIMESTAMP(" + withScale("DATETIME", t.Scale) + ")"
	steady := "TIMESTAMPDIFF(SECOND, FROM_UNIXTIME(" + seconds + " - 86400), FROM_UNIXTIME(" + seconds + " + 86400)) = 172800"
	return choose(steady, seconds, many)
}
