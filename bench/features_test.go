package main

import (
	"testing"

	"github.com/shardway/shardway/internal/localdb"
)

func TestFeaturesAreTimedOnlyIfTheirResultsAgree(t *testing.T) {
	forEach(t, []*work{{name: "features"}}, func(t *testing.T, d *dialect, _ *work) {
		const books = 200
		var endpoints [2]localdb.Endpoint
		for i := range endpoints {
			endpoints[i] = emptyDatabase(t, d)
			check(t, fillLibrary(t.Context(), d, &target{Endpoint: endpoints[i], stores: endpoints[i : i+1]}, books))
		}
		b := &bench{options: options{rounds: 1}}
		for _, f := range features(d) {
			if _, err := b.timeFeature(t.Context(), f, endpoints, prepared, books); err != nil {
				t.Errorf("%s: %v", f.name, err)
			}
		}
		check(t, execute(t.Context(), endpoints[1], "UPDATE genre SET name = 'other' WHERE id = 1"))
		for _, statement := range []string{"SELECT name FROM genre", "UPDATE genre SET name = 'new' WHERE name = 'other'"} {
			_, err := b.timeFeature(t.Context(), feature{statements: []string{statement}}, endpoints, prepared, books)
			wantError(t, err, "not those of one server")
		}
	})
}
