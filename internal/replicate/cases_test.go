package replicate_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/shardway/shardway/internal/testdb"
)

// TestCases runs each file in testdata on a source and two shards of its own. The commands are:
//
//	tables         the file's section of that name
//	source [NAME]  statements, one a line, on the source's connection of that name; prints the rows of a SELECT
//	shards         statements on both shards; prints the rows of a SELECT from both
//	first          prints the rows of a SELECT on the first shard
//	run            shardway with the arguments on each line; prints a failure
//	sync           catches up, and checks that the shards equal the source
//	differences    prints the rows in which they do not
//	remember       waits for a new second, which later arguments name as $TIME
//	spool          prints whether the spool holds a word, or with "delete" or "damage" does that to it
func TestCases(t *testing.T) {
	t.Parallel()
	testdb.OnBoth(t, func(t *testing.T, dialect string) {
		shared, _ := filepath.Glob("testdata/both/*")
		own, _ := filepath.Glob("testdata/" + dialect + "/*")
		for _, path := range append(shared, own...) {
			if slices.Contains([]string{"mariadb", "sequences"}, filepath.Base(path)) && testdb.Version(t, dialect).MySQL {
				continue // they have MariaDB's own types, and sequences
			}
			t.Run(filepath.Base(path), func(t *testing.T) {
				t.Parallel()
				s := &script{rig: newRig(t, dialect), conns: map[string]*sql.Conn{}}
				datadriven.RunTest(t, path, s.command)
			})
		}
	})
}

type script struct {
	*rig
	conns      map[string]*sql.Conn
	remembered time.Time
}

func (s *script) command(_ *testing.T, d *datadriven.TestData) string {
	var out []string
	name := fmt.Sprint(d.CmdArgs)
	switch d.Cmd {
	case "tables":
		s.configure(d.Input)
	case "source", "shards", "first", "run":
		for line := range strings.SplitSeq(strings.ReplaceAll(d.Input, "\n  ", " "), "\n") {
			out = append(out, s.line(d, name, s.sql(line))...)
		}
	case "sync":
		s.catchUp()
		s.equal()
	case "differences":
		out = s.differences()
	case "remember":
		s.remembered = time.Now().Truncate(time.Second).Add(time.Second)
		time.Sleep(time.Until(s.remembered) + 50*time.Millisecond)
	case "spool":
		out = s.spool(d.CmdArgs[0].Key)
	default:
		d.Fatalf(s.T, "unknown command %s", d.Cmd)
	}
	return strings.Join(out, "\n")
}

// unsteady matches what differs between runs or databases in an error.
var unsteady = regexp.MustCompile(`\b[0-9A-F]+/[0-9A-F]{5,}\b|\b\d{6}:\d+\b|shardway_[a-z0-9]{12}|\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)|[0-9a-f]{16}\.changes|[dD]uplicate (entry|key) (\.\.\.|\.\w|[^.])+`)

func (s *script) line(d *datadriven.TestData, conn, line string) (out []string) {
	switch query := strings.HasPrefix(line, "SELECT"); {
	case d.Cmd == "run":
		p := s.start(strings.Fields(strings.ReplaceAll(line, "$TIME", s.remembered.Format(time.RFC3339)))...)
		if code := p.Wait(); code != 0 {
			_, failure, _ := strings.Cut(p.Output(), "shardway: ")
			failure, _, _ = strings.Cut(failure, "\nRun 'shardway")
			return []string{fmt.Sprintf("exit %d: %s", code, unsteady.ReplaceAllString(strings.TrimSpace(failure), "_"))}
		}
	case d.Cmd == "first":
		return s.rows(s.shards[0], line)
	case d.Cmd == "shards" && query:
		return slices.Sorted(slices.Values(append(s.rows(s.shards[0], line), s.rows(s.shards[1], line)...)))
	case d.Cmd == "shards":
		for _, db := range s.shards {
			_, err := db.ExecContext(s.Context(), line)
			s.must(err)
		}
	case query:
		return s.rows(s.source, line)
	default:
		if s.conns[conn] == nil {
			c, err := s.source.Conn(s.Context())
			s.must(err)
			s.conns[conn] = c
			s.Cleanup(func() { _ = c.Close() })
		}
		if _, err := s.conns[conn].ExecContext(s.Context(), line); err != nil {
			d.Fatalf(s.T, "%s: %v", line, err)
		}
	}
	return nil
}

func (s *script) spool(word string) []string {
	dir := filepath.Join(s.dir, "spool")
	if word == "delete" {
		s.must(os.RemoveAll(dir))
		return nil
	}
	if _, err := os.Stat(dir); err != nil {
		return []string{"no spool"}
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.changes"))
	found := false
	for _, path := range paths {
		data, err := os.ReadFile(path)
		s.must(err)
		if found = found || strings.Contains(string(data), word); word == "damage" && len(data) > 0 {
			data[len(data)/2] ^= 1
			s.must(os.WriteFile(path, data, 0o600))
			return nil
		}
	}
	return []string{fmt.Sprint(found)}
}
