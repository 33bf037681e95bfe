package value

import (
	"bytes"
	"math"
	"testing"

	"github.com/cockroachdb/apd/v3"
	"pgregory.net/rapid"
)

func TestRoundingAgreesWithApd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`-?[0459]{1,25}(\.[0459]{1,30})?(e-?[0-9])?`).Draw(t, "number")
		scale := rapid.IntRange(0, 12).Draw(t, "scale")
		number, _, err := apd.NewFromString(text)
		if err == nil {
			_, err = apd.BaseContext.WithPrecision(99).Quantize(number, number, int32(-scale))
		}
		x, ok := ParseExact(new(Room), []byte(text))
		if err != nil || !ok {
			t.Fatal(err, ok)
		}
		want, _ := AppendNumber(nil, []byte(number.Text('f')))
		if got := AppendExact(nil, x.Round(scale)); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want the key of %s", got, number)
		}
	})
}

func TestIntegersHaveOneKey(t *testing.T) {
	for text, want := range map[string]Key{
		"-0.00": AppendInt(nil, 0), "0070e-1": AppendUint(nil, 7), "-9223372036854775808": AppendInt(nil, math.MinInt64),
		"18446744073709551615.0": AppendUint(nil, math.MaxUint64),
	} {
		if got, _ := AppendNumber(nil, []byte(text)); !bytes.Equal(got, want) {
			t.Errorf("%s: got %x, want %x", text, got, want)
		}
	}
}

func TestMalformedNumbers(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1e", "e1", "1x2", "1 ", "--1", "1.2.3", "1e99999999999999999999", "0x1"} {
		if _, ok := ParseExact(new(Room), []byte(text)); ok {
			t.Errorf("%q was read", text)
		}
	}
}

func TestHasNullWalksEveryKind(t *testing.T) {
	key, _ := AppendNumber(AppendBytes(nil, "\x00\x00"), []byte("0.5"))
	key = AppendMoment(AppendFloat(AppendUint(AppendInt(key, 0), math.MaxUint64), 0), 0)
	if key.HasNull() || !AppendInt(AppendNull(key), 1).HasNull() {
		t.Errorf("HasNull is wrong about %x", key)
	}
}

func TestAlike(t *testing.T) {
	padded := &Collation{Name: "padded", Spaces: [][]byte{{' '}}}
	for _, c := range []struct {
		a, b Type
		want bool
	}{
		{Type{Family: Number, Bits: 32}, Type{Family: Number, Length: 9, Scale: 2}, true},
		{Type{Family: Number}, Type{Family: Float}, false},
		{Type{Family: Text, Length: 10}, Type{Family: Text, Length: -1}, true},
		{Type{Family: Text, Fixed: true}, Type{Family: Text}, false},
		{Type{Family: Text, Fixed: true, Collation: padded}, Type{Family: Text, Collation: padded}, true},
		{Type{Family: Text, Collation: padded}, Type{Family: Text}, false},
		{Type{Family: Enum, Labels: []string{"a"}}, Type{Family: Enum, Labels: []string{"b", "a"}}, true},
		{Type{Family: Enum, Labels: []string{"a"}}, Type{Family: Enum, Labels: []string{"b"}}, false},
		{Type{Family: Printed, Name: "inet"}, Type{Family: Printed, Name: "macaddr"}, false},
		{Type{}, Type{}, false},
	} {
		if Alike(&c.a, &c.b) != c.want || Alike(&c.b, &c.a) != c.want {
			t.Errorf("Alike(%+v, %+v) is not %t", c.a, c.b, c.want)
		}
	}
}
