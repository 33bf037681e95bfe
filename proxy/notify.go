package proxy

import (
	"context"
	"strconv"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
)

// Relay brings the notifications that stored code sends on any shard to the first, within their
// transaction. Only the branch that decides a commit may notify, and only the first shard is listened to.
type Relay interface {
	// Install creates what Divert needs, under shardway's own login.
	Install(c shard.Conn) error
	// Divert changes a shard's routines so that they can queue what they send.
	Divert(c shard.Conn) error
	// Queueing is a statement that turns that on until the end of the transaction.
	Queueing() string
	// Take removes some of the transaction's queued notifications, from after a place in the queue.
	// It returns a request that sends them, or nil, and the place of the last.
	Take(c shard.Conn, after int64) (send *shard.Request, last int64, more bool, err error)
}

// relaying is how far a transaction's notifications have come.
type relaying struct {
	active   bool            // a statement is within asSender
	taken    []int64         // by shard
	diverted *schema.Catalog // the last uncommitted one whose routines were
}

// notifying runs a statement that may send notifications.
func (f *frame) notifying(out shard.Sink) (result shard.Result, err error) {
	p := f.plan
	// Each copy of a reference table fires its triggers.
	copies := p.Target != nil && p.Target.Replicated() && len(p.Target.Referrers) == 0 && !p.Chained
	run := func() (err error) {
		result, err = f.run(out)
		return err
	}
	if p.Tree.Kind == query.Call && !p.Relays { // which may commit, and keeps its connection
		f.tx.Pin()
		err = f.asSender(run)
	} else {
		err = f.withNotifications(p.Relays, copies, run)
	}
	return result, err
}

// withNotifications runs steps that may notify: with relays, on any shard. With copies, the other
// shards only repeat what the first sends.
func (s *Session) withNotifications(relays, copies bool, steps func() error) error {
	return s.tx.Atomically(func() error {
		if relays {
			if err := s.divert(); err != nil {
				return err
			}
			s.tx.Ensure(s.server.dialect.Relay.Queueing())
		}
		if err := s.asSender(steps); err != nil || !relays {
			return err
		}
		return s.relay(!copies)
	})
}

// asSender tells the listeners whose notifications follow, and then runs steps. That also makes the first
// shard decide the commit.
func (s *Session) asSender(steps func() error) error {
	s.relaying.active = true
	defer func() { s.relaying.active = false }()
	if _, err := s.tx.Run(0, txn.Write, shard.Text("NOTIFY "+senderChannel+", '"+strconv.FormatUint(uint64(s.hello.ID), 10)+"'"), nil); err != nil {
		return err
	}
	return steps()
}

// relay empties the queues of the transaction's other branches, and with send has the first shard notify.
func (s *Session) relay(send bool) error {
	r := &s.relaying
	if r.taken == nil {
		r.taken = make([]int64, len(s.server.cluster.Pools))
	}
	for at := 1; at < len(r.taken); at++ {
		for more := s.tx.WroteOn(at); more; {
			var request *shard.Request
			err := s.tx.With(at, txn.Write, func(c shard.Conn) (err error) {
				request, r.taken[at], more, err = s.server.dialect.Relay.Take(c, r.taken[at])
				return err
			})
			if err == nil && request != nil && send {
				_, err = s.tx.Run(0, txn.Write, request, nil)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// beforeCommit does the checks that have waited for the commit, and relays what deferred triggers send.
func (s *Session) beforeCommit() error {
	relay := s.server.dialect.Relay
	if err := s.checkPostponed(); err != nil || relay == nil || !s.tx.Ensured(relay.Queueing()) || !s.tx.Defers() {
		return err
	}
	if err := s.tx.Broadcast(s.server.dialect.Lanes.Immediate); err != nil {
		return err
	}
	return s.relay(true)
}

// divert makes sure that the routines of the present catalog are diverted on every shard but the first.
func (s *Session) divert() error {
	catalog, server := s.view.Catalog(), s.server
	if server.diverted.Load() == catalog || s.relaying.diverted == catalog {
		return nil
	}
	relay := server.dialect.Relay
	for at := 1; at < len(server.cluster.Pools); at++ {
		pool := server.cluster.Pools[at]
		if err := cluster.Borrow(context.Background(), pool, relay.Install); err != nil {
			return err
		}
		var err error
		if s.view.Private() {
			err = s.tx.With(at, txn.Write, relay.Divert)
		} else if err = cluster.Borrow(context.Background(), pool, relay.Divert); isDenied(err) {
			err = s.withSpare(at, relay.Divert)
		}
		if isDenied(err) {
			return sqlerr.Refuse("Make the login in the shard's URL a member of the role that owns it.",
				"a routine that notifies cannot be adapted on shard %q: %s", pool.Name, sqlerr.From(err).Message)
		} else if err != nil {
			return err
		}
	}
	if s.view.Private() {
		s.relaying.diverted = catalog
	} else {
		server.diverted.Store(catalog)
	}
	return nil
}

func isDenied(err error) bool { return err != nil && sqlerr.From(err).Code == "42501" }
