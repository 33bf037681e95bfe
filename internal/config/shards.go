package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/shardway/shardway/internal/shard"
)

var (
	shardName    = regexp.MustCompile(`^[\w.-]{1,32}$`)
	dialects     = map[string]string{"postgres": "postgres", "postgresql": "postgres", "mysql": "mysql"}
	defaultPorts = map[string]string{"postgres": "5432", "mysql": "3306"}
)

// shards returns the shards' names by database.
func (l *loader) shards(n *yaml.Node) map[string]string {
	owners := map[string]string{}
	for _, e := range l.entries(n, `"shards"`) {
		if !shardName.MatchString(e.name) {
			l.fail(e.line, `a shard's name is not valid. Use 1 to 32 letters, digits, "_", "." and "-"`)
		}
		s := Shard{Name: e.name, Line: e.line, URL: l.expand(e.value, fmt.Sprintf("the URL of shard %q", e.name), escapeInURL)}
		for _, address := range shard.SplitHosts(s.URL) {
			database := l.checkURL(fmt.Sprintf("shard %q", s.Name), address, s.Line)
			if owner, taken := owners[database]; taken && owner != s.Name {
				l.fail(s.Line, "shards %q and %q are the same database. Give each a database of its own", owner, s.Name)
			}
			owners[database] = s.Name
		}
		l.Shards = append(l.Shards, s)
	}
	if len(l.Shards) == 0 {
		l.fail(n.Line, `"shards" is empty. Add NAME: URL`)
	}
	return owners
}

func (l *loader) source(n *yaml.Node, owners map[string]string) {
	l.Source = l.expand(n, `the URL of "source"`, escapeInURL)
	if owner, taken := owners[l.checkURL(`"source"`, l.Source, n.Line)]; taken {
		l.fail(n.Line, `"source" and shard %q are the same database. Give the shard an empty database of its own`, owner)
	}
}

// escapeInURL keeps a variable's value as text where it is a user, a password or a parameter.
func escapeInURL(before, after, value string) string {
	escape := func(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "+", "%20") }
	_, authority, started := strings.Cut(before, "://")
	switch login, _, inLogin := strings.Cut(after, "@"); {
	case strings.Contains(before, "?") && strings.HasSuffix(before, "="):
		return escape(value)
	case !started || !inLogin || strings.Contains(authority, "/"):
		return value
	case authority == "" && login == "": // it may be both the user and the password
		return strings.Replace(escape(value), "%3A", ":", 1)
	}
	return escape(value)
}

// checkURL sets the dialect, and returns a text that is equal for URLs of the same database.
func (l *loader) checkURL(what, address string, line int) string {
	scheme, _, _ := strings.Cut(address, "://")
	dialect := dialects[scheme]
	l.Dialect = cmp.Or(l.Dialect, dialect)
	u, err := url.Parse(address)
	switch {
	case dialect == "":
		l.fail(line, "the URL of %s has no known scheme. Start it with postgres://, or with mysql:// for MySQL and MariaDB", what)
	case dialect != l.Dialect:
		l.fail(line, "%s is %s, but shard %q is %s. Use one kind of database for all", what, dialect, l.Shards[0].Name, l.Dialect)
	case err != nil || strings.Contains(address, "#") || strings.Contains(u.EscapedPath(), "@") || u.Path == "" && strings.Contains(u.RawQuery, "@"):
		l.fail(line, "the URL of %s is not valid. Write %s://USER:PASSWORD@HOST:PORT/DATABASE, "+
			"and percent-encode special characters in the password, or give it as ${NAME}", what, dialect)
	case len(u.Path) < 2:
		l.fail(line, "the URL of %s names no database. End it with /DATABASE", what)
	default:
		host := strings.ToLower(cmp.Or(u.Query().Get("socket"), u.Query().Get("host"), u.Hostname()))
		if host == "localhost" || host == "::1" {
			host = "127.0.0.1"
		}
		return host + " " + cmp.Or(u.Query().Get("port"), u.Port(), defaultPorts[dialect]) + " " + u.Path
	}
	return ""
}

// CheckURL checks a database's URL that was not given in a file, and returns its dialect. what names it in the error.
func CheckURL(what, address string) (dialect string, err error) {
	l := &loader{Config: new(Config)}
	if l.checkURL(what, address, 0); l.err != nil {
		return "", errors.Unwrap(l.err)
	}
	return l.Dialect, nil
}
