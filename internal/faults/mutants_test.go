package faults

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/testdb"
)

var mutantsFlag = flag.Bool("mutants", false, "let TestMutants build and run the mutants")

// mutant is the program with one line replaced.
type mutant struct {
	name, file, line, instead string
	fault                     fault
	symptom                   string
}

var mutants = []mutant{
	{"gate", "../txn/commit.go", "s.m.dialect.Hold(&l.script, &l.Branch)", "", fault{harm: stall}, "wrong "},
	{"recovery", "../txn/recover.go", "m.dialect.Resolve(c, b.name, verdict == Committed)", "nil", fault{killProxy, stepDecide, true}, "left prepared"},
}

func (m mutant) patch() ([]byte, error) {
	source, err := os.ReadFile(m.file)
	if err == nil && strings.Count(string(source), m.line) != 1 {
		err = fmt.Errorf("%s no longer has %q once: update the mutant", m.file, m.line)
	}
	return []byte(strings.Replace(string(source), m.line, m.instead, 1)), err
}

func (m mutant) build() (string, error) {
	source, errPatch := m.patch()
	original, errPath := filepath.Abs(m.file)
	patched, overlay := filepath.Join(scratch, m.name+".go"), filepath.Join(scratch, m.name+".json")
	mapping, errJSON := json.Marshal(map[string]any{"Replace": map[string]string{original: patched}})
	if err := errors.Join(errPatch, errPath, errJSON, os.WriteFile(patched, source, 0o600), os.WriteFile(overlay, mapping, 0o600)); err != nil {
		return "", err
	}
	path := filepath.Join(scratch, "without-"+m.name)
	if out, err := exec.Command("go", "build", "-o", path, "-overlay", overlay, "../../cmd/shardway").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", path, err, out)
	}
	return path, nil
}

// TestMutants always checks that the mutants can still be made. With -mutants it runs them.
func TestMutants(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			if _, err := m.patch(); err != nil {
				t.Fatal(err)
			}
			if *mutantsFlag {
				m.hunt(t)
			}
		})
	}
}

func (m mutant) hunt(t *testing.T) {
	binary, err := m.build()
	if err != nil {
		t.Fatal(err)
	}
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		c := newChaos(newRig(t, ownServers(t, dialect), bankTables, binary))
		c.run(slices.Values(slices.Repeat([]fault{m.fault}, 20)))
		at := slices.IndexFunc(c.problems, func(problem string) bool { return strings.Contains(problem, m.symptom) })
		if at < 0 {
			t.Fatalf("the build without %s was not caught; the problems are %q", m.name, c.problems)
		}
		t.Logf("caught after %d transfers: %s", c.counted("transfer", acknowledged), c.problems[at])
	})
}
