package cluster

import (
	"context"
	"crypto/sha256"
	"encoding/json"

	"fmt"
	"slices"

	"github.com/shardway/shardway/internal/layout"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// pending is all that any proxy needs to carry a statement to its end. Its JSON form is stored.
type pending struct {
	Proxy    int64
	User     string
	Settings *shard.Settings
	SQL      [][]byte // by shard; nil where it does not run
	MayLack  bool     // shards but the first may lack what it needs
	// Before is a digest of each shard's definitions of Tables. If that has changed, it has run there.
	Tables []string
	Before [][]byte
	// Creates is the table that it creates, which Fills says is filled by a query.
	Creates string
	Fills   bool
	Emptied []int32 // directory keys
	Layout  *layout.Layout
	// Unchecked says that it adds foreign keys without looking at the rows.
	Unchecked bool

	resumed bool
	judged  *snapshot // the result, if it is known already
}

func errOtherChange() error {
	return sqlerr.New(sqlerr.LockTimeout, "another schema change is under way").WithHint("Try again when it has ended.")
}

func (t *turn) definitions(at int, tables []string) ([]byte, error) {
	digest := sha256.New()
	err := t.with(at, func(conn shard.Conn) error {
		for _, table := range tables {
			definition, err := t.stepwise.Definition(conn, table)
			if err != nil {
				return err
			}
			digest.Write([]byte(definition + "\x00"))
		}
		return nil
	})
	return digest.Sum(nil), err
}

// shows reports whether a shard's tables show that the statement has run there.
func (t *turn) shows(p *pending, at int) (bool, error) {
	now, err := t.definitions(at, p.Tables)
	return !slices.Equal(now, p.Before[at]), err
}

// drive takes a recorded statement to the shards from one on, and then stores its layout. It may
// still be refused after the first shard, by judge. If drive cannot finish, the record stays.
func (t *turn) drive(p *pending, from int, run func(at int) error, judge func() error) error {
	var answer error // to the client
	for at := from; at < len(t.Pools); at++ {
		err := run(at)
		switch {
		case err == nil && at == 0:
			if err := judge(); err != nil {
				return t.undo(p, 1, err)
			}
		case err == nil || p.resumed && len(p.Tables) == 0 && t.stepwise.Repeated(err):
		case !shard.IsServerError(err):
			return unfinished(err)
		case at == 0: // DROP TABLE can fail for one table and drop the others
			if partly, lost := t.shows(p, 0); lost != nil {
				return unfinished(lost)
			} else if !partly {
				return t.undo(p, 0, err)
			}
			answer = err
		case answer != nil && sqlerr.Is(err, sqlerr.From(answer).Condition):
		case p.Creates != "":
			return t.undo(p, at, err)
		case !p.resumed || passing(err):
			return unfinished(err)
		default:
			t.options.Log.Error("a shard refuses a schema change that others have made: make it there by hand",
				"shard", t.Pools[at].Name, "statement", query.WithoutConstants(p.SQL[at], t.syntax), "error", err)
		}
		if err := t.passed(p, at); err != nil {
			return unfinished(err)
		}
	}
	s, err := p.judged, error(nil)
	if s == nil {
		s, err = t.readBack(p.Layout, true)
	}
	if err == nil {
		err = t.finish(s, p.Emptied)
	}
	if err != nil {
		return unfinished(err)
	}
	return answer
}

// passed notes that the statement is done with a shard.
func (t *turn) passed(p *pending, at int) error {
	if p.Fills && at > 0 {
		err := t.with(at, func(conn shard.Conn) error { return shard.Exec(conn, "DELETE FROM "+p.Creates) })
		if t.store.unlessLacking(err) != nil {
			return err
		}
	}
	return t.store.set(t.conn, "done = %d", at+1)
}

// undo drops a new table from the shards before one, forgets the statement, and returns cause.
func (t *turn) undo(p *pending, before int, cause error) error {
	for at := before - 1; at >= 0; at-- {
		err := t.with(at, func(conn shard.Conn) error { return shard.Exec(conn, "DROP TABLE IF EXISTS "+p.Creates) })
		if err == nil {
			err = t.store.set(t.conn, "done = %d", at)
		}
		if err != nil {
			return unfinished(err)
		}
	}
	if err := t.store.set(t.conn, "held = NULL, pending = NULL, done = 0"); err != nil {
		return unfinished(err)
	}
	filled, _ := p.Layout.Retired(t.base.layout)
	_ = purge(t.worker(&schema.Catalog{Shards: p.Layout.Shards}, t.outside()), filled) // else the next fill does
	return cause
}

// passing reports whether trying again may help.
func passing(err error) bool {
	return sqlerr.Is(err, sqlerr.LockTimeout) || sqlerr.Is(err, sqlerr.Deadlock) || sqlerr.Is(err, sqlerr.Canceled)
}

func unfinished(cause error) error {
	return sqlerr.New(sqlerr.OutcomeUnknown, "the schema change has not reached every shard yet (%v)", cause).
		WithHint("shardway will carry it to its end; its tables wait until then.")
}

// resume finishes a statement that was cut short, unless a proxy is at work on it.
func (c *Cluster) resume() error {
	return c.takeTurn(func() error { return errChanging }, func(*turn) error { return nil })
}

// carryOn finishes the recorded statement.
func (t *turn) carryOn(st *state) error {
	p := &pending{resumed: true}
	if err := json.Unmarshal(st.pending, p); err != nil {
		return err
	}
	stored, err := layout.Decode(st.document)
	if err != nil {
		return err
	}
	t.base = &snapshot{catalog: &schema.Catalog{Version: st.version}, layout: stored}
	if err := t.peers.fenceIfStillLost(p.Proxy); err != nil {
		return err
	}
	err = t.drive(p, st.done, func(at int) error { return t.rerun(p, at) }, func() error { return nil })
	if sqlerr.Is(err, sqlerr.OutcomeUnknown) {
		return sqlerr.New(sqlerr.LockTimeout, "an earlier schema change is unfinished: %v", err)
	}
	t.options.Log.Info("ended a schema change that was cut short", "statement", query.WithoutConstants(p.SQL[0], t.syntax), "error", err)
	return nil
}

// rerun runs the statement on a shard unless it has run there. Once the first shard has shown that
// the client may run it, shardway's own login can stand in.
func (t *turn) rerun(p *pending, at int) error {
	if p.SQL[at] == nil {
		return nil
	}
	err := t.with(at, func(conn shard.Conn) error {
		busy, err := t.stepwise.Defining(conn)
		if busy {
			return errChanging
		}
		return err
	})
	done := false
	if err == nil {
		done, err = t.shows(p, at)
	}
	if err != nil {
		return fmt.Errorf("shard %q: %s", t.Pools[at].Name, sqlerr.Discreet(err)) // not the statement's own error
	}
	if done {
		return nil
	}
	password, known := t.file.Load().Users[p.User]
	switch {
	case known:
		err = t.runAs(shard.Login{User: p.User, Password: password}, p, at)
	case at == 0 && p.User != "":
		return sqlerr.New(sqlerr.AccessDenied, "user %q is not in the file", p.User)
	}
	if !known || at > 0 && shard.IsServerError(err) && !passing(err) {
		err = t.runAs(shard.Login{}, p, at)
	}
	if p.MayLack && at > 0 {
		return t.store.unlessLacking(err)
	}
	return err
}

func (t *turn) runAs(login shard.Login, p *pending, at int) error {
	settings := *p.Settings
	settings.Key += " resumed" // it lacks the user variables
	pool := t.Pools[at]
	conn, err := pool.Get(t.life, login, &settings)
	if err != nil {
		return err
	}
	defer pool.Discard(conn)
	defer context.AfterFunc(t.life, conn.Close)()
	run := func() error { return shard.Exec(conn, string(p.SQL[at])) }
	if p.Unchecked {
		return pool.Lost(t.stepwise.Unchecked(conn, run))
	}
	return pool.Lost(run())
}
