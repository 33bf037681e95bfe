package faults

import (
	"bytes"
	"net"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
)

// step is a request that a relay can tell from others.
type step string

const (
	stepVerdict step = "verdict"
	stepPrepare step = "prepare"
	stepDecide  step = "decider's commit"
	stepFinish  step = "branch's commit"
	stepProbe   step = "recovery's probe"
	stepResolve step = "recovery's finish"
	stepSweep   step = "sweep"
	stepBatch   step = "group commit"
	stepDefine  step = "schema change"
)

// boundVerdict matches the parameters of PostgreSQL's prepared verdict: two, of which the first is an id.
var boundVerdict = regexp.MustCompile(`\x00\x02\x00\x00\x00\x1c[0-9a-f]{28}\x00`)

// stepOf names a request, in either dialect, given the one before it on its connection.
func stepOf(request []byte, previous step) step {
	has := func(texts ...string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return bytes.Contains(request, []byte(text)) })
	}
	finishes := has("COMMIT PREPARED", "ROLLBACK PREPARED", "XA COMMIT", "XA ROLLBACK") && !has("XA END")
	switch {
	case has("INSERT INTO _shardway_verdict"), boundVerdict.Match(request):
		return stepVerdict
	case has("PREPARE TRANSACTION", "XA PREPARE"):
		return stepPrepare
	case previous == stepVerdict && has("COMMIT"):
		return stepDecide
	case finishes && previous == stepPrepare:
		return stepFinish
	case finishes:
		return stepResolve
	case has("INSERT INTO shardway.verdict VALUES", "FROM _shardway_verdict WHERE id = "):
		return stepProbe
	case has("DELETE FROM shardway.verdict", "DELETE FROM _shardway_verdict"):
		return stepSweep
	case has("INSERT INTO event"):
		return stepBatch
	case has("ALTER TABLE") && !has("_shardway_trial"):
		return stepDefine
	}
	return ""
}

// moreFollows reports whether a reply ends with a MySQL OK packet that is not its request's last.
func moreFollows(reply []byte) bool {
	const size, statusAt, moreResults = 11, 7, 8
	last := reply[max(0, len(reply)-size):]
	return len(last) == size && bytes.HasPrefix(last, []byte{size - 4, 0, 0}) && last[4] == 0 && last[statusAt]&moreResults != 0
}

// trap holds up the next request of a step, or the reply to it.
type trap struct {
	step   step
	reply  bool
	skip   atomic.Int32 // how many such requests pass first
	sprung chan catch
}

// catch is a message that a trap holds. It goes on if pass gets true, and else its connection is cut.
type catch struct {
	proxy, shard int
	pass         chan<- bool
}

// arm sets the rig's one trap.
func (r *rig) arm(s step, reply bool, skip int) *trap {
	t := &trap{step: s, reply: reply, sprung: make(chan catch, 1)}
	t.skip.Store(int32(skip))
	r.trap.Store(t)
	return t
}

// relay carries one proxy's connections to one shard.
type relay struct {
	listener     net.Listener
	target       string
	proxy, shard int
	trap         *atomic.Pointer[trap]
	flow         sync.RWMutex // locked while it stalls
	sockets      sync.Map
	closed       chan struct{}
}

func newRelay(target string, proxy, shard int, trap *atomic.Pointer[trap]) (*relay, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, target: target, proxy: proxy, shard: shard, trap: trap, closed: make(chan struct{})}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(near)
		}
	}()
	return r, nil
}

func (r *relay) carry(near net.Conn) {
	far, err := net.Dial("tcp", r.target)
	if err != nil {
		_ = near.Close()
		return
	}
	r.sockets.Store(near, nil)
	defer r.sockets.Delete(near)
	var awaited atomic.Pointer[trap] // holds the next reply
	go r.pump(far, near, func(reply []byte) bool { return moreFollows(reply) || r.hold(awaited.Swap(nil)) })
	var previous step
	r.pump(near, far, func(request []byte) bool {
		previous = stepOf(request, previous)
		t := r.trap.Load()
		if t == nil || t.step != previous || t.skip.Add(-1) >= 0 || !r.trap.CompareAndSwap(t, nil) {
			return true
		}
		if t.reply {
			awaited.Store(t)
			return true
		}
		return r.hold(t)
	})
}

// pump copies what admit lets pass, and closes both ends at the first thing that does not.
func (r *relay) pump(from, to net.Conn, admit func([]byte) bool) {
	defer func() { _, _ = from.Close(), to.Close() }()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		r.flow.RLock()
		passes := err == nil
		r.flow.RUnlock()
		if !passes || !admit(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// hold springs a trap, if there is one, and reports whether the message is to go on.
func (r *relay) hold(t *trap) bool {
	if t == nil {
		return true
	}
	pass := make(chan bool, 1)
	t.sprung <- catch{r.proxy, r.shard, pass}
	select {
	case passes := <-pass:
		return passes
	case <-r.closed:
		return false
	}
}

// stall lets nothing through, not even the end of a connection, until the result is called.
func (r *relay) stall() (resume func()) {
	r.flow.Lock()
	return r.flow.Unlock
}

// cut closes the open connections.
func (r *relay) cut() {
	for socket := range r.sockets.Range {
		_ = socket.(net.Conn).Close()
	}
}

func (r *relay) close() {
	close(r.closed)
	_ = r.listener.Close()
	r.cut()
}
