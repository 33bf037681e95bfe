package keys

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

// Held returns SQL for a value as a column holds it, and with its type, or "" if no cast makes that.
func Held(t *value.Type, nullable bool) value.Template {
	x := hole
	if !nullable { // where the server lets NULL pass
		x = "COALESCE(" + hole + ", '')"
	}
	switch {
	case strings.Contains(t.SQL, "zerofill"):
		return ""
	case t.Bits > 0 && t.Unsigned:
		return value.Template(cast(hole, "UNSIGNED"))
	case t.Bits > 0:
		return value.Template(cast(hole, "SIGNED"))
	case t.Name == "decimal":
		return value.Template(cast(hole, fmt.Sprintf("DECIMAL(%d, %d)", t.Length, t.Scale)))
	case t.Family == value.Float:
		return value.Template(cast(hole, t.Name))
	case t.Family == value.Text:
		return value.Template(heldText(t, collate(x, t.Charset, t.Collation.Name)))
	case t.Family == value.Binary:
		return value.Template(heldBytes(t, cast("CONCAT("+x+")", "BINARY")))
	case t.Family == value.Enum:
		return value.Template(heldLabel(t))
	case t.Family == value.Date:
		return value.Template(heldMoment("DATE"))
	case t.Family == value.Time:
		return value.Template(heldMoment(fmt.Sprintf("TIME(%d)", t.Scale)))
	case t.Family == value.Timestamp, t.Family == value.Instant:
		return value.Template(heldMoment(fmt.Sprintf("DATETIME(%d)", t.Scale)))
	case t.Family == value.UUID, t.Family == value.Printed:
		return value.Template(cast(hole, t.Name))
	case t.Name == "json": // the write itself then raises the error
		text := "CONVERT(CONCAT" + hole + " USING utf8mb4)"
		return value.Template(cast("IF(JSON_VALID("+text+"), "+text+", NULL)", "JSON"))
	}
	return ""
}

func heldText(t *value.Type, text string) string {
	if !t.Large {
		text = "LEFT(" + text + ", " + strconv.Itoa(t.Length) + ")"
	}
	if t.Fixed {
		text = "RTRIM(" + text + ")"
	}
	return text
}

func heldBytes(t *value.Type, bytes string) string {
	switch {
	case t.Fixed:
		return "RPAD(" + bytes + ", " + strconv.Itoa(t.Length) + ", x'00')"
	case t.Length >= 0:
		return "LEFT(" + bytes + ", " + strconv.Itoa(t.Length) + ")"
	}
	return bytes
}

func heldLabel(t *value.Type) string {
	list := []string{storedEnum(t)}
	for _, label := range t.Labels {
		list = append(list, utf8Literal(label))
	}
	return collate("IF("+isNull+", NULL, COALESCE(ELT("+strings.Join(list, ", ")+"), ''))", t.Charset, t.Collation.Name)
}

// heldMoment is zero for a value that is no date or time.
func heldMoment(sqlType string) string {
	return "COALESCE(" + cast(hole, sqlType) + ", " + cast("IF("+isNull+", NULL, 0)", sqlType) + ")"
}

// Starting returns a LIKE pattern, with its ESCAPE, for the values of a column that start with a
// constant once spaces have made that length characters long.
func Starting(t *value.Type, length int64) value.Template {
	pattern := cast(hole, "BINARY")
	if t.Family == value.Text {
		pattern = asText(t)
	}
	pattern = fmt.Sprintf("RPAD(%s, %d, ' ')", pattern, length)
	for _, special := range []string{"!", "%", "_"} {
		pattern = fmt.Sprintf("REPLACE(%s, '%s', '!%[2]s')", pattern, special)
	}
	return value.Template("CONCAT(" + pattern + ", '%') ESCAPE '!'")
}
