package keys

import (
	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/value"
)

// MySQL's JSON can hold decimals, dates and times, which its text turns into doubles and strings.
// The constant for such a value is its text, with each of those set again.

// TypedJSON starts the constant of a JSON value that its text does not describe. It starts no text.
const TypedJSON = "JSON_SET("

const (
	isTypedNode = "JSON_TYPE(shardway_node) NOT IN ('OBJECT', 'ARRAY', 'STRING', 'INTEGER', 'UNSIGNED INTEGER', 'DOUBLE', 'BOOLEAN', 'NULL')"

	hasTypedNode = "EXISTS (SELECT 1 FROM JSON_TABLE(JSON_EXTRACT(JSON_ARRAY" + hole + ", '$**.*', '$**[*]'), " +
		"'$[*]' COLUMNS (shardway_node JSON PATH '$')) AS shardway_nodes WHERE " + isTypedNode + ")"

	// walk lists the nodes of the hole with their paths. A step is an array's element, or an object's key.
	walk = "WITH RECURSIVE shardway_walk (shardway_path, shardway_node) AS (" +
		"SELECT CAST('$' AS CHAR(100000) CHARACTER SET utf8mb4), JSON_EXTRACT(JSON_ARRAY" + hole + ", '$[0]') UNION ALL SELECT " +
		"CONCAT(shardway_path, IF(JSON_TYPE(shardway_node) = 'ARRAY', CONCAT('[', shardway_place - 1, ']'), CONCAT('.', shardway_step))), " +
		"IF(JSON_TYPE(shardway_node) = 'ARRAY', shardway_step, JSON_EXTRACT(shardway_node, CONCAT('$.', shardway_step))) " +
		"FROM shardway_walk, JSON_TABLE(IF(JSON_TYPE(shardway_node) = 'ARRAY', shardway_node, JSON_KEYS(shardway_node)), " +
		"'$[*]' COLUMNS (shardway_place FOR ORDINALITY, shardway_step JSON PATH '$')) AS shardway_steps)"
)

// JSONOrConstant gives a JSON value's text if that describes it, and else a constant.
func JSONOrConstant() value.Template {
	return value.Template(choose(hasTypedNode, string(template(typedJSONLiteral())), cast(hole, "BINARY")))
}

func jsonLiteral() string { return choose(hasTypedNode, typedJSONLiteral(), jsonTextLiteral()) }

func jsonTextLiteral() string {
	return "CONCAT('CAST(', " + hexLiteral("'_utf8mb4 '", "CONVERT("+hole+" USING utf8mb4)") + ", ' AS JSON)')"
}

// typedJSONLiteral joins the arguments as an array, since GROUP_CONCAT would cut them short.
func typedJSONLiteral() string {
	const kind, text = "JSON_TYPE(shardway_node)", "JSON_UNQUOTE(shardway_node)"
	sqlType := choose(
		kind+" = 'DECIMAL'", "CONCAT('DECIMAL(65,', LENGTH("+text+") - LOCATE('.', CONCAT("+text+", '.')) + (LOCATE('.', "+text+") = 0), ')')",
		kind+" = 'TIME'", "'TIME(6)'",
		kind+" IN ('DATE', 'DATETIME', 'TIMESTAMP') AND "+cast(text, "DATETIME(6)")+" IS NOT NULL", "IF("+kind+" = 'DATE', 'DATE', 'DATETIME(6)')",
		wire.RejectJSON(kind))
	arguments := "CONCAT(', _utf8mb4 x''', HEX(shardway_path), ''', CAST(''', " + ascii(text) + ", ''' AS ', " + ascii(sqlType) + ", ')')"
	joined := `REPLACE(REPLACE(REPLACE(JSON_ARRAYAGG(` + arguments + `), '["', ''), '", "', ''), '"]', '')`
	return "CONCAT('" + TypedJSON + "', " + jsonTextLiteral() + ", (" + walk + " SELECT " + ascii(joined) + " FROM shardway_walk WHERE " + isTypedNode + "), ')')"
}
