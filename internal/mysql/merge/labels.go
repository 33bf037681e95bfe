package merge

import (
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/exec"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

func isLabelled(c shard.Column) bool { return c.Flags&(mysql.ENUM_FLAG|mysql.SET_FLAG) != 0 }

// declareLabels gives enums and sets the definitions of the columns that they come from. MySQL's
// unions make them strings, which sort and count otherwise.
func declareLabels(ask exec.Ask, r exec.Relation, types []exec.Type) error {
	bare, err := ask(r.Empty)
	if err != nil {
		return err
	}
	for i, c := range bare.Columns {
		if !isLabelled(c) {
			continue
		}
		found, err := ask(func(b *rewrite.Builder) {
			b.SQL("SELECT CAST(CONCAT(COLUMN_TYPE, ' COLLATE ', COLLATION_NAME) AS BINARY) FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()")
			b.SQL(" AND TABLE_NAME = _utf8mb4 ").Bytes([]byte(c.Table))
			b.SQL(" AND COLUMN_NAME = _utf8mb4 ").Bytes([]byte(c.Origin)).SQL(" LIMIT 1")
		})
		if err != nil {
			return err
		}
		if len(found.Values) == 0 || slices.Contains(found.Values[0][0], '\\') {
			types[i].Obstacle = "an enum or a set whose labels cannot be read"
		} else {
			types[i].Declared = string(found.Values[0][0])
		}
	}
	return nil
}

// declaredValue returns what follows a column's name to give the value for its declared type.
func declaredValue(t exec.Type) string {
	if strings.HasSuffix(t.Declared, "ZEROFILL") {
		return " + 0"
	}
	return ""
}
