package store

import (
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/mysql/catalog"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

var quote = query.Syntax{MySQL: true}.QuoteName

func general(number uint16, format string, args ...any) error {
	return sqlerr.New(sqlerr.Condition{Number: number, State: "HY000"}, format, args...)
}

// IdleClause implements cluster.ForeignKeys.
func (*Store) IdleClause() string { return "ALGORITHM = DEFAULT" }

// DropForeignKey implements cluster.ForeignKeys. The key's index stays.
func (s *Store) DropForeignKey(c shard.Conn, fk *schema.ForeignKey) error {
	if err := shard.Exec(c, "ALTER TABLE "+fk.Child.SQL+" DROP FOREIGN KEY "+quote(fk.Name)); !s.Lacks(err) {
		return err
	}
	return nil
}

// KeyName implements cluster.ForeignKeys.
func (*Store) KeyName(table string, _ []string, taken map[string]bool) string {
	highest := 0
	for name := range taken {
		if number, ok := strings.CutPrefix(name, table+"_ibfk_"); ok {
			n, _ := strconv.Atoi(number) // any other name counts as 0
			highest = max(highest, n)
		}
	}
	return table + "_ibfk_" + strconv.Itoa(highest+1)
}

// NameTaken implements cluster.ForeignKeys.
func (s *Store) NameTaken(table, name string) error {
	if !s.reader.MariaDB() {
		return general(1826, "Duplicate foreign key constraint name '%s'", name)
	}
	return general(1005, `Can't create table %s (errno: 121 "Duplicate key on write or update")`, quote(table))
}

// Depends implements cluster.ForeignKeys.
func (s *Store) Depends(b layout.Broken) error {
	switch mariaDB := s.reader.MariaDB(); {
	case b.Loss == layout.ParentTable && mariaDB:
		return sqlerr.New(sqlerr.HasChildren, "Cannot delete or update a parent row: a foreign key constraint fails")
	case b.Loss == layout.ParentTable:
		return general(3730, "Cannot drop table '%s' referenced by a foreign key constraint '%s' on table '%s'.", b.Key.Parent.Name, b.Key.Name, b.Key.Child.Name)
	case b.Loss == layout.ChildColumn && !mariaDB:
		return general(1828, "Cannot drop column: needed in a foreign key constraint '%s'", b.Key.Name)
	case b.Loss == layout.ParentColumn:
		return general(1829, "Cannot drop column: needed in a foreign key constraint '%s' of table %s", b.Key.Name, quote(b.Key.Child.Name))
	}
	return general(1553, "Cannot drop index: needed in foreign key constraint '%s'", b.Key.Name)
}

// Untruncatable implements cluster.ForeignKeys.
func (s *Store) Untruncatable(fk *schema.ForeignKey) error {
	return sqlerr.New(sqlerr.Condition{Number: 1701, State: "42000"}, "Cannot truncate a table referenced in a foreign key constraint (%s)", s.describe(fk))
}

// NoParent implements cluster.ForeignKeys.
func (s *Store) NoParent(fk *schema.ForeignKey, _ []string, database string) error {
	return sqlerr.New(sqlerr.NoParent, "Cannot add or update a child row: a foreign key constraint fails (%s.%s)", quote(database), s.describe(fk))
}

// HasChildren implements cluster.ForeignKeys.
func (s *Store) HasChildren(fk *schema.ForeignKey, _ string, _ []string, database string) error {
	return sqlerr.New(sqlerr.HasChildren, "Cannot delete or update a parent row: a foreign key constraint fails (%s.%s)", quote(database), s.describe(fk))
}

// TooDeep returns the error for more levels of actions than InnoDB allows.
func (s *Store) TooDeep() error {
	if s.reader.MariaDB() {
		return general(1296, "Got error 193 'Foreign key cascade delete/update exceeds max depth of 15' from InnoDB")
	}
	return general(3008, "Foreign key cascade delete/update exceeds max depth of 15.")
}

func (s *Store) describe(fk *schema.ForeignKey) string {
	return quote(fk.Child.Label) + ", " + catalog.Constraint(fk, query.Syntax{MariaDB: s.reader.MariaDB()})
}

// Unchecked implements cluster.StepwiseDDL.
func (*Store) Unchecked(c shard.Conn, run func() error) error {
	mariaDB := c.Settings() != nil && c.Settings().Syntax.MariaDB
	c.Taint([]string{"foreign_key_checks"})
	if err := shard.Exec(c, "SET foreign_key_checks = 0"); err != nil {
		return err
	}
	err := run()
	if mariaDB && sqlerr.HasNumber(err, 1822, 1825) { // what it says when it does look at them
		return general(1005, `Can't create table (errno: 150 "Foreign key constraint is incorrectly formed"): %v`, err)
	}
	return err
}
