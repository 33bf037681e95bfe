package main

import (
	"testing"

	"github.com/shardway/shardway/internal/localdb"
)

func TestQueriesAreTimedOnlyIfTheirRowsAgree(t *testing.T) {
	forEach(t, []*work{{name: "queries"}}, func(t *testing.T, d *dialect, _ *work) {
		var targets []*target
		for _, sales := range []int{400, 410} {
			e := emptyDatabase(t, d)
			targets = append(targets, &target{name: "plain", Endpoint: e, stores: []localdb.Endpoint{e}})
			check(t, fillQueryTables(t.Context(), d, targets[len(targets)-1], sales))
		}
		b := &bench{options: options{rounds: 1}}
		for _, kind := range queryKinds {
			_, err := b.timeQuery(t.Context(), targets, kind.sql)
			wantError(t, err, "other rows")
		}
		took, err := b.timeQuery(t.Context(), targets[:1], queryKinds[0].sql)
		if check(t, err); len(took) != 1 {
			t.Errorf("got %v, want one time", took)
		}
	})
}
