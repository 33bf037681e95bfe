package socket

import (
	"runtime"
	"sync"
	"syscall"
)

const (
	// maxShared is the longest write that may go out with others.
	maxShared = 8 << 10
	// probeEvery is how many writes go alone before one looks for company again.
	probeEvery = 16
)

// outbox sends the short writes that goroutines make at about the same time in one system call.
//
// The kernel switches to a woken reader when the writer's call returns. One call for many sockets
// pays for that once. There is no timer: the first writer only lets the goroutines run that are ready.
type outbox struct {
	mu      sync.Mutex
	waiting []*transfer
	lonely  int // writes since one had company
	spare   []*ring
}

var shared outbox

// write makes one attempt at t, and reports whether it need not wait for room.
func (o *outbox) write(t *transfer, fd uintptr) (done bool) {
	t.fd, t.tried = fd, false
	switch o.join(t) {
	case 0:
	case 1:
		runtime.Gosched()
		o.send(t)
	default:
		<-t.sent
	}
	if !t.tried {
		return t.attempt(fd)
	}
	return t.errno != syscall.EAGAIN
}

// join returns t's place among the waiting writes, from 1, or 0 if it is to go alone.
func (o *outbox) join(t *transfer) int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if n := len(o.waiting); n == 0 && o.lonely%probeEvery != 0 || n == maxWrites || len(t.data) > maxShared {
		o.lonely++
		return 0
	}
	o.waiting = append(o.waiting, t)
	return len(o.waiting)
}

// send tries the waiting writes, of which own is the first, and wakes the others' goroutines.
func (o *outbox) send(own *transfer) {
	r := o.take()
	if r == nil {
		return
	}
	r.submit()
	for _, t := range r.writes {
		if t != own {
			t.sent <- struct{}{}
		}
	}
	clear(r.writes)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.spare = append(o.spare, r)
}

// take returns a ring with the waiting writes, or nil if there was only one.
func (o *outbox) take() (r *ring) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch n := len(o.spare); {
	case len(o.waiting) == 1:
		o.lonely++
	case n == 0:
		r = newRing()
	default:
		r, o.spare = o.spare[n-1], o.spare[:n-1]
	}
	if r != nil {
		r.writes, o.lonely = append(r.writes[:0], o.waiting...), 0
	}
	clear(o.waiting)
	o.waiting = o.waiting[:0]
	return r
}
