package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestLoadsAreMeasured(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	o, err := parseOptions([]string{"--load", "--load-rows=2500", "--rounds=1", "--out", dir}, io.Discard)
	check(t, err)
	check(t, run(t.Context(), o, io.Discard, t.Output()))
	report, err := os.ReadFile(filepath.Join(dir, "load.md"))
	check(t, err)
	for _, w := range loadWorks {
		if rows := regexp.MustCompile(w.name+` *\| *2,500 *\|`).FindAll(report, -1); len(rows) != len(dialects) {
			t.Errorf("want a row of %q for each dialect in\n%s", w.name, report)
		}
	}
}

func TestARowToLoad(t *testing.T) {
	got := string(loadWork{ids: true}.appendRow(nil, 105, "new", "'"))
	if want := "105,831495,105.05,'2026-10-22','new note of row number 105 in the file'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
