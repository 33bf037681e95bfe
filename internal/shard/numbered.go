package shard

// Numbered is a Conn to a database that numbers its types and tables in its own way, as
// PostgreSQL does. Once told how, all connections of its Connector use the first shard's numbers.
type Numbered interface {
	// Objects lists what has a number, in a form that only Renumber reads.
	Objects() ([][][]byte, error)
	// Renumber takes the lists of the first shard and of this one. uncommitted says that they
	// were read in a transaction that has changed them.
	Renumber(first, own [][][]byte, uncommitted bool)
	// KeepNumbers says that this is the first shard.
	KeepNumbers()
}
