package wire

import (
	"maps"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/shard"
)

// baseline is the settings of a new connection. A session keeps that of its login, whatever ALTER ROLE
// or ALTER DATABASE has given the connections that serve it. It never changes.
type baseline struct {
	values map[string]string
	// configured is the names that those statements have set, and that any user may set. key has their values too.
	configured []string
	key        string
}

const configuredSQL = `SELECT DISTINCT named, pg_catalog.current_setting(named, true) FROM pg_catalog.pg_db_role_setting s,
	pg_catalog.unnest(s.setconfig) entry, pg_catalog.lower(pg_catalog.split_part(entry, '=', 1)) named
WHERE s.setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()))
	AND s.setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = SESSION_USER))
	AND COALESCE((SELECT p.context = 'user' FROM pg_catalog.pg_settings p WHERE pg_catalog.lower(p.name) = named), named ~ '[.]|^role$')
ORDER BY 1`

// readBaseline reads that of a new connection.
func (c *conn) readBaseline() (*baseline, error) {
	results, err := shard.QueryGroup(c, Codec{}, "SHOW ALL", "SELECT 'role', pg_catalog.current_setting('role')", configuredSQL)
	if err != nil {
		return nil, err
	}
	b := &baseline{values: map[string]string{userSetting: c.reported[userSetting]}}
	for _, row := range slices.Concat(results...) {
		b.values[strings.ToLower(row.Text(0))] = row.Text(1)
	}
	for _, row := range results[2] {
		b.configured = append(b.configured, row.Text(0))
		b.key += "\x01" + row.Text(0) + "\x00" + row.Text(1) + "\x00"
	}
	return b, nil
}

func (b *baseline) equal(other *baseline) bool {
	return other != nil && b.key == other.key && maps.Equal(b.values, other.values)
}

// baselineOf returns that of a session, or the connection's own for settings that no connection has read.
func (s *sessionState) baselineOf(settings *shard.Settings) *baseline {
	if b, ok := settings.Baseline.(*baseline); ok {
		return b
	}
	return s.defaults
}

// departures returns the values in which a session's baseline differs from the connection's.
func (s *sessionState) departures(settings *shard.Settings) map[string]string {
	values, theirs := map[string]string{}, s.baselineOf(settings)
	for _, name := range slices.Concat(theirs.configured, s.defaults.configured) {
		if theirs.values[name] != s.defaults.values[name] {
			values[name] = theirs.values[name]
		}
	}
	return values
}
