package spool

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"pgregory.net/rapid"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

const first = change.Position(100)

var relations = []*change.Relation{
	{Name: schema.Name{Schema: "s", Name: "a"}, Columns: []string{"id", "v"}, Types: []string{"23", "25"}},
	{Name: schema.Name{Name: "b"}, Columns: []string{"x", "y"}},
}

// entry is a change and its transaction's position.
type entry struct {
	position change.Position
	text     string
}

func describe(c *change.Change) string {
	text := fmt.Sprint(c.Kind, *c.Relation, c.Unchecked, c.Cause)
	for _, v := range slices.Concat(c.Old, c.New) {
		text += fmt.Sprint(" ", v == nil, xxhash.Sum64(v))
	}
	return text
}

func randomChange(t *rapid.T) *change.Change {
	values := rapid.SampledFrom([][]byte{nil, {}, {0}, []byte("text"), bytes.Repeat([]byte("x"), chunkSize*2/3)})
	c := &change.Change{
		Kind:     change.Kind(rapid.IntRange(int(change.Insert), int(change.Halt)).Draw(t, "kind")),
		Relation: rapid.SampledFrom(relations).Draw(t, "relation"), Unchecked: rapid.Bool().Draw(t, "unchecked"),
	}
	if hasOld(c.Kind) {
		c.Old = rapid.SliceOfN(values, 2, 2).Draw(t, "old")
	}
	if hasNew(c.Kind) {
		c.New = rapid.SliceOfN(values, 2, 2).Draw(t, "new")
	}
	if c.Kind >= change.Redefine {
		c.Cause = "why"
	}
	return c
}

func drain(r *Reader) (got []entry, end change.Mark, err error) {
	for {
		mark, more, err := r.Begin()
		if err != nil || !more {
			return got, mark, err
		}
		if err := r.Each(func(c *change.Change) error {
			got = append(got, entry{mark.Position, describe(c)})
			return nil
		}); err != nil {
			return got, mark, err
		}
	}
}

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func create(t rapid.TB, dir string) (*Lock, *Writer) {
	lock, err := Acquire(dir)
	must(t, err)
	must(t, lock.Reset("owner", change.Mark{Position: first}))
	w, err := lock.Open()
	must(t, err)
	return lock, w
}

// A reader sees exactly what was synced, whenever the writer dies and the reader starts.
func TestSurvivesCrashes(test *testing.T) {
	rapid.Check(test, func(t *rapid.T) {
		dir := test.TempDir()
		defer func() { _ = os.RemoveAll(dir) }()
		lock, w := create(t, dir)
		defer func() { w.Close(); lock.Release() }()
		r, err := Read(dir, first)
		must(t, err)
		defer func() { r.Close() }()
		var open, committed, unread []entry
		position, read := first, first
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				c := randomChange(t)
				must(t, w.Add(c, 0))
				open = append(open, entry{text: describe(c)})
			},
			"commit": func(t *rapid.T) {
				position++
				must(t, w.Commit(change.Mark{Position: position, Time: time.Unix(int64(position), 0)}))
				for _, e := range open {
					committed = append(committed, entry{position, e.text})
				}
				open = nil
			},
			"seal": func(t *rapid.T) { must(t, w.Seal()) },
			"sync": func(t *rapid.T) {
				must(t, w.Sync())
				unread, committed = append(unread, committed...), nil
			},
			"crash": func(t *rapid.T) {
				_ = w.out.Flush()
				w.Close()
				w, err = lock.Open()
				must(t, err)
				open, committed, position = nil, nil, w.Durable()
			},
			"read": func(t *rapid.T) {
				got, end, err := drain(r)
				must(t, err)
				if !slices.Equal(got, unread) || end.Position != w.Durable() {
					t.Fatalf("read %v up to %d, want %v up to %d", got, end.Position, unread, w.Durable())
				}
				unread, read = nil, end.Position
			},
			"restart the reader": func(t *rapid.T) {
				r.Close()
				must(t, Trim(dir, read))
				r, err = Read(dir, read)
				must(t, err)
			},
		})
	})
}

// fill writes three segments, and returns their paths.
func fill(t *testing.T, dir string) (paths []string) {
	lock, w := create(t, dir)
	defer lock.Release()
	defer w.Close()
	for p := first + 1; p <= first+6; p++ {
		if p%2 == 1 {
			must(t, w.Seal())
			paths = append(paths, w.file.Name())
		}
		must(t, w.Add(&change.Change{Kind: change.Insert, Relation: relations[0], New: [][]byte{[]byte("1"), nil}}, 0))
		must(t, errors.Join(w.Commit(change.Mark{Position: p}), w.Sync()))
	}
	return paths
}

func TestNoticesDamage(t *testing.T) {
	dir := t.TempDir()
	readAll := func() (int, error) {
		r, err := Read(dir, first)
		if err != nil {
			return 0, err
		}
		defer r.Close()
		got, _, err := drain(r)
		return len(got), err
	}
	for _, path := range fill(t, dir)[1:] {
		good, err := os.ReadFile(path)
		must(t, err)
		for i := range good {
			flipped := slices.Clone(good)
			flipped[i] ^= 0x10
			for _, bad := range [][]byte{flipped, good[:i]} {
				must(t, os.WriteFile(path, bad, 0o600))
				if n, err := readAll(); !errors.Is(err, ErrDamaged) && n != 6 {
					t.Fatalf("damage at byte %d of %s gives %d changes and %v", i, filepath.Base(path), n, err)
				}
			}
		}
		must(t, os.Remove(path))
		if _, err := readAll(); !errors.Is(err, ErrDamaged) {
			t.Errorf("a missing segment gives %v", err)
		}
		must(t, os.WriteFile(path, good, 0o600))
	}
	must(t, Trim(dir, first+3))
	if _, err := readAll(); !errors.Is(err, ErrGap) {
		t.Errorf("reading what was trimmed gives %v", err)
	}
}

func TestOneWriter(t *testing.T) {
	dir := t.TempDir()
	lock, w := create(t, dir)
	w.Close()
	if _, err := Acquire(dir); !errors.Is(err, ErrBusy) {
		t.Errorf("a second lock gives %v", err)
	}
	other := filepath.Join(dir, "notes.txt")
	must(t, errors.Join(os.WriteFile(other, nil, 0o600), lock.Remove()))
	lock.Release()
	if left, _ := filepath.Glob(filepath.Join(dir, "*")); !slices.Equal(left, []string{other}) {
		t.Errorf("Remove left %v", left)
	}
}
