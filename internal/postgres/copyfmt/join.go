package copyfmt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

// joiner implements write.Joiner.
type joiner struct {
	*write.Transfer
	options options
	layout
	binary bool
	quoted []bool // by column: FORCE_QUOTE
	// escapes has, for each byte that text escapes, what follows the backslash. CSV quotes the same bytes.
	escapes [256]byte
}

// Join returns the joiner of a COPY TO.
func Join(t *write.Transfer) (write.Joiner, error) {
	o, err := readOptions(t)
	return &joiner{Transfer: t, options: o, binary: o.isBinary()}, err
}

// checkTable returns the server's errors for what a query can read, but COPY cannot.
func (j *joiner) checkTable() error {
	for i, c := range j.Columns {
		if c == nil { // a system column
			return sqlerr.New(sqlerr.Condition{Code: "42703"}, "column %q of relation %q does not exist", j.Names[i], j.Table.Name.Name)
		} else if c.Generated {
			return sqlerr.New(sqlerr.Condition{Code: "42P10"}, "column %q is a generated column", c.Name)
		} else if slices.Contains(j.Columns[:i], c) {
			return sqlerr.New(sqlerr.Condition{Code: "42701"}, "column %q specified more than once", c.Name)
		}
	}
	rows, err := j.Ask("SELECT 1 FROM pg_catalog.pg_class WHERE relkind = 'p' AND oid = " + syntax.QuoteString(j.Table.SQL) + "::pg_catalog.regclass")
	if err == nil && len(rows.Values) > 0 {
		return sqlerr.New(sqlerr.Condition{Code: "42809"}, "cannot copy from partitioned table %q", j.Table.Name.Name).WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	return err
}

func (j *joiner) Trial() (string, error) {
	items := make([]string, len(j.Names))
	for i, name := range j.Names {
		items[i] = "NULL AS " + syntax.QuoteName(name)
	}
	options := string(j.Stmt.Text.Bytes(j.Copy.Options))
	if j.Stmt.Text.Is(1, "BINARY") {
		options += " BINARY"
	}
	if j.Table != nil {
		if err := j.checkTable(); err != nil {
			return "", err
		}
		options = oldDelimiters.ReplaceAllString(options, "DELIMITER $1 ") // only a table can have that form
	}
	return "COPY (SELECT " + strings.Join(items, ", ") + " WHERE false) TO STDOUT " + options, nil
}

var oldDelimiters = regexp.MustCompile(`(?is)^(?:USING\s+)?DELIMITERS\s*(E?'(?:''|\\.|[^'])*')\s*(?:WITH\b)?`)

func (j *joiner) Start() (formats []int16, trailing int, encoding string, err error) {
	if j.binary {
		return []int16{1}, len(binaryTail), "", nil
	}
	j.layout = j.options.layout()
	for _, name := range j.Names {
		j.quoted = append(j.quoted, j.options["force_quote"].has(name))
	}
	special, spelled := "\b\f\n\r\t\v\\", "bfnrtv\\"
	if j.csv {
		special, spelled = "\n\r"+string(j.quote), "nrq"
	}
	j.escapes[j.delimiter] = j.delimiter
	for i := range len(spelled) {
		j.escapes[special[i]] = spelled[i]
	}
	encoding, err = j.options.encoding(j.Transfer)
	return nil, 0, encoding, err
}

func (j *joiner) AppendRow(dst, row []byte, values [][]byte) []byte {
	if j.binary {
		return append(dst, row...) // a DataRow has the same form
	}
	for i, v := range values {
		if i > 0 {
			dst = append(dst, j.delimiter)
		}
		switch {
		case v == nil:
			dst = append(dst, j.null...)
		case !j.csv:
			dst = j.appendText(dst, v)
		case j.quoted[i] || string(v) == j.null || len(values) == 1 && string(v) == `\.` ||
			slices.ContainsFunc(v, func(c byte) bool { return j.escapes[c] != 0 }):
			dst = j.appendQuoted(dst, v)
		default:
			dst = append(dst, v...)
		}
	}
	return append(dst, '\n')
}

func (j *joiner) appendText(dst, v []byte) []byte {
	from := 0
	for i, c := range v {
		if j.escapes[c] != 0 {
			dst, from = append(append(dst, v[from:i]...), '\\', j.escapes[c]), i+1
		}
	}
	return append(dst, v[from:]...)
}

func (j *joiner) appendQuoted(dst, v []byte) []byte {
	dst = append(dst, j.quote)
	for _, c := range v {
		if c == j.quote || c == j.escape {
			dst = append(dst, j.escape)
		}
		dst = append(dst, c)
	}
	return append(dst, j.quote)
}
