package blueprint

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/shard"
)

const recordTable = "blueprint"

// Record is the outcome of the last copy that ran to its end. Its JSON form is a stored format.
type Record struct {
	// Carried is the objects that the shards have, as the source defined them.
	Carried []*Object `json:"carried"`
	// Left is those that they lack, or that clients could not use, each with its Why. A cut-over
	// runs the Create of those whose Stage is AtCutover, in order.
	Left []*Object `json:"left"`
}

// String says why an object is among Record.Left.
func (o *Object) String() string { return fmt.Sprintf("%s %s: %s", o.Kind, o.Name, o.Why) }

// ReadRecord reads the record on the first shard. It returns nil if no copy has run to its end.
func ReadRecord(first shard.Conn, store cluster.Dialect, codec shard.Codec) (*Record, error) {
	rows, err := shard.Query(first, codec, "SELECT "+store.Hex("document")+" FROM "+store.Table(recordTable)+" ORDER BY part")
	if store.Lacks(err) || err == nil && len(rows) == 0 {
		return nil, nil
	}
	var document []byte
	for _, row := range rows {
		if err == nil {
			document, err = hex.AppendDecode(document, row[0])
		}
	}
	record := new(Record)
	if err == nil {
		err = json.Unmarshal(document, record)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", store.Table(recordTable), err)
	}
	return record, nil
}

// Save stores the record on a first shard, in parts that fit any server's packets.
func (r *Record) Save(first shard.Conn, dialect Dialect, store cluster.Dialect) error {
	const partSize = 256 << 10
	document, err := json.Marshal(r)
	if err != nil {
		return err
	}
	table, syntax := store.Table(recordTable), first.Settings().Syntax
	if err := shard.Exec(first, "CREATE TABLE IF NOT EXISTS "+table+" "+dialect.DocumentTable()); err != nil {
		return err
	}
	statements := append(store.Begin(), "DELETE FROM "+table)
	for at := 0; at < len(document); at += partSize {
		part := syntax.AppendBytes(nil, document[at:min(at+partSize, len(document))])
		statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%d, %s)", table, at/partSize, part))
	}
	for _, sql := range append(statements, "COMMIT") {
		if err := shard.Exec(first, sql); err != nil {
			return err
		}
	}
	return nil
}
