package delimited

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
)

// TestRowsSurviveWritingAndBlocks reads random rows, of which some straddle the ends of blocks.
func TestRowsSurviveWritingAndBlocks(t *testing.T) {
	const seed = 1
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

func TestRowsLastUntilTheyAreReleased(t *testing.T) {
	const count, held = 12_000, 2500 // rows, of which about 2000 fill a block
	text := func(line int64) string { return strings.Repeat(fmt.Sprintf("%10d", line), 100) }
	input := []string{"x"}
	for line := range int64(count) {
		input = append(input, text(line+2))
	}
	r := NewReader(strings.NewReader(strings.Join(input, "\n")))
	if _, err := r.FindHeader(func(name string) bool { return name == "x" }); err != nil {
		t.Fatal(err)
	}
	var rows []Row
	for range count {
		row, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		if rows = append(rows, *row); len(rows) > held {
			if string(rows[0].Raw) != text(rows[0].Line) {
				t.Fatalf("line %d was overwritten", rows[0].Line)
			}
			rows = rows[1:]
			r.Release(rows[0].Line)
		}
	}
}
