package txn

import (
	"slices"
	"sync"
	"time"
)

const (
	// maxCommits is how many commits may be under way on a shard before later ones wait for company.
	maxCommits = 2
	// A commit waits for at most maxPause, and only if its transaction has lasted for pauseAfter.
	maxPause   = time.Millisecond
	pauseAfter = 4 * maxPause
)

// pace sends a busy shard its commits in groups, so that the server flushes its log once for several.
type pace struct {
	mu      sync.Mutex
	flying  int
	waiting []*pause
}

// pause is a session's means to wait in a pace.
type pause struct {
	over  chan struct{}
	timer *time.Timer
}

// enter returns when a commit may be sent. leave must follow.
func (p *pace) enter(w *pause, began time.Time) {
	p.mu.Lock()
	if p.flying < maxCommits || time.Since(began) < pauseAfter {
		p.flying++
		p.mu.Unlock()
		return
	}
	if w.over == nil {
		w.over, w.timer = make(chan struct{}, 1), time.NewTimer(maxPause)
	}
	p.waiting = append(p.waiting, w)
	p.mu.Unlock()

	w.timer.Reset(maxPause)
	defer w.timer.Stop()
	select {
	case <-w.over:
	case <-w.timer.C:
		p.mu.Lock()
		if slices.Contains(p.waiting, w) {
			p.release()
		}
		p.mu.Unlock()
		<-w.over
	}
}

func (p *pace) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.flying--; p.flying < maxCommits {
		p.release()
	}
}

func (p *pace) release() {
	for _, w := range p.waiting {
		w.over <- struct{}{}
	}
	p.flying += len(p.waiting)
	clear(p.waiting)
	p.waiting = p.waiting[:0]
}
