package query

// DDL is the little that shardway must know of a schema change before it runs. The rest is read
// back from the servers afterwards.
type DDL struct {
	Action string // CREATE, ALTER, DROP, RENAME, TRUNCATE, GRANT, VACUUM, ...
	Object string // TABLE, INDEX, VIEW, MATERIALIZED VIEW, SEQUENCE, DATABASE, ROLE, USER, ...
	// Tables is the tables or views that it creates, changes or drops; for an index or a trigger,
	// the one after ON. Names is the other objects, such as the index.
	Tables, Names []Name

	Temporary    bool
	Concurrently bool
	Unique       bool   // it adds a primary key, a unique key or an exclusion constraint
	Restart      bool   // TRUNCATE ... RESTART IDENTITY
	Convert      bool   // CONVERT TO CHARACTER SET, which retypes every text column
	Query        *Query // CREATE TABLE ... AS, CREATE VIEW
	Like         *Name

	Renames     []Rename
	Columns     []ColumnChange
	ForeignKeys []ForeignKey
	Dropped     []string // constraints and indexes that ALTER TABLE drops; PRIMARY for that key
}

// Rename gives a table another name or schema.
type Rename struct{ From, To Name }

// ColumnChange is an existing column that ALTER TABLE drops, renames or gives a new definition.
type ColumnChange struct {
	Name    string
	NewName string // empty if it stays
	Drop    bool
	Retype  bool
}

// ForeignKey is a foreign key that the statement adds.
type ForeignKey struct {
	// Span is the table constraint (with ADD and CONSTRAINT name), or a column's REFERENCES clause.
	Span               Span
	Inline             bool // part of a column definition
	Name               string
	Columns            []string
	Parent             Name
	ParentColumns      []string
	OnDelete, OnUpdate string // CASCADE, SET NULL, ...; empty if not given
	NotValid           bool
}

// StoresNothing reports whether a CREATE TABLE ... AS takes only the columns of its query.
func (d *DDL) StoresNothing(t *Text) bool {
	end, count := t.All().To, d.Query.Limit.Count
	return t.Is(end-2, "NO") && t.Is(end-1, "DATA") || count != nil && string(t.Bytes(count.Span)) == "0"
}
