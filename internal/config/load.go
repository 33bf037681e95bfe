package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/shardway/shardway/partition"
)

// The largest file, and the longest value in it, that Load reads.
const (
	maxFileSize  = 4 << 20
	maxValueSize = 64 << 10
)

// inEnvironment is the path that stands for the text of its variable.
const inEnvironment = "$SHARDWAY_CONFIG"

// DefaultPath returns what to load if the user names no file. SHARDWAY_CONFIG may hold a path or,
// known by its colons, a whole file.
func DefaultPath() string {
	value := os.ExpandEnv(inEnvironment)
	if strings.Contains(value, ":") {
		return inEnvironment
	}
	return cmp.Or(value, "shardway.yaml")
}

// Load reads and checks a file. An error names the file, the line, the cause and a remedy, and
// never holds a password.
func Load(path string) (*Config, error) {
	c := &Config{
		Path: path, Listen: "127.0.0.1:6432", Users: map[string]string{}, MaxConnections: 20_000, SlowStatement: time.Second,
		Partitions: partition.Range{Count: 256}, GatherLimit: 256 << 20, CursorLimit: 10 << 30, Spool: filepath.Join(filepath.Dir(path), "spool"),
	}
	data, err := readFile(path)
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, c.Errorf(0, "cannot read the file: %w. Give the path of the configuration file with --config", e.Err)
	}
	if len(data) > maxFileSize {
		return nil, c.Errorf(0, "the file is larger than %d MB. Give the path of the configuration file with --config", maxFileSize>>20)
	}
	l := newLoader(c)
	if root := l.parse(data); root != nil {
		l.file(root)
	}
	if l.err != nil {
		return nil, l.err
	}
	return c, nil
}

// Errorf returns an error that starts with the file and, unless it is 0, the line.
func (c *Config) Errorf(line int, format string, args ...any) error {
	place := c.Path
	if line > 0 {
		place += ":" + strconv.Itoa(line)
	}
	return fmt.Errorf("%s: %w", place, fmt.Errorf(format, args...))
}

func readFile(path string) ([]byte, error) {
	if path == inEnvironment {
		return []byte(os.ExpandEnv(path)), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

func (l *loader) file(root *yaml.Node) {
	const what = "the file"
	keys := l.fields(root, what, "listen", "database", "users", "shards", "tables", "within_partition", "partitions", "tls", "max_connections", "gather_limit", "cursor_limit", "source", "spool",
		"admin", "slow_statement")
	required := func(name, example string) *yaml.Node {
		if keys[name] == nil {
			l.fail(root.Line, "%q is missing. Add it, as in %s: %s", name, name, example)
			return &yaml.Node{}
		}
		return keys[name]
	}
	l.Database = l.name(required("database", "shop"), `"database"`)
	l.users(required("users", "{app: ${APP_PASSWORD}}"))
	owners := l.shards(required("shards", "{a: postgres://owner:secret@db-a/shop}"))
	if n := keys["source"]; n != nil && l.err == nil {
		l.source(n, owners)
	}
	if n := keys["spool"]; n != nil {
		l.Spool = l.path(n, `"spool"`)
	}
	if n := keys["listen"]; n != nil {
		l.Listen = l.address(n, `"listen"`, "6432")
	}
	if n := keys["admin"]; n != nil {
		l.Admin = l.address(n, `"admin"`, "6480")
	}
	if n := keys["slow_statement"]; n != nil {
		l.SlowStatement = l.duration(n, `"slow_statement"`)
	}
	if n := keys["partitions"]; n != nil {
		l.Partitions = l.partitions(n, l.Partitions, partition.Range{Count: partition.Max + 1}, "the possible IDs")
	} else if len(l.Shards) > l.Partitions.Count {
		l.fail(keys["shards"].Line, `there are more shards than the default %d partitions. Set "partitions"`, l.Partitions.Count)
	}
	if n := keys["tls"]; n != nil {
		l.tls(n)
	}
	if n := keys["max_connections"]; n != nil {
		if l.MaxConnections = l.integer(n, `"max_connections"`); l.MaxConnections < 1 {
			l.fail(n.Line, `"max_connections" is below 1, so nobody could connect. Raise it, or remove the key`)
		}
	}
	if n := keys["cursor_limit"]; n != nil {
		l.CursorLimit = l.size(n, `"cursor_limit"`)
	}
	if n := keys["gather_limit"]; n != nil {
		l.GatherLimit = l.size(n, `"gather_limit"`)
	}
	if n := keys["tables"]; n != nil {
		l.tables(n)
	}
	if n := keys["within_partition"]; n != nil {
		l.within(n)
	}
}

func (l *loader) address(n *yaml.Node, what, usualPort string) string {
	address := l.text(n, what)
	if filepath.IsAbs(address) {
		return address
	}
	host, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		l.fail(n.Line, `%s is not a host and a port from 0 to 65535. Write it as in 127.0.0.1:%s, or give a Unix socket's absolute path`, what, usualPort)
	} else if host == "" && strings.Contains(n.Value, l.marker+":") {
		l.fail(n.Line, `%s takes its host from a variable that is empty. Set it, to 0.0.0.0 if all interfaces are meant`, what)
	}
	return address
}

func (l *loader) duration(n *yaml.Node, what string) time.Duration {
	d, err := time.ParseDuration(l.text(n, what))
	if err != nil || d < 0 {
		l.fail(n.Line, "%s is not a duration. Write a number with its unit, as in 500ms or 2s, or 0", what)
	}
	return d
}

// users names no user in an error: what looks like one may be the rest of an unquoted password.
func (l *loader) users(n *yaml.Node) {
	for _, e := range l.entries(n, `"users"`) {
		if e.value.Kind != yaml.ScalarNode || e.value.Tag == "!!null" {
			l.fail(e.line, `a user has no password, or one that YAML does not read as text. Write NAME: 'PASSWORD', with the quotes`)
		}
		if l.Users[e.name] = l.text(e.value, "a password"); l.Users[e.name] == "" {
			l.fail(e.line, `a user's password is empty, so anybody could log in. Give it one, here and on the shards`)
		}
	}
	if len(l.Users) == 0 {
		l.fail(n.Line, `"users" is empty, so nobody could connect. Add NAME: PASSWORD`)
	}
}

func (l *loader) tls(n *yaml.Node) {
	keys := l.fields(n, `"tls"`, "cert", "key", "required")
	path := func(name string) string {
		if keys[name] == nil {
			l.fail(n.Line, `"tls" lacks %q. Write tls: {cert: FILE, key: FILE}`, name)
			return ""
		}
		return l.path(keys[name], strconv.Quote(name))
	}
	l.TLS = &TLS{Cert: path("cert"), Key: path("key")}
	if required := keys["required"]; required != nil {
		l.TLS.Required = l.boolean(required, `"required"`)
	}
}

// path reads a path, which may be relative to the file.
func (l *loader) path(n *yaml.Node, what string) string {
	path := l.name(n, what)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(l.Path), path)
}

// partitions reads a range that must lie within outer. What is left out is taken from r.
func (l *loader) partitions(n *yaml.Node, r, outer partition.Range, outerName string) partition.Range {
	keys := l.fields(n, `"partitions"`, "start", "count")
	if start := keys["start"]; start != nil {
		r.Start = l.integer(start, `"start"`)
	}
	if count := keys["count"]; count != nil {
		r.Count = l.integer(count, `"count"`)
	}
	switch {
	case r.Count < len(l.Shards):
		l.fail(n.Line, `a count of %d partitions would leave some of the %d shards empty. Raise "count"`, r.Count, len(l.Shards))
	case !outer.Contains(r.Start) || r.Count > outer.Start+outer.Count-r.Start:
		l.fail(n.Line, `%d partitions from %d do not lie within %s, %d to %d. Change "start" or "count"`,
			r.Count, r.Start, outerName, outer.Start, outer.Start+outer.Count-1)
	}
	return r
}

var sizePattern = regexp.MustCompile(`^(\d+) *(?:([KMGT])I?B|B)?$`)

func (l *loader) size(n *yaml.Node, what string) int64 {
	if m := sizePattern.FindStringSubmatch(strings.ToUpper(l.text(n, what))); m != nil {
		shift := 10 * strings.Index(" KMGT", m[2])
		if size, err := strconv.ParseInt(m[1], 10, 64); err == nil && size > 0 && size <= math.MaxInt64>>shift {
			return size << shift
		}
	}
	l.fail(n.Line, "%s is not a size. Write a whole number above 0 with B, KB, MB, GB or TB, as in 256MB", what)
	return 0
}
