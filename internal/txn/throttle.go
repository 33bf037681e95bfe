package txn

import (
	"sync/atomic"
	"time"
)

// throttleLife is how long a throttle outlasts the last transaction that it held back.
const throttleLife = 10 * time.Second

// throttle limits how many transactions hold connections at once.
//
// At full servers, transactions can each hold a connection to one shard and wait for one to another.
// The first time, some give up. From then on only as many start as the full server has room for, so
// each can have a connection to every shard.
type throttle struct {
	tickets chan struct{}
	needed  atomic.Int64 // when it last held one back, in Unix nanoseconds
}

// tighten is called when a session that holds connections has found no room on a server, which has
// admitted the given number of this proxy's. held is the throttle that let it in, if one did.
func (m *Manager) tighten(held *throttle, room int) {
	if held != nil {
		room = min(room, cap(held.tickets)-1)
	}
	if room > 0 {
		next := &throttle{tickets: make(chan struct{}, room)}
		next.needed.Store(time.Now().UnixNano())
		m.throttle.CompareAndSwap(held, next)
	}
}

// takeTicket waits for the transaction's turn while there is a throttle. After a while it goes on
// without, since those ahead may be idle and its own shards have room.
func (s *Session) takeTicket() {
	t := s.m.throttle.Load()
	if t == nil || !s.tx.open || s.tx.ticket != nil {
		return
	}
	if len(t.tickets) == cap(t.tickets) {
		t.needed.Store(time.Now().UnixNano())
	} else if time.Since(time.Unix(0, t.needed.Load())) > throttleLife {
		s.m.throttle.CompareAndSwap(t, nil)
		return
	}
	select {
	case t.tickets <- struct{}{}:
		s.tx.ticket = t
	case <-s.context().Done():
	case <-time.After(orderPatience):
	}
}

func (s *Session) returnTicket() {
	if t := s.tx.ticket; t != nil {
		<-t.tickets
	}
}
