package loadfmt

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// none stands for an enclosing or escape character that there is not.
const none = -1

// splitter implements write.Splitter.
type splitter struct {
	*write.Transfer
	charset                      string
	fieldEnd, lineEnd, lineStart string
	enclosure, escape            int
	ignored                      uint64 // lines
	widths                       []int  // of the fields, if they are fixed
}

// Split returns the splitter of a LOAD DATA. It reads the options without checks, which are the server's.
func Split(t *write.Transfer) (write.Splitter, error) {
	text := t.Stmt.Text
	s := &splitter{Transfer: t, fieldEnd: "\t", lineEnd: "\n", enclosure: none, escape: '\\'}
	if !text.Syntax.BackslashEscapes {
		s.escape = none
	}
	terminator := &s.fieldEnd
	for at := t.Copy.Options.From; at < t.Copy.Options.To; at++ {
		switch word := strings.ToUpper(text.Name(at)); {
		case text.Kind(at) != query.WordToken:
		case word == "SET" || word == "CHARSET":
			at++
			s.charset = strings.ToLower(text.Name(at))
		case word == "LINES":
			terminator = &s.lineEnd
		case word == "IGNORE":
			s.ignored, _ = strconv.ParseUint(text.Name(at+1), 10, 64)
		case text.Is(at+1, "BY") && at+2 < t.Copy.Options.To:
			at += 2
			d, _ := text.Datum(&query.Expr{Kind: query.Literal, Span: query.Span{From: at, To: at + 1}}, nil)
			if d.Kind == value.Unknown {
				return nil, sqlerr.Refuse("Spell them in hex.", "the separators of this LOAD DATA cannot be read")
			}
			s.set(word, terminator, string(d.Data))
		}
	}
	return s, nil
}

func (s *splitter) set(word string, terminator *string, text string) {
	switch word {
	case "TERMINATED":
		*terminator = text
	case "STARTING":
		s.lineStart = text
	case "ENCLOSED":
		s.enclosure = first(text)
	case "ESCAPED":
		s.escape = first(text)
	}
}

func (s *splitter) Trial() []byte { return nil }

func (s *splitter) Explain(err error) error { return err }

// unsafeCharsets have characters whose bytes can look like a separator.
var unsafeCharsets = []string{"big5", "gbk", "gb18030", "sjis", "cp932", "ucs2", "utf16", "utf16le", "utf32"}

func (s *splitter) Start() (write.Format, error) {
	if s.charset == "" || s.charset == "default" {
		rows, err := s.Ask("SELECT @@character_set_database LIMIT 1")
		if err != nil {
			return nil, err
		}
		s.charset = string(rows.Values[0][0])
	}
	if slices.Contains(unsafeCharsets, s.charset) || strings.ContainsFunc(s.charset, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return nil, sqlerr.Refuse("Convert the file to utf8mb4.", "LOAD DATA does not support character set %s for table %q", s.charset, s.Table.Label)
	}
	f := format{charset: s.charset, replace: s.Copy.Replace}
	if span := (query.Span{From: s.Copy.Table.Span.To, To: s.Copy.Options.From}); !span.Empty() {
		f.partitions = " " + string(s.Stmt.Text.Bytes(span))
	}
	if s.fieldEnd == "" && s.enclosure == none {
		return f, s.findWidths()
	}
	return f, nil
}

// findWidths works out how many bytes each field has in a file without separators.
func (s *splitter) findWidths() error {
	if slices.ContainsFunc(s.Columns, func(c *schema.Column) bool { return c == nil || c.Type.Large }) {
		return sqlerr.Refuse("Use FIELDS TERMINATED BY.", "fields of fixed width cannot go to variables or large objects of table %q", s.Table.Label)
	}
	var names []string
	for _, c := range s.Columns {
		names = append(names, c.SQL)
	}
	described, err := s.Ask("SELECT " + strings.Join(names, ", ") + " FROM " + s.Table.SQL + " LIMIT 0")
	if err != nil {
		return err
	}
	// The header counts the bytes of text in the client's character set.
	sizes, err := s.Ask("SELECT column_name, character_octet_length FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name = " +
		syntax.QuoteString(s.Table.Name.Name) + " AND character_set_name IS NOT NULL LIMIT 4096")
	if err != nil {
		return err
	}
	for i, c := range s.Columns {
		s.widths = append(s.widths, int(described.Columns[i].Length))
		if at := slices.IndexFunc(sizes.Values, func(row [][]byte) bool { return string(row[0]) == c.Name }); at >= 0 {
			s.widths[i] = int(shard.Record(sizes.Values[at]).Int(1))
		}
	}
	return nil
}

// first returns the first byte of a separator, or none.
func first(text string) int {
	if text == "" {
		return none
	}
	return int(text[0])
}
