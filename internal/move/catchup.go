package move

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"
)

const (
	// quickRound is one that leaves no lag to speak of.
	quickRound = 150 * time.Millisecond
	// roundLimit is the least that a round gets, whatever the patience.
	roundLimit = startLimit + 5*time.Second
)

// converge repeats a round that applies the backlog, until one is quick or no quicker than the last.
func converge(round Work) Work {
	return func(ctx context.Context) error {
		for last := time.Duration(math.MaxInt64); ; {
			began := time.Now()
			err := round(ctx)
			took := time.Since(began)
			if err != nil || took < quickRound || took >= last {
				return err
			}
			last = took
		}
	}
}

// catchUp is converge for a lag that should be small already, so that it gives up on a long round.
func (s *Switch) catchUp(round Work) Work {
	limit := max(s.patience(), roundLimit)
	return converge(func(ctx context.Context) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf(
			`the copy has not caught up within %v. Wait until "shardway status" shows a small lag, or give a longer --patience`, limit))
		defer cancel()
		if err := round(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		return nil
	})
}
