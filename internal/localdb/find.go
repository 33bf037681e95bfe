package localdb

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
)

// Find returns the path of a database's program, such as psql or mariadbd. It looks on PATH, in
// Debian's places, and where scripts/install-servers puts them for a user without root.
func Find(program string) (string, error) {
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	slices.SortFunc(debian, func(a, b string) int { return cmp.Compare(version(b), version(a)) })
	folders := append(append([]string{""}, debian...), "/usr/sbin", "/usr/bin")
	if cache, err := os.UserCacheDir(); err == nil {
		folders = append(folders, filepath.Join(cache, "shardway", "servers", "bin"))
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf(`%s is not installed. Run "make servers" in shardway's source folder, or put it on PATH`, program)
}

// version returns the number in /usr/lib/postgresql/15/bin.
func version(folder string) int {
	n, _ := strconv.Atoi(filepath.Base(filepath.Dir(folder)))
	return n
}
