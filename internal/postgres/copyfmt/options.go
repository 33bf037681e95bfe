package copyfmt

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// option is one option of a COPY: a text, or a list of columns.
type option struct {
	text    string
	columns []string
	all     bool       // the list is *
	span    query.Span // of the text
}

func (o *option) isOn() bool {
	return o != nil && !slices.Contains([]string{"false", "off", "0"}, strings.ToLower(o.text))
}

func (o *option) or(text string) string {
	if o == nil {
		return text
	}
	return o.text
}

func (o *option) has(column string) bool {
	return o != nil && (o.all || slices.Contains(o.columns, column))
}

// options is those of a statement, by their name in the new syntax. It is read without checks,
// which are the server's.
type options map[string]*option

type optionReader struct {
	text     *query.Text
	pos, end int32
	options  options
	unsure   bool
}

func readOptions(t *write.Transfer) (options, error) {
	r := optionReader{text: t.Stmt.Text, pos: t.Copy.Options.From, end: t.Copy.Options.To, options: options{}}
	if r.text.Is(1, "BINARY") {
		r.options["format"] = &option{text: "binary"}
	}
	for r.pos < r.end {
		if r.accept("(") {
			r.readList()
		} else {
			r.readOld()
		}
	}
	switch o := r.options; {
	case r.unsure:
		return nil, sqlerr.Refuse("Spell them as plain strings.", "the options of this COPY cannot be read")
	case o["default"] != nil && t.Copy.In:
		return nil, sqlerr.Refuse("Leave the column out of the list.", "the COPY option DEFAULT is not supported for table %q", t.Table.Label)
	case !strings.EqualFold(o["on_error"].or("stop"), "stop") && t.Copy.In:
		return nil, sqlerr.Refuse("Use `shardway load --rejects`.", "the COPY option ON_ERROR is not supported for table %q", t.Table.Label)
	}
	return r.options, nil
}

func (r *optionReader) accept(word string) bool {
	found := r.pos < r.end && r.text.Is(r.pos, word)
	if found {
		r.pos++
	}
	return found
}

func (r *optionReader) name() string {
	r.pos++
	return r.text.Name(r.pos - 1)
}

func (r *optionReader) scalar() *option {
	span := query.Span{From: r.pos, To: r.pos + 1}
	if r.text.Kind(r.pos) != query.StringToken {
		return &option{text: r.name(), span: span}
	}
	r.pos++
	d, _ := r.text.Datum(&query.Expr{Kind: query.Literal, Span: span}, nil)
	r.unsure = r.unsure || d.Kind != value.String
	return &option{text: string(d.Data), span: span}
}

func (r *optionReader) columns() *option {
	if r.accept("*") {
		return &option{all: true}
	}
	o := &option{columns: []string{r.name()}}
	for r.accept(",") {
		o.columns = append(o.columns, r.name())
	}
	return o
}

func (r *optionReader) readList() {
	for r.pos < r.end && !r.accept(")") {
		switch name := r.name(); {
		case r.text.Is(r.pos, ",") || r.text.Is(r.pos, ")"):
			r.options[name] = &option{text: "true", span: query.Span{From: r.pos, To: r.pos}}
		case r.text.Is(r.pos, "*"):
			r.options[name] = r.columns()
		case r.accept("("):
			r.options[name] = r.columns()
			r.accept(")")
		default:
			r.options[name] = r.scalar()
		}
		r.accept(",")
	}
}

func (r *optionReader) readOld() {
	switch word := r.name(); word {
	case "binary", "csv":
		r.options["format"] = &option{text: word}
	case "freeze", "header":
		r.options[word] = &option{text: "true", span: query.Span{From: r.pos - 1, To: r.pos}}
	case "delimiter", "delimiters", "null", "quote", "escape", "encoding":
		r.accept("AS")
		r.options[strings.TrimSuffix(word, "s")] = r.scalar()
	case "force":
		if r.accept("NOT") {
			word += "_not"
		}
		word += "_" + r.name()
		r.options[word] = r.columns()
	}
}

// layout is how text and CSV spell rows.
type layout struct {
	csv                      bool
	delimiter, quote, escape byte
	null                     string
}

func (o options) isBinary() bool { return o["format"].or("") == "binary" }

// layout must be called only once the server has accepted the options.
func (o options) layout() layout {
	if o["format"].or("") != "csv" {
		return layout{delimiter: o["delimiter"].or("\t")[0], null: o["null"].or(write.NullField)}
	}
	quote := o["quote"].or(`"`)
	return layout{csv: true, delimiter: o["delimiter"].or(",")[0], quote: quote[0], escape: o["escape"].or(quote)[0], null: o["null"].or("")}
}

// encoding returns the encoding of the data, if it is not the client's.
func (o options) encoding(t *write.Transfer) (string, error) {
	if o["encoding"] == nil || o.isBinary() {
		return "", nil
	}
	rows, err := t.Ask("SELECT pg_catalog.pg_encoding_to_char(pg_catalog.pg_char_to_encoding(" + syntax.QuoteString(o["encoding"].text) + "))")
	if err != nil {
		return "", err
	}
	switch name := string(rows.Values[0][0]); {
	case name == t.Settings.Report("client_encoding"):
		return "", nil
	case !wire.SafeEncoding(name):
		return "", sqlerr.Refuse("Convert the data to UTF-8.", "COPY does not support encoding %s for listed tables", name)
	case !(value.Mode{}).Readable([]byte(o["null"].or(""))):
		return "", sqlerr.Refuse("Set client_encoding instead.", "with the option ENCODING, the NULL string must be ASCII")
	default:
		return name, nil
	}
}
