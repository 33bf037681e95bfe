package txn

import (
	"sync"
	"testing"
	"time"
)

// TestCommitsPassOnesThatHang leaves as many commits under way as a shard may have, for good.
func TestCommitsPassOnesThatHang(t *testing.T) {
	var p pace
	old := time.Now().Add(-time.Hour)
	for range maxCommits {
		p.enter(new(pause), old)
	}
	var sessions sync.WaitGroup
	for range 8 {
		sessions.Go(func() {
			var own pause
			for range 20 {
				p.enter(&own, old)
				p.leave()
			}
		})
	}
	sessions.Wait()
	if p.flying != maxCommits || len(p.waiting) > 0 {
		t.Errorf("%d commits are under way and %d wait, after all but %d ended", p.flying, len(p.waiting), maxCommits)
	}
}
