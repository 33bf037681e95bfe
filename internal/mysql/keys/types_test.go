package keys

import (
	"slices"
	"testing"

	"github.com/shardway/shardway/internal/value"
)

func TestLabels(t *testing.T) {
	got := NewType(`enum('','it''s','a'',''b\\',')','''')`, "enum", "utf8mb4", &value.Collation{}).Labels
	if want := []string{"", "it's", `a','b\`, ")", "'"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Rows are placed by these keys, so they must never change.
func TestGoldenKeys(t *testing.T) {
	for _, c := range []struct{ columnType, name, text, want string }{
		{"date", "date", "2024-03-01", "\x04\x01\x02\x7b\x03\x5e\xfb\x60\x00"},
		{"time", "time", "-00:00:01", "\x04\xff\xff\xff\xff\xff\xf0\xbd\xc0"},
		{"timestamp(1)", "timestamp", "1.5", "\x04\x00\x00\x00\x00\x00\x16\xe3\x60"},
		{"char(3)", "char", "004100200020", "\x06\x00\x00\x00\x02\x00A"},
		{"char(3)", "char", "00410020,0008", "\x06\x00\x00\x00\x06\x00A\x00\x00\x00\x08"},
		{"enum('a','b')", "enum", "2", "\x06\x00\x00\x00\x01b"},
	} {
		typ := NewType(c.columnType, c.name, "utf8mb4", &value.Collation{Spaces: [][]byte{{0, ' '}}})
		if got, _ := (Keys{}).Parse(nil, typ, []byte(c.text)); string(got) != c.want {
			t.Errorf("%s %s: got %x, want %x", c.columnType, c.text, got, c.want)
		}
	}
}
