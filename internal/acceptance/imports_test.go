package acceptance

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/shardway/shardway/"

// layers lists the packages from the top down. One may import only from the lines below its own.
// A dialect's packages share a line, and may import each other.
var layers = [][]string{
	{"cmd/shardway", "bench", "internal/faults"},
	{"internal/acceptance", "internal/demo"},
	{"internal/testdb"},
	{"internal/localdb"},
	{"internal/postgres", "internal/mysql"},
	{"internal/move", "internal/admin"},
	{"internal/refresh", "internal/advise"},
	{"internal/replicate"},
	{"internal/blueprint", "internal/load"},
	{"proxy"},
	{"internal/write", "internal/exec", "internal/endpoint"},
	{"internal/cluster", "internal/lane"},
	{"internal/txn", "internal/directory"},
	{"router", "internal/layout", "internal/parse"},
	{"rewrite", "internal/config"},
	{"internal/shard", "internal/schema", "internal/traffic"},
	{"partition", "internal/query", "internal/rowstore"},
	{"internal/value", "internal/sqlerr", "internal/socket"},
}

// pure is the packages that do no I/O and know no protocol.
var pure = []string{"router", "rewrite", "partition", "internal/parse", "internal/query", "internal/schema", "internal/value"}

// locate returns the entry of layers that a package is, or lies under, and its line.
func locate(path string) (string, int) {
	for line, entries := range layers {
		for _, entry := range entries {
			if path == entry || strings.HasPrefix(path, entry+"/") {
				return entry, line
			}
		}
	}
	return "", -1
}

func TestImports(t *testing.T) {
	root, seen := filepath.Join("..", ".."), 0
	err := filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if name := entry.Name(); dir != root && (name[0] == '.' || name == "testdata") {
			return filepath.SkipDir
		}
		if p, err := build.ImportDir(dir, 0); err == nil && len(p.GoFiles) > 0 {
			seen++
			checkImports(t, filepath.ToSlash(dir[len(root)+1:]), p.Imports)
		}
		return nil
	})
	if err != nil || seen < len(layers) {
		t.Errorf("found %d packages: %v", seen, err)
	}
}

func checkImports(t *testing.T, path string, imports []string) {
	own, line := locate(path)
	if line < 0 {
		t.Errorf("%s has no place in layers: add it", path)
		return
	}
	for _, imported := range imports {
		name, ours := strings.CutPrefix(imported, module)
		if other, below := locate(name); ours && other != own && below <= line {
			t.Errorf("%s imports %s, which is not below it: declare an interface in %[1]s, and have cmd/shardway wire them", path, name)
		}
		first, _, _ := strings.Cut(imported, "/")
		speaks := strings.Contains(imported, "/pgx") || strings.Contains(imported, "mysql")
		if slices.Contains(pure, own) && (speaks || slices.Contains([]string{"net", "os", "syscall", "database"}, first)) {
			t.Errorf("%s must stay pure, but imports %s: take what it needs as an argument", path, imported)
		}
	}
}
