package cluster

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/shardway/shardway/internal/shard"
)

// Master is where clients' statements go.
type Master string

// The masters. While none is stored, the file decides.
const (
	Source Master = "source"
	Shards Master = "shards"
)

// MoveKind is the command that makes a move.
type MoveKind string

// The kinds of move.
const (
	Cutover MoveKind = "cutover"
	Back    MoveKind = "back"
	Reshard MoveKind = "reshard"
)

// Step is how far a move has come.
type Step string

// The steps, in order. A move that is not under way has none.
const (
	// Preparing asks nothing of a proxy but that its file has what the move needs.
	Preparing Step = "preparing"
	// Waiting waits for the transactions that are open, and holds nobody.
	Waiting Step = "waiting"
	// Holding holds new transactions. It falls back to Preparing if the command is lost.
	Holding Step = "holding"
	// Fencing says that the old master may be fenced.
	Fencing Step = "fencing"
	// Committed is the point of no return.
	Committed Step = "committed"
	Released  Step = "released"
	// Tidying is Holding after the release, and falls back to that.
	Tidying Step = "tidying"
)

// Holds reports whether the proxies start no transaction.
func (s Step) Holds() bool { return s == Holding || s == Fencing || s == Committed || s == Tidying }

// IsCommitted reports whether the move can only be finished.
func (s Step) IsCommitted() bool { return s == Committed || s == Released || s == Tidying }

// Move is the master, and the change of master or of placement that is under way. Its JSON form
// is a stored format.
type Move struct {
	// Serial rises with each change of the record.
	Serial int64  `json:"-"`
	Master Master `json:"master,omitempty"`
	// Switches counts the moves that were committed.
	Switches int64 `json:"switches,omitempty"`
	// Final says that the way back to the source was given up.
	Final bool `json:"final,omitempty"`
	// Shards is those of the placement that the last reshard made, and Former the first one before it.
	Shards []string `json:"shards,omitempty"`
	Former string   `json:"former,omitempty"`

	Kind MoveKind `json:"kind,omitempty"`
	From []string `json:"from,omitempty"`
	To   []string `json:"to,omitempty"`
	Step Step     `json:"step,omitempty"`
	// Owner is the process of the command.
	Owner int64 `json:"owner,omitempty"`
}

// Command returns the command line that makes the move.
func (m Move) Command() string {
	switch m.Kind {
	case Back:
		return "shardway cutover --back"
	case Reshard:
		return fmt.Sprintf("shardway reshard --from %s --to %s", commas(m.From), commas(m.To))
	}
	return "shardway cutover"
}

// Unfinished returns the error of a command that cannot run during the move.
func (m Move) Unfinished() error {
	return fmt.Errorf("%q has not ended. Wait for it, run it again to finish it, or run it with --abort", m.Command())
}

// Ended returns the record that the move leaves.
func (m Move) Ended() Move {
	return Move{Serial: m.Serial, Master: m.Master, Switches: m.Switches, Final: m.Final, Shards: m.Shards}
}

// ToSource reports whether clients go to the source, under a file that has one or not.
func (m Move) ToSource(inFile bool) bool { return m.Master == Source || m.Master == "" && inFile }

// Follower is a process that writes for others. It is told of the move at every look, and must not wait.
type Follower func(Move) Standing

// Standing is how far a Follower has come.
type Standing struct {
	// Obstacle is what keeps it from the move's step, or nothing once it is there.
	Obstacle string `json:",omitempty"`
	// Behind says that statements may be running which the move does not allow.
	Behind bool `json:"-"`
}

// ErrMoved says that another process has changed the record.
var ErrMoved = errors.New("another process has taken the switch over")

var errOutdated = errors.New("a reshard has replaced the placement")

// moves is what this process last saw of the record.
type moves struct {
	mu      sync.Mutex
	seen    Move
	changed chan struct{}
}

// Move returns the record as it was at the last look, which is some milliseconds ago.
func (c *Cluster) Move() Move {
	c.moves.mu.Lock()
	defer c.moves.mu.Unlock()
	return c.moves.seen
}

// MoveChanged returns a channel that is closed when Move next changes.
func (c *Cluster) MoveChanged() <-chan struct{} {
	c.moves.mu.Lock()
	defer c.moves.mu.Unlock()
	if c.moves.changed == nil {
		c.moves.changed = make(chan struct{})
	}
	return c.moves.changed
}

// SourceIsMaster reports whether the shards are only a copy.
func (c *Cluster) SourceIsMaster() bool { return c.Move().ToSource(c.file.Load().Source != "") }

// Outdated reports whether a reshard has replaced the placement, so that the cluster must be opened anew.
func (c *Cluster) Outdated() bool {
	shards := c.Move().Shards
	return shards != nil && !c.consistsOf(shards)
}

// superseded is Outdated by the stored record. If it is not, all that was read before is of this placement.
func (c *Cluster) superseded(ctx context.Context) (bool, error) {
	_, err := c.ReadMove(ctx)
	return c.Outdated(), err
}

func (c *Cluster) consistsOf(shards []string) bool {
	return slices.EqualFunc(c.Pools, shards, func(pool *shard.Pool, name string) bool { return pool.Name == name })
}

// see takes a record, unless a later one is known. Ids that were drawn under another master may be taken.
func (c *Cluster) see(m Move) {
	c.moves.mu.Lock()
	defer c.moves.mu.Unlock()
	old := c.moves.seen
	if m.Serial <= old.Serial {
		return
	}
	if m.Switches != old.Switches {
		c.dropIDs(c.drawnSequences())
	}
	if c.moves.seen = m; c.moves.changed != nil {
		close(c.moves.changed)
		c.moves.changed = nil
	}
}

// ReadMove returns the stored record.
func (c *Cluster) ReadMove(ctx context.Context) (m Move, err error) {
	err = Borrow(ctx, c.Pools[0], func(conn shard.Conn) (err error) {
		m, err = c.store.move(conn)
		return err
	})
	c.see(m)
	return m, err
}

// SaveMove stores the successor of the record with m's serial, or fails with ErrMoved.
func (c *Cluster) SaveMove(ctx context.Context, m *Move) error {
	err := Borrow(ctx, c.Pools[0], func(conn shard.Conn) error { return c.store.saveMove(conn, *m) })
	if err == nil {
		m.Serial++
		c.see(*m)
	}
	return err
}

// ForgetSource notes that the source no longer gets or gives changes. If it is the master, the file
// decides from now on.
func (c *Cluster) ForgetSource(ctx context.Context) error {
	m, err := c.ReadMove(ctx)
	switch {
	case err != nil || m.Master == "" && m.Step == "":
		return err
	case m.Step != "":
		return m.Unfinished()
	}
	if m.Final = m.Master == Shards; !m.Final {
		m.Master = ""
	}
	return c.SaveMove(ctx, &m)
}

// installMove creates the record's table, unless that is there.
func (s store) installMove(c shard.Conn) error {
	if m, err := s.move(c); err != nil || m.Serial > 0 {
		return err
	}
	table := s.Table("move")
	if err := s.create(c, table, "one int PRIMARY KEY, serial bigint NOT NULL, document text NOT NULL"); err != nil {
		return err
	}
	return shard.Exec(c, s.InsertNew(table, "(1, 1, "+encodeMove(Move{})+")"))
}

func encodeMove(m Move) string {
	document, _ := json.Marshal(m) // it holds only plain values
	return "'" + hex.EncodeToString(document) + "'"
}

func (s store) moveSQL() string { return "SELECT serial, document FROM " + s.Table("move") }

func readMove(rows []shard.Record) (m Move, err error) {
	if len(rows) > 0 {
		m.Serial, err = rows[0].Int(0), json.Unmarshal(unhex(rows[0][1]), &m)
	}
	return m, err
}

// move returns serial 0 where there is no record.
func (s store) move(c shard.Conn) (Move, error) {
	rows, err := s.query(c, "%s", s.moveSQL())
	if err != nil {
		return Move{}, s.unlessLacking(err)
	}
	return readMove(rows)
}

func (s store) saveMove(c shard.Conn, m Move) error {
	err := shard.Exec(c, fmt.Sprintf("UPDATE %s SET serial = serial + 1, document = %s WHERE serial = %d", s.Table("move"), encodeMove(m), m.Serial))
	if err == nil && c.Result().Rows == 0 {
		return ErrMoved
	}
	return err
}

func commas(names []string) string { return strings.Join(names, ",") }
