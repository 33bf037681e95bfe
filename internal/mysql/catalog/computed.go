package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/mysql/keys"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// keyPart is a column, the first characters or bytes of one, or one of MySQL's expressions.
type keyPart struct {
	column     *schema.Column
	prefix     int64
	expression string
}

// computeKeys describes the keys of t that are not plain lists of stored columns.
func (b *builder) computeKeys(t *schema.Table) error {
	for _, k := range t.Keys {
		var parts []*schema.Column
		for i, p := range b.parts[k] {
			part, err := b.part(t, fmt.Sprintf("!hidden!%s!%d!", k.Name, i), p)
			if err != nil {
				return err
			}
			parts = append(parts, part)
		}
		if !slices.Contains(parts, nil) && slices.ContainsFunc(parts, func(c *schema.Column) bool { return c.Term != nil }) {
			k.Compute(t, parts, "", b.syntax, func(c *schema.Column) value.Template { return keys.Held(c.Type, c.Nullable) })
		}
	}
	return nil
}

// part returns a column or a term, or nil if it cannot be known. An expression has the type of the
// column whose name starts with hidden.
func (b *builder) part(t *schema.Table, hidden string, p keyPart) (*schema.Column, error) {
	switch c := p.column; {
	case c == nil:
		formula := b.formula(p.expression)
		kind, err := b.hiddenType(t, hidden)
		if formula == "" || kind == nil {
			return nil, err
		}
		return schema.NewTerm(formula, formula, kind, b.syntax), nil
	case p.prefix > 0:
		return b.prefixTerm(c, p.prefix), nil
	case !c.Generated:
		return c, nil
	case b.formulas[c] == "":
		return nil, nil
	default:
		return schema.GeneratedTerm(c, b.formulas[c], b.syntax), nil
	}
}

// prefixTerm has conditions on the column itself, for the sake of the index. A shorter value may
// be the start of one that goes on with spaces.
func (b *builder) prefixTerm(c *schema.Column, length int64) *schema.Column {
	term := schema.NewTerm(c.Name, fmt.Sprintf("LEFT(%s, %d)", c.SQL, length), c.Type, b.syntax)
	term.Term.Match += value.Template(" AND ("+c.SQL+" = "+value.Hole+" OR "+c.SQL+" LIKE ") + keys.Starting(c.Type, length) + ")"
	return term
}

// formula returns an expression that the catalog shows, or "" if it may have lost characters.
func (b *builder) formula(shown string) string {
	if !isASCII(shown) || strings.Contains(shown, "?") {
		return ""
	}
	if b.syntax.MariaDB {
		return shown
	}
	return unescape.Replace(shown)
}

// hiddenType asks for the type of the column behind an expression, which information_schema hides.
// It returns nil for an array.
func (b *builder) hiddenType(t *schema.Table, hidden string) (*value.Type, error) {
	rows, err := b.show("SHOW EXTENDED FULL COLUMNS FROM " + t.SQL)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if !strings.HasPrefix(row.Text(0), hidden) || strings.HasSuffix(row.Text(1), " array") {
			continue
		}
		charset, _, _ := strings.Cut(row.Text(2), "_")
		collation, err := b.collation(charset, row.Text(2))
		name := strings.FieldsFunc(row.Text(1), func(r rune) bool { return r == '(' || r == ' ' })[0]
		return keys.NewType(row.Text(1), name, charset, collation), err
	}
	return nil, nil
}
