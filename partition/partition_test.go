package partition

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/shardway/shardway/internal/value"
)

// Rows and directory entries are stored by these values, so they must never change.
func TestGolden(t *testing.T) {
	r := Range{Start: 100, Count: 1000}
	fraction, _ := value.AppendNumber(nil, []byte("-12.50"))
	for _, c := range []struct {
		key  value.Key
		want string // the key, its hash partition, its home and its digest
	}{
		{value.AppendNull(nil), "00 644 644 6e340b9cffb37a989ca544e6bb780a2c"},
		{value.AppendInt(nil, 7), "018000000000000007 147 107 018000000000000007"},
		{value.AppendInt(nil, -1), "017fffffffffffffff 158 1099 017fffffffffffffff"},
		{value.AppendUint(nil, math.MaxUint64), "02ffffffffffffffff 651 715 02ffffffffffffffff"},
		{fraction, "05000000082dffffffff313235 295 295 89e3fb1a0a11a24937c15fc8f92f0a4a"},
		{value.AppendFloat(nil, 1.5), "033ff8000000000000 689 689 3b2a6c89a621e5036345b3a7bd3b436d"},
		{value.AppendMoment(nil, 7), "040000000000000007 1021 1021 ff7ea9afa16aff0fe857c4d8b24c7325"},
		{value.AppendBytes(nil, "oak"), "06000000036f616b 1027 1027 88c24dd2072935ed49ae196ac88f5ad6"},
		{value.AppendInt(value.AppendInt(nil, 1), 2), "018000000000000001018000000000000002 484 484 24697456c281b8a01ab9954f311391ec"},
	} {
		if got := fmt.Sprintf("%x %d %d %x", c.key, r.Hash(c.key), r.Home(c.key), AppendDigest(nil, c.key)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestTurn(t *testing.T) {
	r := Range{Start: 10, Count: 3}
	for n, want := range map[int64]ID{0: 10, 4: 11, -1: 12, -3: 10, math.MinInt64: 11, math.MaxInt64: 11} {
		if got := r.Turn(n); got != want {
			t.Errorf("Turn(%d) is %d, want %d", n, got, want)
		}
	}
}

func TestDigestsOfIntegersSort(t *testing.T) {
	var last []byte
	for _, key := range []value.Key{
		value.AppendInt(nil, math.MinInt64), value.AppendInt(nil, -1), value.AppendInt(nil, 0), value.AppendInt(nil, 256),
		value.AppendInt(nil, math.MaxInt64), value.AppendUint(nil, 1<<63), value.AppendUint(nil, math.MaxUint64),
	} {
		digest := AppendDigest(nil, key)
		if bytes.Compare(last, digest) >= 0 {
			t.Errorf("%x does not follow %x", digest, last)
		}
		last = digest
	}
}
