package wire

import (
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

func TestTrackedChangesEqualTheServers(t *testing.T) {
	r := startRelay(t)
	direct, proxied := dialRaw(t, r.direct, mysql.CLIENT_SESSION_TRACK), dialRaw(t, r.proxied, mysql.CLIENT_SESSION_TRACK)
	for _, sql := range []string{
		"SET time_zone = '+02:00'", "DO 1", "SET autocommit = 0", "SET character_set_results = NULL", "SET character_set_client = latin1",
		"SET character_set_connection = latin1", "SET auto_increment_increment = 2", "SET @a = 1",
		"SET session_track_system_variables = 'auto_increment_increment,foreign_key_checks'",
		"SET auto_increment_increment = DEFAULT", "SET foreign_key_checks = 0", "SET time_zone = '+03:00'",
	} {
		want, got := direct.replies("\x03"+sql, renamer{}), proxied.replies("\x03"+sql, renamer{})
		equal(t, sql, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
