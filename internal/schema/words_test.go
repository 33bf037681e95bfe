package schema

import (
	"testing"

	"github.com/shardway/shardway/internal/query"
)

// MySQL, unlike MariaDB, shows a routine's strings without their escapes, which could hide a table.
func TestStrayQuotesOnMySQL(t *testing.T) {
	for text, readable := range map[string]bool{
		`SELECT 'its', '' FROM sale WHERE n = 'a'`: true,
		`SELECT 'it's' FROM sale WHERE n = 'it's'`: false,
		`SELECT ''' FROM sale WHERE n = '''`:       false,
	} {
		if _, err := lexCode(&Code{Text: text}, query.Syntax{MySQL: true}); (err == nil) != readable {
			t.Errorf("%s: got error %v", text, err)
		}
	}
}
