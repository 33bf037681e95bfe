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

// mySQLNames is what MySQL calls MariaDB's clients.
var mySQLNames = map[string]string{"mariadb": "mysql", "mariadb-dump": "mysqldump", "mariadb-import": "mysqlimport", "mariadb-binlog": "mysqlbinlog"}

// chosen looks for a program in the folders that SHARDWAY_PROGRAMS lists, as PATH would.
func chosen(program string) (path string, found bool) {
	for _, folder := range filepath.SplitList(os.Getenv("SHARDWAY_PROGRAMS")) {
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, true
		}
	}
	return "", false
}

// Find returns the path of a database's program, such as psql or mariadbd. It looks in
// SHARDWAY_PROGRAMS, where MySQL's clients stand in for MariaDB's; then on PATH, in Debian's
// places, and where scripts/install-servers puts them for a user without root.
func Find(program string) (string, error) {
	if path, found := chosen(cmp.Or(mySQLNames[program], program)); found {
		return path, nil
	}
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
	return "", fmt.Errorf(`%s is not installed. Install the package postgresql or mariadb-server, run "make servers" in shardway's source folder, or put it on PATH`, program)
}

// version returns the number in /usr/lib/postgresql/15/bin.
func version(folder string) int {
	n, _ := strconv.Atoi(filepath.Base(filepath.Dir(folder)))
	return n
}

// StartsMySQL reports whether the servers of a dialect are MySQL's own, in MariaDB's place.
func StartsMySQL(dialect string) bool {
	_, found := chosen("mysqld")
	return found && dialect == "mysql"
}
