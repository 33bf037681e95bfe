package keys

import (
	"testing"

	"github.com/shardway/shardway/internal/value"
)

// Rows are placed by these keys, so they must never change.
func TestGoldenKeys(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"date", "1999-12-31", "\x04\xff\xff\xff\xff\xff\xff\xff\xff"},
		{"timestamptz", "2000-01-01 01:00:01+01", "\x04\x00\x00\x00\x00\x00\x0f\x42\x40"},
		{"bpchar", "é ", "\x06\x00\x00\x00\x02é"},
		{"citext", "Ab", "\x06\x00\x00\x00\x02ab"},
		{"bool", "t", "\x06\x00\x00\x00\x01\x01"},
	} {
		d := value.Datum{Kind: value.String, Data: []byte(c.text)}
		if got, _ := (Keys{}).Stored(nil, NewType(c.name, c.name, -1, true, nil), d, value.Mode{UTF8: true}); string(got) != c.want {
			t.Errorf("%s %s: got %x, want %x", c.name, c.text, got, c.want)
		}
	}
}

func TestTheClockHasNoKey(t *testing.T) {
	for _, text := range []string{"now", "Today 12:00", " YESTERDAY"} {
		d := value.Datum{Kind: value.String, Data: []byte(text)}
		if _, verdict := (Keys{}).Stored(nil, NewType("date", "date", -1, true, nil), d, value.Mode{}); verdict != value.Many {
			t.Errorf("%q: the verdict is %d", text, verdict)
		}
	}
}
