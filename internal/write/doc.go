// Package write is the one row writer: it places new rows, gives them ids, keeps the directory,
// moves rows whose key changes, enforces foreign keys that cross shards, and keeps the copies of
// reference tables equal.
//
// It evaluates nothing itself. A value that it must know and cannot read from the statement is
// worked out by a shard and, if it could come out differently a second time, frozen: written into
// the statement as a constant. Errors are the database's own wherever a shard can raise them.
//
// It knows plans, the catalog and the transaction, but no wire protocol, and of a database only its
// [Dialect]. A statement that it makes up for more than one shard goes back through its [Host], and
// is planned like a client's. A proxy has one [Shared], a client one [Session], and each running
// statement, nested ones too, a [Writer], which one goroutine uses.
//
// # Ways in
//
// The files of one topic start with one word. The file of that name alone is the one to read first.
//
//	insert     Writer.Insert: find values and ids, place the rows, claim their entries, send them
//	upsert     an INSERT whose conflicts take statements of shardway's own
//	change     Writer.Change: an UPDATE or DELETE that each shard can run for itself
//	rowwise    one that must first find and lock its rows, as when keys change
//	composite  Writer.Compose: a statement that is taken apart, which may be one of these three:
//	joined       an UPDATE, DELETE or MERGE that needs rows from elsewhere
//	ctechain     a statement with writes in its WITH
//	locking      a locking read of several shards
//	bulk       Writer.Bulk: a stream of new rows, placed by insert's code and sent by feed's
//	burst      Writer.Burst: the loader's and replication's changes, through staging tables
//	feed       loading rows whose shard is known
//
// # What they share
//
//	cell, tuple    a column's value and its key; those of a unique or foreign key
//	request, sink  making and running the writer's own requests; taking their rows
//	search         finding and locking rows by tuples
//	directory      reading and claiming entries; finding the row that holds a unique value
//	move           taking rows and their descendants to another partition
//	foreign        the kept keys: foreign keys that cross shards
//	reference      writing every copy of a reference table
//	clock          one time for all shards of a statement
//	warnings       MySQL's warnings, with the client's row numbers
package write
