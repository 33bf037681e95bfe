package acceptance

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
)

func TestCheckDoesNotMistakeWritesForFaults(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		r := Start(t, dialect, "tables:\n  kind: {strategy: reference}\n  account: {strategy: hash, key: region}\n")
		c := Connect(t, r.Proxy.Database)
		c.Must("CREATE TABLE kind (id int PRIMARY KEY, n int)")
		c.Must("CREATE TABLE account (id int PRIMARY KEY, region int)")
		c.Must("INSERT INTO kind VALUES (1, 0)")
		c.Must("INSERT INTO account VALUES " + each(4, func(i int) string { return fmt.Sprintf("(%d, %[1]d)", i) }))
		var writes atomic.Int64
		var checker sync.WaitGroup
		checker.Go(func() {
			for writes.Load() < 60 && !t.Failed() {
				r.Check()
			}
		})
		defer checker.Wait()
		for ; writes.Load() < 60; writes.Add(1) {
			c.Must([]string{"UPDATE kind SET n = n + 1", "UPDATE account SET region = region + 1"}[writes.Load()%2])
		}
	})
}
