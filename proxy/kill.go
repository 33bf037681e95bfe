package proxy

import (
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// KillFacade is the Facade of a database that has the KILL statement.
type KillFacade interface {
	// MayKill reports whether the client may stop the sessions of other users.
	MayKill(Lookup) (bool, error)
}

// kill runs KILL, for a session of any proxy.
func (f *frame) kill() error {
	text, at := f.stmt.Text, int32(1)
	if text.Syntax.MariaDB && text.IsAny(at, "HARD", "SOFT") {
		at++
	}
	terminate := !text.Is(at, "QUERY")
	if !terminate || text.Is(at, "CONNECTION") {
		at++
	}
	if text.IsAny(at, "ID", "USER") {
		return sqlerr.Refuse("Use KILL with a connection id.", "this form of KILL is not supported")
	}
	id, err := f.connectionID(query.Span{From: at, To: text.All().To})
	if err != nil {
		return err
	}
	l := f.lookup()
	var targets []Connection
	if id > 0 && id < 1<<32 {
		targets = l.Connections(uint32(id))
	}
	if len(targets) == 0 {
		return sqlerr.New(sqlerr.Condition{Number: 1094, State: "HY000"}, "Unknown thread id: %d", id)
	}
	if targets[0].User != f.hello.Login.User {
		if may, err := f.server.dialect.Facade.(KillFacade).MayKill(l); err != nil {
			return err
		} else if !may {
			return sqlerr.New(sqlerr.Condition{Number: 1095, State: "HY000"}, "You are not owner of thread %d", id)
		}
	}
	if l.Signal(uint32(id), terminate); uint32(id) == f.hello.ID {
		return sqlerr.Interrupted()
	}
	return nil
}

// connectionID returns the value of an expression, which needs no shard if it is digits.
func (f *frame) connectionID(span query.Span) (uint64, error) {
	if span.Empty() {
		return 0, sqlerr.New(sqlerr.Syntax, "KILL needs a connection id")
	}
	if id, err := strconv.ParseUint(string(f.stmt.Text.Bytes(span)), 10, 64); err == nil {
		return id, nil
	}
	f.stmt.Edits = nil // the query is planned anew
	values, err := f.evaluate(func(b *rewrite.Builder) { b.SQL("CAST(").Copy(span).SQL(" AS UNSIGNED)") })
	if err != nil {
		return 0, err
	}
	id, _ := strconv.ParseUint(string(values[0]), 10, 64) // NULL names nobody
	return id, nil
}
