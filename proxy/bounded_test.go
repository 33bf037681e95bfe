package proxy

import (
	"fmt"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

func TestCacheIsBoundedAndKeepsWhatRepeats(t *testing.T) {
	var b bounded[int]
	key := func(i int) []byte { return fmt.Appendf(nil, "%0100d", i) }
	b.put(0, key(0), 1)
	for i := 1; i < 50_000; i++ {
		b.put(0, key(i), 1)
	}
	if b.get(0, key(0)) != 1 || b.size > 2*openBytes {
		t.Errorf("keys that came once take %d bytes, or pushed another out", b.size)
	}
	for i := range 50_000 {
		b.put(0, key(i), 2)
		if b.put(0, key(i), 2); b.get(0, key(i)) != 2 {
			t.Fatalf("key %d came twice and was not kept", i)
		}
	}
	if n := len(b.entries); n*100 > maxCachedBytes+100 {
		t.Errorf("it holds %d keys of 100 bytes", n)
	}
}

func TestSearchPathsShareRoomButNotPlans(t *testing.T) {
	var all caches
	catalog := new(schema.Catalog)
	of := func(tenant int) *cache {
		return all.of(catalog, query.Syntax{}, []string{fmt.Sprint("tenant", tenant)})
	}
	key := func(i int) []byte { return fmt.Appendf(nil, "%0100d", i) }
	first, second, p := of(0), of(1), new(plan)
	first.plans.put(first.scope, key(0), p)
	if first.plans.get(first.scope, key(0)) != p || second.plans.get(second.scope, key(0)) != nil {
		t.Error("a plan was lost, or found under another search path")
	}
	const tenants, shapes = 200, 200
	for i := range tenants * shapes {
		c := of(i / shapes)
		c.plans.put(c.scope, key(i%shapes), p)
		c.plans.put(c.scope, key(i%shapes), p)
	}
	kept := 0
	for i := range tenants * shapes {
		if c := of(i / shapes); c.plans.get(c.scope, key(i%shapes)) != nil {
			kept++
		}
	}
	if kept*100 > maxCachedBytes+100 || kept*100 < maxCachedBytes/2 {
		t.Errorf("%d search paths hold %d keys of 100 bytes", tenants, kept)
	}
}
