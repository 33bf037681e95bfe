package admin

import (
	"context"
	"sync"
	"time"
)

const (
	// patience is how long a request waits for a reading before it takes the one before.
	patience  = 2 * time.Second
	readLimit = time.Minute
)

// cached keeps a costly reading for a while, so that no number of requests burdens the shards.
type cached[T any] struct {
	ctx  context.Context
	read func(context.Context) (T, error)
	keep time.Duration

	mu      sync.Mutex
	value   T
	err     error
	at      time.Time
	reading chan struct{} // closed when the reading under way ends
}

func (c *cached[T]) get() (T, error) {
	if reading := c.renew(); reading != nil {
		select {
		case <-reading:
		case <-time.After(patience):
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.err
}

// renew starts a reading if one is due, and returns that which is under way, if any.
func (c *cached[T]) renew() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reading != nil || c.err == nil && time.Since(c.at) < c.keep || time.Since(c.at) < patience {
		return c.reading
	}
	c.reading = make(chan struct{})
	go func() {
		ctx, cancel := context.WithTimeout(c.ctx, readLimit)
		defer cancel()
		value, err := c.read(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		close(c.reading)
		c.value, c.err, c.at, c.reading = value, err, time.Now(), nil
	}()
	return c.reading
}
