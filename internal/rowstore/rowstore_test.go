package rowstore

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestRowsComeBackInAnyOrder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	random := rand.New(rand.NewPCG(1, 2))
	var s Store
	defer s.Close()
	var rows [][]byte
	for i := range 4000 {
		size := random.IntN(3000)
		if i%1500 == 700 {
			size = maxMemory + 1
		}
		rows = append(rows, bytes.Repeat([]byte{byte(i)}, size))
		if err := s.Add(rows[i]); err != nil {
			t.Fatal(err)
		}
		for _, n := range []int{i, random.IntN(i + 1)} {
			if got, err := s.Row(int64(n)); err != nil || !bytes.Equal(got, rows[n]) {
				t.Fatalf("row %d of %d: %d bytes for %d, %v", n, i+1, len(got), len(rows[n]), err)
			}
		}
		if s.memory > maxMemory+pageSize+size+4 {
			t.Fatalf("%d bytes are in memory", s.memory)
		}
	}
	if names, _ := os.ReadDir(dir); len(names) > 0 || s.file == nil {
		t.Errorf("the file is %v, and its folder has %v", s.file, names)
	}
}

func TestForgottenRowsNeedNoFile(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var s Store
	row := make([]byte, 1000)
	for i := range int64(10000) {
		if s.Forget(i); s.Add(row) != nil {
			t.Fatalf("row %d went to a file", i)
		}
	}
	if _, err := s.Row(0); !errors.Is(err, ErrForgotten) {
		t.Errorf("the first row: %v", err)
	}
	var err error
	for i := 0; i < 10000 && err == nil; i++ {
		err = s.Add(row)
	}
	if err == nil || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("without a folder for the file: %v", err)
	}
}
