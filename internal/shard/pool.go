package shard

import "context"

// Pool holds the idle connections to one shard, by login. It is safe for concurrent use.
type Pool struct {
	Name string
	Connector
}

// NewPool returns an empty pool.
func NewPool(name string, connector Connector) *Pool { return &Pool{Name: name, Connector: connector} }

// Get returns a connection that uses the given settings, or with nil a new connection's. A shard
// that cannot be reached gives sqlerr.ShardDown, with its name.
func (p *Pool) Get(ctx context.Context, login Login, settings *Settings) (Conn, error) { panic("todo") }

// Put takes a connection back. One that is broken, busy or in a transaction is closed.
func (p *Pool) Put(login Login, c Conn) { panic("todo") }

// Lost returns err as a client is to see it: sqlerr.ShardDown with the shard's name, unless the
// server sent it.
func (p *Pool) Lost(err error) error { panic("todo") }

// Forget makes every connection drop its prepared statements before its next use.
func (p *Pool) Forget() { panic("todo") }

// Close closes the idle connections, and those that come back later.
func (p *Pool) Close() { panic("todo") }
