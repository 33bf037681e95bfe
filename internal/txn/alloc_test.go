//go:build !race

// The race detector allocates where a normal build does not.

package txn_test

import (
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/txn"
)

func TestRunAllocatesNothing(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		r := newRig(t, dialect)
		s, request := r.proxy().session(), shard.Text("SELECT n FROM t")
		run := func() {
			_, err := s.Run(1, txn.Write, request, nil)
			r.must(err)
		}
		r.equal(testing.AllocsPerRun(50, run), 0.0)
		r.equal(testing.AllocsPerRun(50, func() {
			s.Begin(query.Transaction{Isolation: query.ReadCommitted})
			run()
			r.must(s.Commit())
		}), 0.0)
	}
}
