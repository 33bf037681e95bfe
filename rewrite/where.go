package rewrite

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// PartitionTest is a test of a table's partition column, for one place in statements of one shape.
type PartitionTest struct {
	keyword query.Span
	column  string // qualified
	word    string // the keyword's text
	single  string // the keyword and the test, with a hole for one partition
}

// NewPartitionTest prepares a test that goes after the WHERE or OR at token keyword.
func NewPartitionTest(text *query.Text, keyword int32, label string, c *schema.Column) PartitionTest {
	t := PartitionTest{keyword: query.At(keyword), column: text.Syntax.QuoteName(label) + "." + c.SQL}
	t.word = string(text.Bytes(t.keyword))
	t.single = t.word + " " + t.column + " = " + value.Hole + " AND"
	return t
}

// Require adds a test to the statement, which borrows partitions. The caller has shown that the
// condition after the keyword implies the test.
func (s *Statement) Require(t PartitionTest, partitions []int64) {
	edit := Edit{Span: t.keyword, SQL: t.word, test: true}
	if at := s.firstEdit(t.keyword.From); at < len(s.Edits) && s.Edits[at].Span == t.keyword {
		edit = s.Edits[at]
	}
	switch {
	case len(partitions) > 1:
		edit.SQL += " " + t.column + " IN (" + list(partitions) + ") AND"
	case edit.SQL == t.word: // with a hole, one prepared statement on the shard serves all partitions
		edit.SQL, edit.Numbers = t.single, partitions
	default:
		edit.SQL, edit.Numbers = edit.SQL+t.single[len(t.word):], slices.Concat(edit.Numbers, partitions)
	}
	s.put(edit)
}

// DropPartitionTests undoes Require, for a statement that is to run over copies of its tables' rows.
func (s *Statement) DropPartitionTests() {
	s.Edits = slices.DeleteFunc(s.Edits, func(e Edit) bool { return e.test })
}

// OpenWhere opens a bracket after the WHERE at token keyword, before any test that Require put there.
func (s *Statement) OpenWhere(keyword int32) {
	const word = "WHERE"
	edit := Edit{Span: query.At(keyword), SQL: word}
	if at := s.firstEdit(keyword); at < len(s.Edits) && s.Edits[at].Span == edit.Span {
		edit = s.Edits[at]
	}
	edit.SQL = word + " (" + edit.SQL[len(word):]
	s.put(edit)
}

func list(partitions []int64) string {
	var text []byte
	for i, id := range partitions {
		if i > 0 {
			text = append(text, ", "...)
		}
		text = strconv.AppendInt(text, id, 10)
	}
	return string(text)
}
