package delimited

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestRowsSurviveWritingAndBlocks reads random rows, of which some straddle the ends of blocks.
func TestRowsSurviveWritingAndBlocks(t *testing.T) {
	seed := rand.Uint64()
	random := rand.New(rand.NewPCG(seed, 0))
	pieces, ends := []string{"a", "é", " ", ",", `"`, "\n", "\r\n", "\r", `\`}, []string{"\n", "\r\n", "\r"}
	var want [][2]string
	var lines []int64
	var text strings.Builder
	text.WriteString("x,y\n")
	for line := int64(2); text.Len() < 3*blockSize; line++ {
		var row [2]string
		lines = append(lines, line)
		for i := range row {
			for range random.IntN(12) {
				row[i] += pieces[random.IntN(len(pieces))]
			}
			field := row[i]
			if strings.ContainsAny(field, ",\"\r\n") {
				field = `"` + strings.ReplaceAll(field, `"`, `""`) + `"`
			}
			line += countLines([]byte(field))
			text.WriteString(field + []string{",", ends[random.IntN(len(ends))]}[i])
		}
		want = append(want, row)
	}
	r := NewReader(strings.NewReader(text.String()))
	if _, err := r.FindHeader(func(name string) bool { return name == "x" || name == "y" }); err != nil {
		t.Fatal(err)
	}
	for i, fields := range want {
		row, err := r.Next()
		if err != nil || len(row.Fields) != 2 || [2]string{string(row.Fields[0].Text), string(row.Fields[1].Text)} != fields || row.Line != lines[i] {
			t.Fatalf("seed %d: got %+v, %v; want %q on line %d", seed, row, err, fields, lines[i])
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("seed %d: after the last row comes %v", seed, err)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestARowHasALimit(t *testing.T) {
	r := NewReader(io.MultiReader(strings.NewReader("x\n\""), endless{}))
	if _, err := r.FindHeader(func(name string) bool { return name == "x" }); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Next(); err == nil || !strings.Contains(err.Error(), "line 2: the row is longer than") {
		t.Errorf("got %v", err)
	}
}
