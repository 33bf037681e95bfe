package proxy

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// firstID is above every process id, so that no session's id is also a PostgreSQL backend's.
	firstID = 1<<22 + 1
	// maxForwarded is how many cancel requests, which need no login, go to the other proxies at once.
	maxForwarded = 32
)

// randomID is where a proxy starts to count, so that its ids are not another's.
func randomID() uint32 { return firstID + rand.Uint32N(1<<31-2*firstID) }

// Connection is a client's session, on any proxy, as a list of processes shows it.
type Connection struct {
	ID                         uint32
	User, Address, Application string
	Since                      time.Time
	// Waiting is the state of its transaction while it waits for its client, and else 0.
	Waiting  shard.TxStatus
	Backends []txn.Backend
}

// order is what one proxy asks of the others' sessions. Without an action, it only asks for them.
type order struct {
	ID        uint32 // or 0 for all
	Cancel    bool
	Terminate bool
	// Proof, if set, must be the digest of the session's secret.
	Proof []byte
}

// carryOut gives an order to this proxy's sessions, and returns those that it names.
func (s *Server) carryOut(o order, run func(action func())) []Connection {
	found := []Connection{}
	if o.ID == 0 {
		for _, session := range s.sessions.Range {
			if session := session.(*Session); session.presence.socket != nil {
				found = append(found, session.connection())
			}
		}
		return found
	}
	target := s.session(o.ID)
	if target == nil || target.presence.socket == nil {
		return found
	}
	switch proof := sha256.Sum256(target.hello.Secret); {
	case o.Proof != nil && subtle.ConstantTimeCompare(o.Proof, proof[:]) != 1:
	case o.Terminate:
		run(func() { target.terminate(errKilled) })
	case o.Cancel:
		run(target.cancel)
	}
	return append(found, target.connection())
}

// give gives an order to the sessions of all proxies, and returns those that it names.
func (s *Server) give(o order) []Connection {
	found := s.carryOut(o, func(action func()) { action() })
	if o.ID != 0 && len(found) > 0 {
		return found
	}
	body, _ := json.Marshal(o) // it has plain fields only
	for _, answer := range s.cluster.Ask(body) {
		var theirs []Connection
		if json.Unmarshal(answer, &theirs) == nil {
			found = append(found, theirs...)
		}
	}
	slices.SortFunc(found, func(a, b Connection) int { return cmp.Compare(a.ID, b.ID) })
	return found
}

// answer carries out another proxy's order.
func (s *Server) answer(body json.RawMessage) json.RawMessage {
	found, o := []Connection{}, order{}
	if json.Unmarshal(body, &o) == nil {
		found = s.carryOut(o, func(action func()) { go action() })
	}
	answer, _ := json.Marshal(found) // it has plain fields only
	return answer
}

// Cancel implements endpoint.Server.
func (s *Server) Cancel(id uint32, secret []byte) {
	if id == 0 || len(secret) == 0 {
		return
	}
	if s.session(id) == nil {
		defer s.forwarded.Add(-1)
		if s.forwarded.Add(1) > maxForwarded {
			return
		}
	}
	proof := sha256.Sum256(secret)
	s.give(order{ID: id, Cancel: true, Proof: proof[:]})
}

// connection is safe from any goroutine.
func (s *Session) connection() Connection {
	s.binding.Lock()
	defer s.binding.Unlock()
	p := &s.presence
	c := Connection{
		ID: s.hello.ID, User: s.hello.Login.User, Address: p.socket.RemoteAddr().String(), Since: p.since,
		Waiting: shard.TxStatus(p.waiting.Load()), Backends: s.tx.Backends(),
	}
	if settings := p.shown.Load(); settings != nil {
		c.Application = settings.Report("application_name")
	}
	return c
}

// Self returns the id and the user of the statement's own session.
func (l Lookup) Self() (id uint32, user string) { return l.frame.hello.ID, l.frame.hello.Login.User }

// Connections returns the clients' sessions on all proxies, or with an id that one.
func (l Lookup) Connections(id uint32) []Connection { return l.frame.server.give(order{ID: id}) }

// Signal cancels the statement of a session on any proxy, or ends the session.
func (l Lookup) Signal(id uint32, terminate bool) {
	l.frame.server.give(order{ID: id, Cancel: true, Terminate: terminate})
}

// AskOutside runs a query as the client, outside its transaction.
func (l Lookup) AskOutside(at int, sql string) ([][][]byte, error) {
	rows := shard.Rows{Codec: l.frame.server.dialect.Codec}
	err := l.frame.tx.Aside(at, shard.Text(sql), &rows)
	return rows.Values, err
}

// AskBackends runs a query, as the client, on each shard where some of the sessions have
// connections. sql is given a list of their ids, and its first column is one of those.
func (l Lookup) AskBackends(sessions []Connection, sql func(ids string) string) (map[txn.Backend]shard.Record, error) {
	lists := make([][]byte, len(l.Catalog.Shards))
	for _, c := range sessions {
		for _, b := range c.Backends {
			if b.Shard < len(lists) {
				lists[b.Shard] = strconv.AppendUint(append(lists[b.Shard], ','), b.ID, 10)
			}
		}
	}
	found := map[txn.Backend]shard.Record{}
	for at, ids := range lists {
		if ids == nil {
			continue
		}
		rows, err := l.AskOutside(at, sql(string(ids[1:])))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			found[txn.Backend{Shard: at, ID: uint64(shard.Record(row).Int(0))}] = row
		}
	}
	return found, nil
}

// SessionIDs returns the arms of a CASE that turns the id of a connection to the first shard into that
// of the session which holds it.
func SessionIDs(sessions []Connection) string {
	var arms strings.Builder
	arms.WriteString(" WHEN 0 THEN 0")
	for _, c := range sessions {
		for _, b := range c.Backends {
			if b.Shard == 0 {
				fmt.Fprintf(&arms, " WHEN %d THEN %d", b.ID, c.ID)
			}
		}
	}
	return arms.String()
}

// PreparedStatement is one that the client made with PREPARE.
type PreparedStatement struct {
	Name, SQL string
	Types     []string
	Since     time.Time
}

// PreparedStatements returns the session's.
func (l Lookup) PreparedStatements() (all []PreparedStatement) {
	for name, n := range l.frame.named {
		all = append(all, PreparedStatement{name, n.sql, n.types, n.since})
	}
	return all
}
