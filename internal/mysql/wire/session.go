package wire

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// sessionState is what a conn knows of its variables on the server.
type sessionState struct {
	initial    variables // the core variables of a new connection
	foldTables bool
	defaults   *shard.Settings

	applied *shard.Settings
	dirty   []string // the variables that may differ from applied
	tainted bool
	// variablesKey tells apart the system variables under which statements were prepared.
	// typedKey has the types of the user variables too.
	variablesKey, typedKey string
}

// readDefaults sets up a new connection, and learns its settings.
func (c *conn) readDefaults() error {
	if err := shard.Exec(c, "SET NAMES utf8mb4"); err != nil {
		return err
	}
	names := c.version.coreVariables()
	references := []string{"@@max_allowed_packet", "@@lower_case_table_names"}
	for _, name := range names {
		references = append(references, c.version.reference("SESSION", name))
	}
	values, err := c.readVariables(references)
	if err != nil {
		return err
	}
	if c.maxPacket, err = strconv.Atoi(values[0]); err != nil {
		return fmt.Errorf("reading max_allowed_packet: %w", err)
	}
	c.foldTables, c.initial = values[1] != "0", variables{}
	for i, name := range names {
		c.initial[name] = values[2+i]
	}
	if c.initial[roleSetting], err = c.readRole(); err != nil {
		return err
	}
	manual := c.initial["autocommit"] == "0"
	c.initial["autocommit"] = "1"
	if c.defaults, err = c.newSettings(nil, manual); err != nil {
		return err
	}
	c.adopt(c.defaults)
	if manual {
		return shard.Exec(c, "SET autocommit=1")
	}
	return nil
}

// adopt notes that the connection uses s, but for the dirty variables.
func (c *conn) adopt(s *shard.Settings) {
	c.applied, c.tainted = s, false
	c.variablesKey, _, _ = strings.Cut(s.Key, "@")
	if c.typedKey = c.variablesKey; len(s.VariableTypes) > 0 {
		c.typedKey += fmt.Sprint(s.VariableTypes) // in the order of the names
	}
}

// Settings implements shard.Conn.
func (c *conn) Settings() *shard.Settings {
	if c.tainted {
		return nil
	}
	return c.applied
}

// Taint implements shard.Conn. With no names, it covers those that Capture would read.
func (c *conn) Taint(names []string) {
	c.markDirty(c.resolve(c.applied, names)...)
	c.tainted = true
	c.variablesKey = "?" + strconv.FormatUint(c.statements.group, 10)
	c.typedKey = c.variablesKey
}

func (c *conn) markDirty(names ...string) {
	c.dirty = sortedSet(append(c.dirty, names...))
}

func sortedSet(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// resolve returns the names under which variables are kept, or for none all that are known.
func (c *conn) resolve(s *shard.Settings, names []string) []string {
	if len(names) == 0 {
		return sortedSet(slices.AppendSeq(c.version.coreVariables(), maps.Keys(variablesOf(s))))
	}
	var resolved []string
	for _, name := range names {
		name = cmp.Or(aliases[name], name)
		if !unkept[name] || sessionOnly[name] != "" { // the others cannot be reset, and do no harm
			resolved = append(resolved, name)
		}
	}
	return sortedSet(resolved)
}

// Use implements shard.Conn. A connection that cannot take the settings is closed.
func (c *conn) Use(s *shard.Settings) error {
	if s == nil {
		s = c.defaults
	}
	if len(c.dirty) == 0 && (s == c.applied || s.Key == c.applied.Key) {
		if s != c.applied || c.tainted {
			c.adopt(s)
		}
		return nil
	}
	wanted := variablesOf(s)
	var statements, assignments, postponed []string
	changed := sortedSet(append(differences(variablesOf(c.applied), wanted), c.dirty...))
	for _, name := range changed {
		if name == "autocommit" && c.Status() != shard.Idle { // it would commit
			postponed = append(postponed, name)
		} else if name == roleSetting {
			statements = append(statements, setRoleSQL(c.valueIn(wanted, name)))
		} else {
			assignments = append(assignments, c.version.reference("SESSION", name)+"="+c.valueIn(wanted, name))
		}
	}
	assignments = append(assignments, c.resultsCollation(s, changed)...)
	if len(assignments) > 0 { // under the role that may have the privilege, whether that comes or goes
		at := 0
		if wanted[roleSetting] != "" {
			at = len(statements)
		}
		statements = slices.Insert(statements, at, "SET "+strings.Join(assignments, ","))
	}
	if len(statements) > 0 {
		if err := shard.Exec(c, statements...); err != nil {
			c.Close()
			return err
		}
	}
	c.dirty = postponed
	c.adopt(s)
	return nil
}

// differences returns the names that have different values in a and b.
func differences(a, b variables) (names []string) {
	for name, value := range a {
		if b[name] != value {
			names = append(names, name)
		}
	}
	for name := range b {
		if a[name] == "" {
			names = append(names, name)
		}
	}
	return names
}

// valueIn returns what to assign to a variable so that it agrees with wanted.
func (c *conn) valueIn(wanted variables, name string) string {
	value := cmp.Or(wanted[name], c.firstValue(name), "DEFAULT")
	if value == "DEFAULT" && (name == "unique_checks" || name == "foreign_key_checks") { // which DEFAULT turns off on MySQL
		return c.version.reference("GLOBAL", name)
	}
	if value == unset && !c.version.mariaDB && isUserVariable(name) { // no NULL changes its character set there
		return "_binary '', " + c.version.reference("SESSION", name) + " = NULL"
	}
	return value
}

// firstValue returns a variable's value on a new connection, or "" where that is the global one.
func (c *conn) firstValue(name string) string {
	if isUserVariable(name) {
		return unset
	}
	if value := c.initial[name]; value != "" {
		return value
	}
	return sessionOnly[name]
}

// Capture implements shard.Conn. After an error the connection is tainted or broken.
func (c *conn) Capture(base *shard.Settings, names []string) (*shard.Settings, error) {
	if base == nil {
		base = c.defaults
	}
	values, changed := variablesOf(base), c.resolve(base, names)
	c.markDirty(differences(variablesOf(c.applied), values)...)
	c.applied = base
	c.Taint(names)
	changed = slices.DeleteFunc(changed, func(name string) bool { return unkept[name] })
	if err := c.readInto(values, changed); err != nil {
		return nil, err
	}
	// The connection has autocommit on whatever base says, so only a statement that names it ends Manual.
	switchedOff := values["autocommit"] == "0"
	delete(values, "autocommit")
	s, err := c.newSettings(values, switchedOff || base.Manual && !slices.Contains(names, "autocommit"))
	if err != nil {
		return nil, err
	}
	if s.Key == base.Key && s.Manual == base.Manual {
		s = base
	}
	c.dirty = slices.DeleteFunc(c.dirty, func(name string) bool {
		_, read := slices.BinarySearch(changed, name)
		return read && (name != "autocommit" || !switchedOff)
	})
	c.applied = s
	if err := c.Use(s); err != nil {
		return nil, err
	}
	return s, nil
}

// readInto updates the named variables in values, leaving out those that have their first value.
func (c *conn) readInto(values variables, names []string) (err error) {
	if at := slices.Index(names, roleSetting); at >= 0 {
		if values[roleSetting], err = c.readRole(); err != nil {
			return err
		} else if values[roleSetting] == c.initial[roleSetting] {
			delete(values, roleSetting)
		}
		names = slices.Delete(slices.Clone(names), at, at+1)
	}
	var references []string
	for _, name := range names {
		if strings.ContainsFunc(name, func(r rune) bool { return r >= 0x80 }) {
			return sqlerr.Refuse("Give it a name in ASCII.", "variable %s cannot follow the session from shard to shard", name)
		}
		references = append(references, c.version.reference("SESSION", name))
		if c.firstValue(name) == "" {
			references = append(references, c.version.reference("GLOBAL", name))
		}
	}
	read, err := c.readVariables(references)
	if sqlerr.Is(err, unknownVariable) || sqlerr.Is(err, wrongScope) {
		c.Close() // nothing is known to undo it
		return sqlerr.Refuse("Set it on a direct connection to the shard.", "this setting cannot follow the session from shard to shard: %v", err)
	} else if err != nil {
		return err
	}
	for _, name := range names {
		value, first := read[0], c.firstValue(name)
		if read = read[1:]; first == "" {
			first, read = read[0], read[1:]
		}
		if values[name] = value; value == first {
			delete(values, name)
		}
	}
	if slices.Contains(names, "timestamp") {
		return c.dropRunningClock(values)
	}
	return nil
}

// dropRunningClock keeps timestamp only if it stands still, which is how a set one shows.
func (c *conn) dropRunningClock(values variables) error {
	again, err := c.readVariables([]string{c.version.reference("SESSION", "timestamp")})
	if err == nil && again[0] != values["timestamp"] {
		delete(values, "timestamp")
	}
	return err
}

// Shown implements shard.Reporter.
func (c *conn) Shown(base *shard.Settings) *shard.Settings {
	manual, escapes := c.status&mysql.SERVER_STATUS_AUTOCOMMIT == 0, c.status&mysql.SERVER_STATUS_NO_BACKSLASH_ESCAPED == 0
	if manual == base.Manual && escapes == base.Syntax.BackslashEscapes {
		return base
	}
	shown := *base
	shown.Manual, shown.Syntax.BackslashEscapes = manual, escapes
	return &shown
}
