package proxy

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// passThrough runs a statement that needs no routing.
func (f *frame) passThrough(out shard.Sink) (shard.Result, error) {
	p := f.plan
	anywhere := !p.First && !p.SetsID
	switch names := p.Assigns(); {
	case len(names) > 0 && anywhere && len(p.Tree.Tables) == 0:
		return f.set(names, out)
	case len(names) > 0:
		return f.assigning((*frame).onFirst, out)
	case !anywhere:
		return f.onFirst(out)
	}
	at := f.anyShard()
	if len(p.Tree.Tables) == 0 && !f.server.dialect.Blocks && f.tx.Joined() < 0 {
		return f.aside(at, out) // it would not start a transaction on one server either
	}
	return f.send(at, f.access(), f.request(at), out)
}

func (f *frame) onFirst(out shard.Sink) (shard.Result, error) {
	p := f.plan
	if f.server.dialect.Write.AutoIncrement && (p.SetsID || p.Writes || slices.ContainsFunc(p.Tree.Calls, p.NeedsFirst)) {
		return f.withLastID(out)
	}
	if kind := p.Tree.Kind; kind.IsDML() && !f.nested {
		if err := f.writer.ShareClock(p.Plan, 0); err != nil {
			return shard.Result{}, err
		}
	}
	return f.send(0, f.access(), f.request(0), out)
}

// aside runs the statement outside the transaction.
func (f *frame) aside(at int, out shard.Sink) (shard.Result, error) {
	return f.tx.RunAside(at, f.request(at), out)
}

// withLastID runs a MySQL statement on the first shard, where it may read or set LAST_INSERT_ID.
func (f *frame) withLastID(out shard.Sink) (shard.Result, error) {
	p := f.plan
	insert := p.Tree.Insert
	if t := p.Tables[insertTarget(insert)]; insert != nil && t != nil && !t.Triggers && !p.SetsID && len(p.Tree.Calls) == 0 &&
		insert.Conflict == nil && (t.Identity == nil && !t.View || t.Identity != nil && len(insert.Columns) > 0 && !slices.Contains(insert.Columns, t.Identity.Folded)) {
		result, err := f.send(0, txn.Write, f.request(0), out)
		if result.InsertID != 0 { // it can only be a generated one
			f.state.lastID = result.InsertID
		}
		return result, err
	}
	if p.Tree.Change != nil && !p.SetsID && len(p.Tree.Calls) == 0 && !f.runsSessionCode() {
		return f.send(0, txn.Write, f.request(0), out)
	}
	return f.sendWithLastID(0, f.access(), f.request(0), out)
}

func (f *frame) sendWithLastID(at int, access txn.Access, r *shard.Request, out shard.Sink) (shard.Result, error) {
	return f.sendAndAsk(at, access, r, f.state.lastIDSQL(), "SELECT LAST_INSERT_ID()", &f.state.lastID, out)
}

func insertTarget(insert *query.InsertStmt) *query.Source {
	if insert == nil {
		return nil
	}
	return insert.Target
}

// sendAndAsk runs a request after one statement, and then reads a number from the same connection.
func (f *frame) sendAndAsk(at int, access txn.Access, r *shard.Request, before, after string, answer *uint64, out shard.Sink) (result shard.Result, err error) {
	err = f.tx.With(at, max(access, txn.Lock), func(c shard.Conn) error {
		if before != "" {
			if err := shard.Exec(c, before); err != nil {
				return err
			}
		}
		if err := c.Send(r); err != nil {
			return err
		}
		if result, err = txn.RelayAll(c, out); err != nil {
			return err
		}
		if result.Warnings > 0 {
			f.tx.Warned(c)
		}
		rows, err := shard.Query(c, f.server.dialect.Codec, after+" LIMIT 1")
		if err == nil {
			*answer, err = strconv.ParseUint(string(rows[0][0]), 10, 64)
		}
		return err
	})
	return result, err
}
