package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
)

// trackedVariables names the variables whose changes a client wants to hear of.
const trackedVariables = "session_track_system_variables"

// switches is the core variables that a server reports as ON or OFF.
var switches = []string{"autocommit", "foreign_key_checks", "sql_auto_is_null", "transaction_read_only"}

// appendTracked ends an OK packet for a client with CLIENT_SESSION_TRACK, and returns the flag that
// says whether it tells of a change. A variable that is set to the value it has is not told of.
func (o *output) appendTracked(dst []byte, r shard.Result) ([]byte, uint16) {
	var changes []byte
	if now := o.session.Settings(); now != o.tracked {
		changes, o.tracked = appendChanges(changes, o.tracked, now), now
	}
	if database, ok := strings.CutPrefix(r.Command, endpoint.Used); ok {
		changes = appendCounted(append(changes, mysql.SESSION_TRACK_SCHEMA), appendCounted(nil, database))
	}
	if changes == nil {
		return dst, 0
	}
	if r.Info.Kind == shard.NoInfo {
		dst = append(dst, 0)
	}
	return appendCounted(dst, changes), mysql.SERVER_SESSION_STATE_CHANGED
}

func appendChanges(dst []byte, before, now *shard.Settings) []byte {
	names := strings.Split(now.Report(trackedVariables), ",")
	if names[0] == "*" {
		names = []string{"character_set_connection"}
		for _, setting := range now.Reported {
			names = append(names, setting.Name)
		}
	}
	for _, name := range names {
		if value := trackedValue(now, name); value != trackedValue(before, name) {
			dst = appendCounted(append(dst, mysql.SESSION_TRACK_SYSTEM_VARIABLES), appendCounted(appendCounted(nil, name), value))
		}
	}
	return dst
}

func trackedValue(s *shard.Settings, name string) string {
	kept := cmp.Or(aliases[name], name)
	switch value := s.Report(kept); {
	case kept != name && strings.HasPrefix(kept, "collation_"):
		charset, _, _ := strings.Cut(value, "_")
		return charset
	case value == null:
		return ""
	case !slices.Contains(switches, kept):
		return value
	case kept == "autocommit" && s.Manual, value == "0":
		return "OFF"
	}
	return "ON"
}
