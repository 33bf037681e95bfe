package wire

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	everything  = "*"
	roleSetting = "role"
	userSetting = "session_authorization"
	// maxCustomNames bounds how many dotted names a connection remembers for Capture.
	maxCustomNames = 1024
)

var (
	// passingSettings end with the transaction, or cannot be read back.
	passingSettings = []string{"transaction_isolation", "transaction_read_only", "transaction_deferrable", "seed"}
	// factSettings are reported, but no statement sets them.
	factSettings = []string{"is_superuser", "in_hot_standby"}
	// unsafeEncodings have characters whose later bytes can look like a quote or a backslash.
	unsafeEncodings = []string{"SJIS", "SHIFT_JIS_2004", "BIG5", "GBK", "UHC", "GB18030", "JOHAB"}
	// parseSettings are the reported settings that decide what a constant means.
	parseSettings = []string{"client_encoding", "DateStyle", "IntervalStyle", "TimeZone", "standard_conforming_strings"}
)

// sessionState is what a connection knows of its settings. Names are in lower case and values in
// UTF-8, except in reported, which is as the server sent it.
type sessionState struct {
	defaults *baseline
	initial  *shard.Settings
	settings *shard.Settings
	reported map[string]string
	scope    string // the settings that a prepared statement depends on

	dirty       map[string]bool // may differ from settings
	provisional map[string]bool // captured inside a transaction, whose end may undo them
	tainted     bool            // Settings is to return nil
	custom      map[string]bool // dotted names, which the server does not list
}

func newSessionState(reported map[string]string) sessionState {
	return sessionState{
		defaults:    new(baseline),
		settings:    new(shard.Settings),
		reported:    maps.Clone(reported),
		dirty:       map[string]bool{},
		provisional: map[string]bool{},
		custom:      map[string]bool{},
	}
}

// Settings implements shard.Conn.
func (s *sessionState) Settings() *shard.Settings {
	if s.tainted {
		return nil
	}
	return s.settings
}

// Taint implements shard.Conn.
func (s *sessionState) Taint(names []string) {
	s.tainted = true
	if len(names) == 0 {
		s.dirty[everything] = true
	}
	for _, name := range names {
		name = strings.ToLower(name)
		s.dirty[name] = true
		s.remember(name)
	}
}

func (s *sessionState) remember(name string) {
	if _, always := s.defaults.values[name]; isCustom(name) && !always && len(s.custom) < maxCustomNames {
		s.custom[name] = true
	}
}

func isCustom(name string) bool { return strings.Contains(name, ".") }

// noteReported takes a ParameterStatus. Unless Use or Capture accounts for it, a function has
// made the change, and the next Use undoes it.
func (s *sessionState) noteReported(name, value string) {
	s.reported[name] = value
	if !slices.Contains(factSettings, name) {
		s.dirty[strings.ToLower(name)] = true
	}
	s.setScope()
}

func (s *sessionState) endTransaction() {
	if len(s.provisional) > 0 {
		s.Taint(slices.Collect(maps.Keys(s.provisional)))
		clear(s.provisional)
	}
}

func (s *sessionState) adopt(settings *shard.Settings) {
	s.settings, s.tainted = settings, false
	for _, v := range settings.Values {
		s.remember(v.Name)
	}
	for _, name := range settings.Defined {
		s.remember(name)
	}
	s.setScope()
}

func (s *sessionState) setScope() {
	var w writer
	for _, name := range parseSettings {
		w.string(s.reported[name])
	}
	for _, v := range s.settings.Values {
		if v.Name != "application_name" && !isCustom(v.Name) {
			w.string(v.Name)
			w.string(v.Value)
		}
	}
	s.scope = string(w.data) + s.baselineOf(s.settings).key
}

// Use implements shard.Conn. With nil it returns to a new connection's settings. Where Values has
// a name twice, the later one holds.
func (c *conn) Use(settings *shard.Settings) error {
	if settings == nil {
		settings = c.initial
	}
	if len(c.dirty) == 0 && (settings == c.settings || settings.Key == c.settings.Key) {
		c.settings, c.tainted = settings, false
		return nil
	}
	if c.status != shard.Idle {
		return errors.New("settings cannot be switched inside a transaction")
	}
	if err := c.apply(settings); err != nil {
		return err
	}
	clear(c.dirty)
	c.adopt(settings)
	return nil
}

// apply gives the session exactly the settings, or fails and changes nothing.
func (c *conn) apply(settings *shard.Settings) error {
	wanted := c.departures(settings)
	maps.Copy(wanted, byName(settings.Values))
	alike := c.baselineOf(settings).key == c.baselineOf(c.settings).key && slices.Equal(settings.Defined, c.settings.Defined)
	if changes, ok := c.additions(wanted); ok && alike {
		return shard.Exec(c, assignSQL(inOrder(changes)))
	}
	valued := func(name string) bool { _, ok := wanted[name]; return ok }
	reset := "SET SESSION AUTHORIZATION DEFAULT; RESET ROLE; RESET ALL;" + defineSQL(slices.DeleteFunc(slices.Clone(settings.Defined), valued))
	values := inOrder(wanted)
	err := shard.Exec(c, reset+assignSQL(values))
	if first := slices.IndexFunc(values, isIdentity); first > 0 && sqlerr.Is(err, noPrivilege) {
		// The privilege for some setting came with the role.
		return shard.Exec(c, reset+assignSQL(slices.Concat(values[first:], values[:first])))
	}
	return err
}

// additions returns the values to set, if wanted can be reached without a reset.
func (c *conn) additions(wanted map[string]string) (map[string]string, bool) {
	if len(c.dirty) > 0 || c.settings.Timed || slices.ContainsFunc(slices.Concat(c.settings.Values, inOrder(wanted)), isIdentity) {
		return nil, false
	}
	changes := maps.Clone(wanted)
	for name, current := range byName(c.settings.Values) {
		value, ok := wanted[name]
		if !ok {
			return nil, false
		}
		if value == current {
			delete(changes, name)
		}
	}
	return changes, true
}

func isIdentity(v shard.Setting) bool { return rank(v.Name) > 0 }

// rank puts the role last: it may lack the privilege for other settings, and a change of user
// resets it.
func rank(name string) int { return 1 + slices.Index([]string{userSetting, roleSetting}, name) }

func byName(values []shard.Setting) map[string]string {
	named := make(map[string]string, len(values))
	for _, v := range values {
		named[v.Name] = v.Value
	}
	return named
}

func inOrder(named map[string]string) []shard.Setting {
	var values []shard.Setting
	for name, value := range named {
		values = append(values, shard.Setting{Name: name, Value: value})
	}
	slices.SortFunc(values, func(a, b shard.Setting) int {
		return cmp.Or(rank(a.Name)-rank(b.Name), strings.Compare(a.Name, b.Name))
	})
	return values
}

// assignSQL returns one statement that sets the values in order, or nothing if there are none.
func assignSQL(values []shard.Setting) string {
	if len(values) == 0 {
		return ""
	}
	calls := make([]string, len(values))
	for i, v := range values {
		calls[i] = "pg_catalog.set_config(" + Literal(v.Name) + ", " + Literal(v.Value) + ", false)"
	}
	// The values themselves might have no form in the client's encoding.
	return "SELECT ARRAY[" + strings.Join(calls, ", ") + "] IS NULL"
}

// Shown implements shard.Reporter.
func (c *conn) Shown(base *shard.Settings) *shard.Settings {
	differs := func(s shard.Setting) bool { return c.reported[s.Name] != s.Value }
	if len(base.Reported) == len(c.reported) && !slices.ContainsFunc(base.Reported, differs) {
		return base
	}
	shown := *base
	shown.Reported, shown.Syntax.BackslashEscapes = inOrder(c.reported), c.reported["standard_conforming_strings"] == "off"
	return &shown
}

// Fits implements shard.Marked. A custom setting stays defined, as an empty string, until the connection ends.
func (s *sessionState) Fits(settings *shard.Settings) bool {
	for name := range s.custom {
		if _, defined := slices.BinarySearch(settings.Defined, name); !defined {
			return false
		}
	}
	return true
}

// defineSQL returns a statement that defines custom settings, and leaves them empty.
func defineSQL(names []string) string {
	if len(names) == 0 {
		return ""
	}
	calls := make([]string, len(names))
	for i, name := range names {
		calls[i] = "pg_catalog.set_config(" + Literal(name) + ", NULL, false)"
	}
	return "SELECT ARRAY[" + strings.Join(calls, ", ") + "] IS NULL;"
}

// SafeEncoding reports whether no later byte of an encoding's characters looks like ASCII.
func SafeEncoding(name string) bool { return !slices.Contains(unsafeEncodings, name) }
