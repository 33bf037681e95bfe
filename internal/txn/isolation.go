package txn

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// snapshots is how far a REPEATABLE READ transaction has come with opening its own.
type snapshots struct {
	// missing is nil until all shards have one snapshot; then it says why a shard was left out.
	missing []error
	// Before that, a lazy transaction may have read one shard.
	read      bool
	readShard int
	readShape uint64
}

// spreads remembers the shapes of first reads whose transactions went on to read another shard.
type spreads [4096]atomic.Uint64

func (p *spreads) slot(shape uint64) *atomic.Uint64 { return &p[shape%uint64(len(p))] }

// shapeOf hashes the start of a request without its numbers and strings. It is never 0.
func shapeOf(r *shard.Request) uint64 {
	hash, quoted := uint64(14695981039346656037), false
	if r == nil {
		return hash
	}
	for _, b := range r.SQL[:min(len(r.SQL), 512)] {
		if b == '\'' {
			quoted = !quoted
		} else if !quoted && (b < '0' || b > '9') {
			hash = (hash ^ uint64(b)) * 1099511628211
		}
	}
	return max(hash, 1)
}

func (s *Session) repeatable() bool { return s.tx.isolation == query.RepeatableRead }

// admit does what the isolation level asks before a request, which may be nil, goes to the shards.
func (s *Session) admit(shards []int, access Access, r *shard.Request) error {
	t := &s.tx
	if err := s.meetStop(); err != nil {
		return err
	}
	if !t.open {
		if len(shards) > 1 && s.isolation() == query.Serializable {
			return errSerializable()
		}
		return nil
	}
	if err := s.usable(); err != nil {
		return err
	}
	if err := s.spareIdleBranches(shards); err != nil {
		return err
	}
	switch {
	case t.isolation == query.Serializable:
		elsewhere := func(l *link) bool { return l != nil && l.used && l.shard != shards[0] }
		if len(shards) > 1 || slices.ContainsFunc(s.branches, elsewhere) {
			return errSerializable()
		}
	case t.isolation != query.RepeatableRead || len(s.m.pools) == 1 || s.view.latest && access == Read:
	case access == Read || !s.m.traits.LazySnapshot:
		return s.needSnapshots(shards, r)
	}
	return nil
}

func errSerializable() error {
	return sqlerr.Refuse("Use REPEATABLE READ with row locks, or keep the transaction on one shard.",
		"SERIALIZABLE is not supported across shards")
}

func (s *Session) needSnapshots(shards []int, r *shard.Request) error {
	t := &s.tx
	if t.missing == nil {
		if s.m.traits.LazySnapshot && s.staysOn(shards, r) {
			return nil
		}
		if err := s.openSnapshots(shards); err != nil {
			return err
		}
	}
	for _, i := range shards {
		if t.missing[i] != nil {
			return t.missing[i]
		}
	}
	return nil
}

// staysOn reports whether the transaction reads just one shard so far, and is likely to keep to it.
func (s *Session) staysOn(shards []int, r *shard.Request) bool {
	t := &s.tx
	if t.read {
		if len(shards) == 1 && shards[0] == t.readShard {
			return true
		}
		s.m.spreads.slot(t.readShape).Store(t.readShape)
		return false
	}
	shape := shapeOf(r)
	if len(shards) > 1 || s.m.spreads.slot(shape).Load() == shape {
		return false
	}
	t.read, t.readShard, t.readShape = true, shards[0], shape
	return true
}

// openSnapshots gives the transaction a snapshot on the needed shards, and on every other that can
// be reached, behind the gates.
func (s *Session) openSnapshots(needed []int) error {
	if !s.tx.used {
		s.dropBranches() // reading settings back has given the first shard a snapshot
	}
	missing, err := s.joinAll(needed)
	if err != nil {
		return err
	}
	g, err := s.enter(needed, true)
	if err != nil {
		return err
	}
	for i := range missing {
		missing[i] = cmp.Or(missing[i], g.skipped[i])
	}
	if err := cmp.Or(s.snapshotAll(g, missing), g.leave()); err != nil {
		s.tx.abort(err) // the snapshots cannot be taken back
		return err
	}
	s.tx.missing, s.tx.used = missing, true
	return nil
}

// joinAll joins every shard that it can, and does there what need not be done behind the gates.
func (s *Session) joinAll(needed []int) (missing []error, err error) {
	for _, i := range needed { // first, so that one of them decides
		if _, err := s.join(i); err != nil {
			return nil, err
		}
	}
	missing = make([]error, len(s.branches))
	for i := range missing {
		_, missing[i] = s.join(i)
	}
	if len(s.tx.log) > s.tx.depth {
		err = each(s.branches, (*link).catchUp, nil)
	}
	return missing, err
}

// snapshotAll opens a snapshot on each branch. A branch that may have had one already must have
// seen every multi-shard commit that its shard has.
func (s *Session) snapshotAll(g *gate, missing []error) error {
	r, lazy := shard.Text("SELECT 1"), s.m.traits.LazySnapshot
	if lazy {
		r = shard.Text(s.m.dialect.Count())
	}
	var older []int
	for i, l := range s.branches {
		if missing[i] == nil {
			if lazy && l.begun {
				older = append(older, i)
			}
			missing[i] = l.send(r)
		}
	}
	seen := make([]string, len(missing))
	for i, l := range s.branches {
		if missing[i] == nil {
			if missing[i] = l.caughtUp(); missing[i] == nil {
				seen[i], missing[i] = s.m.readValue(l)
			}
		}
	}
	if t := &s.tx; t.read && missing[t.readShard] != nil {
		return missing[t.readShard]
	}
	if len(older) == 0 {
		return nil
	}
	counts, err := g.counts()
	if err == nil && slices.ContainsFunc(older, func(i int) bool { return missing[i] == nil && seen[i] != counts[i] }) {
		return errOvertaken()
	}
	return err
}
