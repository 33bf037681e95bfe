package facade

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/mysql/catalog"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/proxy"
)

var (
	// counterOption finds where the option is or would be. Line breaks in a definition's texts are escaped.
	counterOption = regexp.MustCompile(`\n\) ENGINE=\w+( AUTO_INCREMENT=\d+|)`)
	foreignKey    = regexp.MustCompile("^  CONSTRAINT [`\"]?(.*?)[`\"]? FOREIGN KEY \\(")
)

// createTable returns what adds the kept keys and the next id to the row of SHOW CREATE TABLE.
func (e editor) createTable() (proxy.RowEditor, error) {
	if len(e.Tree.Tables) == 0 {
		return nil, nil
	}
	t := e.Tables[e.Tree.Tables[0]]
	if t == nil || t.View || t.Absent {
		return nil, nil
	}
	var next map[string]uint64
	var err error
	if t.Placement != nil {
		next, err = e.nextIDs()
	}
	return func(_ []shard.Column, values [][]byte) bool {
		definition := e.withKeptKeys(string(values[1]), t)
		if n, counted := next[t.Name.Name]; counted {
			definition = withCounter(definition, n)
		}
		values[1] = []byte(definition)
		return true
	}, err
}

func withCounter(definition string, next uint64) string {
	at := counterOption.FindStringSubmatchIndex(definition)
	if at == nil {
		return definition
	}
	var option string
	if next > 1 {
		option = fmt.Sprintf(" AUTO_INCREMENT=%d", next)
	}
	return definition[:at[2]] + option + definition[at[3]:]
}

// withKeptKeys puts each key where the server would: among the others by name, before the checks.
func (e editor) withKeptKeys(definition string, t *schema.Table) string {
	end := strings.Index(definition, "\n)")
	if len(t.KeptKeys) == 0 || end < 0 {
		return definition
	}
	lines := strings.Split(definition[:end], ",\n")
	for _, fk := range t.KeptKeys {
		at := slices.IndexFunc(lines, func(line string) bool {
			if key := foreignKey.FindStringSubmatch(line); key != nil {
				return e.MariaDB && key[1] > fk.Name || !e.MariaDB && strings.ToUpper(key[1]) > strings.ToUpper(fk.Name)
			}
			return strings.HasPrefix(line, "  CONSTRAINT ")
		})
		if at < 0 {
			at = len(lines)
		}
		lines = slices.Insert(lines, at, "  "+catalog.Constraint(fk, e.Syntax))
	}
	return strings.Join(lines, ",\n") + definition[end:]
}
