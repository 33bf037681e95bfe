package refresh_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/acceptance"
	"github.com/shardway/shardway/internal/refresh"
	"github.com/shardway/shardway/internal/replicate"
)

func TestCompareNamesRows(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		expectLines(t, "before the copy", r.differences("note"), []string{`note: the shards lack table "note"`})
		r.refresh()
		expectLines(t, "after the copy", r.differences(), nil)

		r.somewhere("DELETE FROM line WHERE id = 7")
		r.onShard(2, "INSERT INTO orders VALUES (900, 1, 0)")
		r.onShard(1, "UPDATE tag SET name = 'T3' WHERE id = 3")
		r.onShard(2, "DELETE FROM tag WHERE id = 4")
		r.onShard(0, "UPDATE note SET id = 'a\nb' WHERE id = 'n1'")
		want := []string{
			"customer: changed on shard " + r.somewhere("UPDATE customer SET email = '', score = NULL WHERE id = 5") + ": id = 5 (in email, score)",
			"hit: extra on shard " + r.somewhere("INSERT INTO hit SELECT * FROM hit WHERE page IS NULL LIMIT 1") + `: page = NULL, who = "a", score = 0`,
			"line: missing from the shards: id = 7",
			`note: extra on shard s0: id = "a\nb"`,
			`note: missing from the shards: id = "n1"`,
			"orders: extra on shard s2: id = 900",
			"tag: changed on shard s1: id = 3 (in name)",
			"tag: missing from shard s2: id = 4",
		}
		expectLines(t, "after damage", r.differences(), want)
		expectLines(t, "one table", r.differences("line"), want[2:3])

		r.source.Must("INSERT INTO account SELECT n + 100, 1, 0 FROM " + series(kind, 500))
		var verdicts []*refresh.Verdict
		if err := r.Compare(t.Context(), []string{"line", "account"}, func(v *refresh.Verdict) { verdicts = append(verdicts, v) }); err != nil {
			t.Fatal(err)
		}
		if v := verdicts[1]; v.Rows != 540 || v.Missing != 500 || len(v.Named) != refresh.MaxNamed || !v.Behind || verdicts[0].Behind {
			t.Errorf("with changes that nothing applies: %+v, %+v", v, verdicts[0])
		}
	})
}

func TestCompareUnderWrites(t *testing.T) {
	acceptance.EachDialect(t, func(t *testing.T, kind string) {
		r := startShop(t, kind)
		r.refresh()
		r.onShard(0, "INSERT INTO note VALUES ('stray', 0)")
		damage := []string{`note: extra on shard s0: id = "stray"`}
		r.source.Must("DELETE FROM line WHERE id < 10")
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() {
			if err := r.Replication.Run(ctx, replicate.Options{Capture: true, Integrate: true}); ctx.Err() == nil {
				t.Errorf("replicate: %v", err)
			}
		})
		for r.client.Must("SELECT count(*) FROM line WHERE id < 10").First() != "0" && !t.Failed() {
			time.Sleep(20 * time.Millisecond)
		}
		running.Go(func() {
			for random := rand.New(rand.NewPCG(*seed, 1)); ctx.Err() == nil; {
				r.source.Try("UPDATE customer SET score = 1 - score WHERE id = 1")
				r.source.Try(randomChange(random))
			}
		})
		for range *rounds {
			if found := r.differences(); !slices.Equal(found, damage) {
				t.Errorf("found %q, want %q", found, damage)
			}
		}
	})
}
