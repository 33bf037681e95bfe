package refresh

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

const ledgerTable = "inflow"

// The entries of a Ledger that a Flow keeps on its first destination.
const (
	standingEntry = "standing"
	tablesEntry   = "tables" // their definitions on the shards
)

// Standing is how far a Flow has come. Its JSON form is a stored format.
type Standing struct {
	// Token is new with each Start.
	Token string `json:"token"`
	// Positions is, for each shard, up to where its changes have arrived, and Moment when that was.
	Positions map[string]change.Position `json:"positions"`
	Moment    time.Time                  `json:"moment"`
	// Pending is the tables that must be refreshed whole.
	Pending []schema.Name `json:"pending,omitempty"`
	// Copied counts the rows of the last copy, which expected about Estimate.
	Copied   int64 `json:"copied,omitempty"`
	Estimate int64 `json:"estimate,omitempty"`
}

// Lag returns the age, in seconds, of the oldest change that may not have arrived.
func (s *Standing) Lag() float64 {
	return max(time.Since(s.Moment), 0).Round(time.Millisecond).Seconds()
}

// Ledger is documents that a destination keeps about what flows into it.
type Ledger struct {
	mirror *Mirror
	Conn   shard.Conn
}

// Ledger returns that of a connection's database.
func (m *Mirror) Ledger(c shard.Conn) Ledger { return Ledger{m, c} }

func (l Ledger) table() string { return l.mirror.SQL.Store.Table(ledgerTable) }

// Install makes its table, where that is missing.
func (l Ledger) Install() error {
	statements := []string{"CREATE TABLE IF NOT EXISTS " + l.table() + " (name varchar(16) PRIMARY KEY, document BYTES NOT NULL)"}
	if own := l.mirror.directoryName().Schema; own != "" {
		statements = append([]string{"CREATE SCHEMA IF NOT EXISTS " + own}, statements...)
	}
	return l.mirror.Replication.Dialect.Install(l.Conn, statements...)
}

// Drop drops its table.
func (l Ledger) Drop() error { return shard.Exec(l.Conn, "DROP TABLE IF EXISTS "+l.table()) }

// DropAll drops all that shardway has in its database, and the ledger last.
func (l Ledger) DropAll() error {
	if own := l.mirror.directoryName().Schema; own != "" {
		return shard.Exec(l.Conn, "DROP SCHEMA IF EXISTS "+own+" CASCADE")
	}
	staging := &l.mirror.SQL.Write.Staging
	rows, err := shard.Query(l.Conn, l.mirror.SQL.Codec, staging.List)
	for _, row := range rows {
		if err == nil && string(row[0]) != ledgerTable {
			err = shard.Exec(l.Conn, "DROP TABLE IF EXISTS "+staging.Table(string(row[0])))
		}
	}
	if err != nil {
		return err
	}
	return l.Drop()
}

// Get reads an entry, and reports whether there is one.
func (l Ledger) Get(name string, into any) (bool, error) {
	store := l.mirror.SQL.Store
	rows, err := shard.Query(l.Conn, l.mirror.SQL.Codec, "SELECT "+store.Hex("document")+" FROM "+l.table()+" WHERE name = '"+name+"'")
	if store.Lacks(err) || err == nil && len(rows) == 0 {
		return false, nil
	}
	var document []byte
	if err == nil {
		document, err = hex.AppendDecode(nil, rows[0][0])
	}
	if err == nil {
		err = json.Unmarshal(document, into)
	}
	if err != nil {
		return false, fmt.Errorf("reading %s: %w", l.table(), err)
	}
	return true, nil
}

// Put stores an entry.
func (l Ledger) Put(name string, from any) error {
	document, err := json.Marshal(from)
	if err != nil {
		return err
	}
	constant := string(l.Conn.Settings().Syntax.AppendBytes(nil, document))
	return shard.Exec(l.Conn,
		l.mirror.SQL.Store.InsertNew(l.table(), "('"+name+"', "+constant+")"),
		"UPDATE "+l.table()+" SET document = "+constant+" WHERE name = '"+name+"'")
}

// Delete deletes an entry, if there is one.
func (l Ledger) Delete(name string) error {
	if err := shard.Exec(l.Conn, "DELETE FROM "+l.table()+" WHERE name = '"+name+"'"); !l.mirror.SQL.Store.Lacks(err) {
		return err
	}
	return nil
}

// Forget ends the Flow that has started, if one has.
func (l Ledger) Forget() error { return l.Delete(standingEntry) }

// Standing returns nil where no Flow has started.
func (l Ledger) Standing() (s *Standing, err error) {
	_, err = l.Get(standingEntry, &s)
	return s, err
}
