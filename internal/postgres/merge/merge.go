// Package merge is what PostgreSQL does its own way when a query spans shards.
package merge

// Dialect implements exec.Dialect.
type Dialect struct{}
