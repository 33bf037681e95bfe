package rewrite

import (
	"slices"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
)

// Edit replaces a span. An empty span inserts before the token at From, once per copy that
// reaches that place from the left.
type Edit struct {
	Span query.Span
	SQL  string
	// Numbers fill the holes in SQL, as by Builder.Number.
	Numbers []int64
	// Write, if set, writes the replacement in place of SQL.
	Write func(*Builder)

	test bool // it only tests partition columns
}

// Statement is one execution of a client's statement.
type Statement struct {
	Text *query.Text
	// Prepared, Once, Params and Formats are as in shard.Request.
	Prepared bool
	Once     bool
	Params   []shard.Param
	Formats  []int16
	// Databases is the tokens that name the logical database, in order; each shard gets its own name there.
	Databases []int32
	// Edits apply wherever their span is copied. They do not overlap, and are in order.
	Edits []Edit
}

// Replace adds an edit, in place of those that lie inside its span.
func (s *Statement) Replace(span query.Span, sql string) { s.put(Edit{Span: span, SQL: sql}) }

// Name gives a select item an alias.
func (s *Statement) Name(item query.Span, alias string) {
	s.Replace(query.Span{From: item.To, To: item.To}, "AS "+s.Text.Syntax.QuoteName(alias))
}

// KeepTitle lets a MySQL item keep the name that its text gives it, however that is edited.
func (s *Statement) KeepTitle(item query.Span) {
	const longest = 255
	text := s.Text.Bytes(item)
	end, inUTF8 := min(len(text), longest), utf8.Valid(text)
	for inUTF8 && end < len(text) && !utf8.RuneStart(text[end]) {
		end--
	}
	s.Name(item, string(text[:end]))
}

// Substitute is Replace for a replacement that has parameters or copies text.
func (s *Statement) Substitute(span query.Span, write func(*Builder)) {
	s.put(Edit{Span: span, Write: write})
}

func (s *Statement) put(edit Edit) {
	span := edit.Span
	from := s.firstEdit(span.From)
	for from < len(s.Edits) && s.Edits[from].Span.To == span.From {
		from++
	}
	to := from
	for to < len(s.Edits) && s.Edits[to].Span.From < span.To {
		to++
	}
	s.Edits = slices.Replace(s.Edits, from, to, edit)
}

// Edited returns the edit that replaces exactly span.
func (s *Statement) Edited(span query.Span) (string, bool) {
	for i := s.firstEdit(span.From); i < len(s.Edits) && s.Edits[i].Span.From == span.From; i++ {
		if s.Edits[i].Span == span {
			return s.Edits[i].SQL, true
		}
	}
	return "", false
}

func (s *Statement) firstEdit(token int32) int {
	i, _ := slices.BinarySearchFunc(s.Edits, token, func(e Edit, at int32) int { return int(e.Span.From - at) })
	return i
}

func (s *Statement) namesDatabase(token int32) bool {
	_, found := slices.BinarySearch(s.Databases, token)
	return found
}
