package keys

import "github.com/shardway/shardway/internal/value"

// LiteralSQL implements value.Keys. The constant keeps the expression's own kind, a number or a
// string, so that the server's errors and warnings come when it is assigned. A TIMESTAMP is spelled
// in the session's zone, which cannot tell apart the two hours that end daylight saving time.
func (Keys) LiteralSQL(t *value.Type) value.Template {
	switch {
	case t.Name == "year":
		return template(choose(isTemporal+" AND "+hasDate, bare("YEAR"+hole), numberLiteral(hole+" + 0")))
	case t.Name == "bit":
		// A column's zero is not seen to be a hybrid, and as bytes it would turn a CASE of constants into strings.
		isZero := "NOT " + isScalar + " AND TRIM(LEADING '0' FROM HEX(" + cast(hole, "BINARY") + ")) = ''"
		// MariaDB gives a subquery's bits as digits to all that reads a string, but for HEX.
		isDigits := "NOT " + isScalar + " AND HEX(" + hole + ") <> HEX(" + cast(hole, "BINARY") + ")"
		return template(choose(isTemporal, quoted(hole), isZero, "'0'", isDigits, bare(hole+" + 0"), numberLiteral(hole+" + 0")))
	case t.Name == "decimal":
		return template(numberLiteral(decimal(hole, t.Scale)))
	case t.Bits > 0:
		return template(numberLiteral("ROUND(" + hole + " + 0)"))
	case t.Name == "float", t.Name == "double":
		return template(numberLiteral(hole + " * 1e0"))
	case t.Name == "enum", t.Name == "set":
		return template(choose(isTemporal, quoted(hole), isScalar, bare(hole+" + 0"), stringLiteral()))
	case t.Name == "json": // MySQL's own type, which no string equals
		return template(jsonLiteral())
	case t.Family == value.Date, t.Family == value.Timestamp, t.Family == value.Instant:
		return template(momentLiteral("NOT "+hasDate, "DATETIME"))
	case t.Family == value.Time:
		return template(momentLiteral(hasDate, "TIME"))
	case t.Family == value.Binary:
		return template(bytesLiteral(asBytes))
	}
	return template(choose(isScalar, quoted(hole), stringLiteral()))
}

// numberLiteral spells a double as a double, a string as a string, and any other number as exact.
func numberLiteral(exact string) string {
	double := "SUBSTRING_INDEX(CONCAT(" + bare(hole+" * 1e0") + ", 'e0'), 'e', 2)" // with one exponent
	return choose(isScalar+" AND NOT "+isTemporal+" AND NOT ("+isExact+")", "REPLACE("+double+", 'NULLe0', 'NULL')",
		isScalar+" OR "+isHybrid, bare(exact),
		stringLiteral())
}

// momentLiteral first converts a temporal value that lacks, or has, a date where sqlType differs.
func momentLiteral(differs, sqlType string) string {
	return choose(isTemporal+" AND "+differs, quoted(withScale(sqlType, 6)),
		isTemporal, quoted(hole),
		isScalar, bare(hole+" + 0"),
		stringLiteral())
}

func bare(number string) string { return "COALESCE(" + ascii(number) + ", 'NULL')" }

// quoted spells a scalar, whose text needs no escapes.
func quoted(scalar string) string { return "QUOTE(" + ascii("CONCAT("+scalar+")") + ")" }

func stringLiteral() string {
	return choose("CHARSET"+hole+" = 'binary'", bytesLiteral(cast(hole, "BINARY")),
		hexLiteral("CONCAT('_', CHARSET"+hole+", ' ')", "CONCAT"+hole))
}

// bytesLiteral has an introducer, since MySQL takes a bare hex literal for a number where it can.
func bytesLiteral(x string) string { return hexLiteral("'_binary '", x) }

// hexLiteral marks NULL before it concatenates, so that a result too long is not taken for NULL.
func hexLiteral(introducer, x string) string {
	opening := ascii(introducer) + ", 'x'''"
	return "REPLACE(CONCAT(" + opening + ", COALESCE(" + ascii("HEX("+x+")") + ", 'N'), ''''), CONCAT(" + opening + ", 'N'''), 'NULL')"
}
