package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const maxName = 63

// IdleClause implements cluster.ForeignKeys. It resets an option that no table has.
func (*Store) IdleClause() string { return "RESET (shardway)" }

// DropForeignKey implements cluster.ForeignKeys.
func (*Store) DropForeignKey(c shard.Conn, fk *schema.ForeignKey) error {
	return shard.Exec(c, "ALTER TABLE IF EXISTS "+fk.Child.SQL+" DROP CONSTRAINT IF EXISTS "+syntax.QuoteName(fk.Name))
}

// KeyName implements cluster.ForeignKeys.
func (*Store) KeyName(table string, columns []string, taken map[string]bool) string {
	for n, label := 1, "fkey"; ; n, label = n+1, "fkey"+strconv.Itoa(n) {
		first, second := table, strings.Join(columns, "_")
		for len(first)+len(second)+len(label)+2 > maxName {
			if len(first) > len(second) {
				first = first[:len(first)-1]
			} else {
				second = second[:len(second)-1]
			}
		}
		if name := strings.ToValidUTF8(first+"_"+second+"_"+label, ""); !taken[name] {
			return name
		}
	}
}

// NameTaken implements cluster.ForeignKeys.
func (*Store) NameTaken(table, name string) error {
	return sqlerr.New(sqlerr.Condition{Code: "42710"}, `constraint "%s" for relation "%s" already exists`, name, table)
}

// Depends implements cluster.ForeignKeys.
func (*Store) Depends(b layout.Broken) error {
	what := "table " + b.Key.Parent.Name
	switch b.Loss {
	case layout.ParentColumn:
		what = "a column of " + what
	case layout.ParentKey:
		what = "a unique key of " + what
	}
	e := sqlerr.New(sqlerr.Condition{Code: "2BP01"}, "cannot drop %s because other objects depend on it", what)
	e.Detail = fmt.Sprintf("constraint %s on table %s depends on %s", b.Key.Name, b.Key.Child.Name, what)
	return e.WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
}

// Untruncatable implements cluster.ForeignKeys.
func (*Store) Untruncatable(fk *schema.ForeignKey) error {
	e := sqlerr.New(sqlerr.Unsupported, "cannot truncate a table referenced in a foreign key constraint")
	e.Detail = fmt.Sprintf(`Table "%s" references "%s".`, fk.Child.Name.Name, fk.Parent.Name.Name)
	return e.WithHint(fmt.Sprintf(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, fk.Child.Name.Name))
}

// NoParent implements cluster.ForeignKeys.
func (*Store) NoParent(fk *schema.ForeignKey, values []string, _ string) error {
	e := violation(fk, `insert or update on table "%s" violates foreign key constraint "%s"`, fk.Child.Name.Name, fk.Name)
	switch {
	case values == nil || fk.MatchFull && slices.Contains(values, "null"):
		e.Detail = "MATCH FULL does not allow mixing of null and nonnull key values."
	case fk.Child.RowSecurity:
		e.Detail = fmt.Sprintf(`Key is not present in table "%s".`, fk.Parent.Name.Name)
	default:
		e.Detail = fmt.Sprintf(`%s is not present in table "%s".`, describeKey(fk.Columns, values), fk.Parent.Name.Name)
	}
	return e
}

// HasChildren implements cluster.ForeignKeys.
func (s *Store) HasChildren(fk *schema.ForeignKey, action string, values []string, _ string) error {
	e := violation(fk, `update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`, fk.Parent.Name.Name, fk.Name, fk.Child.Name.Name)
	key := describeKey(fk.Refers, values)
	if fk.Parent.RowSecurity {
		key = "Key"
	}
	e.Detail = fmt.Sprintf(`%s is still referenced from table "%s".`, key, fk.Child.Name.Name)
	if action == schema.Restrict && s.reader.Version() >= 180000 {
		e.Code, e.Message = "23001", strings.Replace(e.Message, `" violates `, `" violates RESTRICT setting of `, 1)
		e.Detail = fmt.Sprintf(`%s is referenced from table "%s".`, key, fk.Child.Name.Name)
	}
	return e
}

func violation(fk *schema.ForeignKey, format string, args ...any) *sqlerr.Error {
	e := sqlerr.New(sqlerr.NoParent, format, args...)
	e.Table, e.Constraint, e.Fields = fk.Child.Name.Name, fk.Name, map[byte]string{'s': fk.Child.Name.Schema}
	return e
}

func describeKey(columns []*schema.Column, values []string) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return fmt.Sprintf("Key (%s)=(%s)", strings.Join(names, ", "), strings.Join(values, ", "))
}
