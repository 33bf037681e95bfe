package wire

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// Capture implements shard.Conn. What it reads inside a transaction may be undone by the end of
// that transaction, so the connection is tainted then.
func (c *conn) Capture(base *shard.Settings, names []string) (*shard.Settings, error) {
	if base == nil {
		base = c.settings
	}
	names = lowered(names)
	c.Taint(names) // until they are known
	if encoding := c.reported["client_encoding"]; !SafeEncoding(encoding) {
		return nil, sqlerr.Refuse("Use UTF8.", "client encoding %q is not supported, because its characters can hold ASCII bytes", encoding)
	}
	all := len(names) == 0 || slices.Contains(names, everything)
	values, defaults, defined := byName(base.Values), c.baselineOf(base), slices.Clone(base.Defined)
	if !maps.Equal(values, byName(c.settings.Values)) {
		c.dirty[everything] = true
	}
	current := c.departures(base)
	maps.Copy(current, values)
	found, err := c.readSettings(c.candidates(names, current, all), all)
	if err != nil {
		return nil, err
	}
	for name, setting := range found {
		if _, always := defaults.values[name]; setting == nil {
			delete(c.custom, name)
		} else if isCustom(name) && !always {
			defined = append(defined, name)
		}
		switch {
		case name == shard.IdleSetting && string(setting) == shard.IdleLifted:
		case defaults.carries(name, setting, slices.Contains(names, name)):
			values[name] = string(setting)
		default:
			delete(values, name)
		}
		delete(c.dirty, name)
		if c.status != shard.Idle {
			c.provisional[name] = true
		}
	}
	if all {
		clear(c.dirty)
	}
	if !maps.Equal(values, byName(base.Values)) {
		base = c.newSettings(defaults, values)
	}
	slices.Sort(defined)
	base = base.Defining(slices.Compact(defined))
	c.adopt(base)
	return base, nil
}

func lowered(names []string) []string {
	lower := make([]string, len(names))
	for i, name := range names {
		lower[i] = strings.ToLower(name)
	}
	return lower
}

// candidates returns the names that Capture asks for.
func (c *conn) candidates(names []string, current map[string]string, all bool) []string {
	if all {
		names = slices.Concat(names, []string{userSetting}, slices.Collect(maps.Keys(current)), slices.Collect(maps.Keys(c.custom)))
	}
	if slices.Contains(names, userSetting) {
		return slices.Concat(names, []string{roleSetting})
	}
	return names
}

// carries reports whether another connection must be given this value; nil stands for none.
func (b *baseline) carries(name string, setting []byte, named bool) bool {
	if setting == nil || slices.Contains(passingSettings, name) {
		return false
	}
	if initial, ok := b.values[name]; ok {
		return string(setting) != initial
	}
	// A custom setting stays behind as an empty string.
	return named || len(setting) > 0
}

// readSettings returns the named settings, nil for an unknown one, and with all also the others
// that the session has set.
func (c *conn) readSettings(names []string, all bool) (map[string][]byte, error) {
	rows := make([]string, len(names))
	for i, name := range names {
		rows[i] = "(" + Literal(name) + ")"
	}
	source := "VALUES " + strings.Join(rows, ", ")
	if all {
		source += " UNION SELECT name FROM pg_catalog.pg_settings WHERE source OPERATOR(pg_catalog.=) 'session'"
	}
	sql := "SELECT " + HexSQL("name") + ", " + HexSQL("pg_catalog.current_setting(name, true)") + " FROM (" + source + ") AS names (name)"
	result, err := shard.Query(c, Codec{}, sql)
	if err != nil {
		return nil, err
	}
	found := make(map[string][]byte, len(result))
	for _, row := range result {
		found[strings.ToLower(string(FromHex(row[0])))] = FromHex(row[1])
	}
	return found, nil
}

// newSettings describes the session, which must have exactly these values.
func (c *conn) newSettings(defaults *baseline, values map[string]string) *shard.Settings {
	get := func(name string) string {
		if v, ok := values[name]; ok {
			return v
		}
		return defaults.values[name]
	}
	timed := func(name string) bool { return get(name) != "" && get(name) != "0" }
	user := get(roleSetting)
	if user == "none" {
		user = get(userSetting)
	}
	version, _ := strconv.ParseInt(get("server_version_num"), 10, 32)
	s := &shard.Settings{
		Values:   inOrder(values),
		Baseline: defaults,
		Reported: inOrder(c.reported),
		Syntax:   query.Syntax{Version: int32(version), BackslashEscapes: get("standard_conforming_strings") == "off"},
		Mode: value.Mode{
			UTF8:  get("client_encoding") == "UTF8" || get("client_encoding") == "UNICODE",
			Plain: get("transform_null_equals") != "on" && get("array_nulls") != "off",
		},
		SearchPath:   splitSearchPath(get("search_path"), user),
		Isolation:    query.Isolation(strings.ToUpper(get("default_transaction_isolation"))),
		ReadOnly:     get("default_transaction_read_only") == "on",
		NoForeignKey: get("session_replication_role") == "replica",
		Timed:        timed("statement_timeout") || timed("lock_timeout") || timed("transaction_timeout"),

		StatementLimit:    duration(get("statement_timeout")),
		IdleSession:       duration(get("idle_session_timeout")),
		IdleInTransaction: duration(get(shard.IdleSetting)),
	}
	s.Timed = s.Timed || s.IdlesBriefly()
	var key writer
	for _, v := range s.Values {
		key.string(v.Name)
		key.string(v.Value)
	}
	s.Key = string(key.data) + defaults.key
	return s
}

// splitSearchPath reads a list of names that the server has accepted.
func splitSearchPath(path, user string) []string {
	schemas := []string{}
	var name []byte
	quoted := false
	path += ","
	for i := 0; i < len(path); i++ {
		switch b := path[i]; {
		case quoted && b == '"' && path[i+1] == '"':
			name = append(name, b)
			i++
		case b == '"':
			quoted = !quoted
		case quoted:
			name = append(name, b)
		case b == ',':
			if string(name) == "$user" {
				schemas = append(schemas, user)
			} else if len(name) > 0 {
				schemas = append(schemas, string(name))
			}
			name = name[:0]
		case b >= 'A' && b <= 'Z':
			name = append(name, b+'a'-'A')
		case b > ' ':
			name = append(name, b)
		}
	}
	return schemas
}

// duration reads a time as the server shows it.
func duration(shown string) time.Duration {
	unit := strings.TrimLeft(shown, "0123456789")
	n, _ := strconv.ParseInt(strings.TrimSuffix(shown, unit), 10, 64) // none is 0
	units := map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": 24 * time.Hour}
	return time.Duration(n) * units[unit]
}
