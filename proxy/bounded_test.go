package proxy

import (
	"fmt"
	"testing"
)

func TestCacheIsBoundedAndKeepsWhatRepeats(t *testing.T) {
	var b bounded[int]
	key := func(i int) []byte { return fmt.Appendf(nil, "%0100d", i) }
	b.put(key(0), 1)
	for i := 1; i < 50_000; i++ {
		b.put(key(i), 1)
	}
	if b.get(key(0)) != 1 || b.size > 2*openBytes {
		t.Errorf("keys that came once take %d bytes, or pushed another out", b.size)
	}
	for i := range 50_000 {
		b.put(key(i), 2)
		if b.put(key(i), 2); b.get(key(i)) != 2 {
			t.Fatalf("key %d came twice and was not kept", i)
		}
	}
	if n := len(b.entries); n*100 > maxCachedBytes+100 {
		t.Errorf("it holds %d keys of 100 bytes", n)
	}
}
