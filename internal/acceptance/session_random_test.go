package acceptance

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"
)

var (
	sessionSeed  = flag.Uint64("session-seed", 1, "the first seed of TestRandomSessions")
	sessionSeeds = flag.Uint64("session-seeds", 2, "how many seeds TestRandomSessions tries")
)

// stateScript is what the clients of TestRandomSessions may send. In a statement, {a|b} is one of
// those, {own} a row that no other client writes, {id} any row, and {lock} the name of a lock.
type stateScript struct {
	schema, steps []string
	start         string // each client's first
}

var stateScripts = map[string]stateScript{
	"postgres": {
		start: "SELECT 1",
		schema: []string{
			"CREATE TABLE item (id int PRIMARY KEY, n int DEFAULT 0, at timestamptz DEFAULT '2020-01-02 03:04:05+00', seen text)",
			"CREATE FUNCTION put(k text, v text, l bool) RETURNS text LANGUAGE sql AS 'SELECT set_config(''app.'' || k, v, l)'",
			"CREATE PROCEDURE zone(z text) LANGUAGE plpgsql AS 'BEGIN PERFORM set_config(''timezone'', z, false); END'",
		},
		steps: []string{
			"BEGIN", "BEGIN", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT {a|b}", "{ROLLBACK TO|RELEASE} {a|b}", "SELECT 1 / (id - {id}) FROM item",
			"SET {|LOCAL} timezone = '{Asia/Tokyo|UTC|America/Lima|Nowhere}'", "SET {|LOCAL} datestyle = {German|ISO|SQL}",
			"SET {|LOCAL} app.{x|y} = '{a|b|}'", "SET {|LOCAL} ROLE {pg_read_all_data|NONE}", "RESET {ALL|timezone|app.x|ROLE}",
			"SELECT set_config('{app.x|app.y|search_path}', '{public|pg_catalog, public}', {true|false})",
			"SELECT set_config('app.' || '{x|z}', id::text, {true|false}) FROM item WHERE id = {id}",
			"SELECT put('{x|y|z}', '{c|d}', {true|false})", "CALL zone('{Asia/Kolkata|UTC}')", "DO 'BEGIN SET {|LOCAL} app.y = ''e''; END'",
			"DISCARD {ALL|TEMP}", "LISTEN {a|b}", "UNLISTEN {a|*}", "SELECT * FROM pg_listening_channels()",
			"SELECT pg_{try_advisory_lock|advisory_unlock|try_advisory_xact_lock}({1|2})", "SELECT pg_advisory_unlock_all()",
			"SELECT pg_try_advisory_xact_lock(id) FROM item WHERE id IN (1, 2)",
			"CREATE TEMP TABLE picked {|ON COMMIT DROP} AS SELECT id FROM item WHERE id <= {id}", "DROP TABLE IF EXISTS pg_temp.{picked|item}",
			"CREATE TEMP TABLE item (LIKE public.item INCLUDING DEFAULTS)", "SELECT id, n FROM item JOIN picked USING (id)",
			"PREPARE p (int) AS SELECT at::text FROM public.item WHERE id = $1", "EXECUTE p({id})", "DEALLOCATE p",
			"UPDATE item SET n = n + 1, seen = at || coalesce(current_setting('app.x', true), 'none') WHERE id IN ({own}, {own}) RETURNING seen",
			"SELECT at::text, seen FROM item WHERE id = {id}", "SELECT at::text, seen FROM item WHERE id = {id}", "SHOW {app.x|app.z|timezone}",
			"SELECT id, at::text, current_user, current_setting('app.x', true), current_setting('app.y', true), current_setting('app.z', true) FROM item",
			"SELECT current_setting('app.{x|y|z}', true), current_setting('search_path') FROM item WHERE id = {id}",
		},
	},
	"mysql": {
		// A snapshot that spreads to a second shard may ask for a retry.
		start: "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED; SET NAMES utf8mb4",
		schema: []string{
			"CREATE TABLE item (id int PRIMARY KEY, n int DEFAULT 0, at timestamp DEFAULT '2020-01-02 03:04:05', seen varchar(40))",
			"CREATE PROCEDURE put(v int) BEGIN SET @x = v; SET SESSION div_precision_increment = v; END",
			"CREATE FUNCTION bump() RETURNS int NO SQL RETURN @y := coalesce(@y, 0) + 1",
		},
		steps: []string{
			// Without autocommit, the proxy may show a transaction sooner than the server, so one is started at once.
			"BEGIN", "SET autocommit = 0; SELECT n FROM item WHERE id = {id}", "{COMMIT|ROLLBACK}; SET autocommit = 1", "COMMIT; SET autocommit = 1",
			"SELECT n FROM item WHERE id = {id}; SAVEPOINT {a|b}", "ROLLBACK TO {a|b}",
			"SET time_zone = {'+09:00'|'-05:00'|'Nowhere'|DEFAULT}", "SET sql_mode = {''|'PIPES_AS_CONCAT'|DEFAULT}", "SET NAMES {latin1|utf8mb4}",
			"SET no_such_variable = 1", "SET @{x|y} = {1|2.5|'a'|@x}",
			"SELECT @{x|y} := {id}", "SELECT @x := n FROM item WHERE id = {id}", "SELECT @y := {count|max}(id) FROM item",
			"SELECT {max|min}(id), count(*) INTO @x, @y FROM item", "UPDATE item SET n = (@x := n + 1) WHERE id = {own}",
			"CALL put({2|6})", "SELECT bump()", "SELECT LAST_INSERT_ID({{id}|})", "SET @y = LAST_INSERT_ID({id})", "SELECT LAST_INSERT_ID(max(n)) FROM item",
			"UPDATE item SET n = n + 1 WHERE id IN ({own}, {own}); SELECT ROW_COUNT()", "SELECT ROW_COUNT(), LAST_INSERT_ID(), @@autocommit",
			"SELECT {|SQL_CALC_FOUND_ROWS} id FROM item ORDER BY id LIMIT {1|3}, 2; SELECT FOUND_ROWS()",
			"SELECT concat(id, 'a') + 0 FROM item WHERE id = {id}; SHOW WARNINGS",
			"SELECT {GET_LOCK({lock}, 0)|RELEASE_LOCK({lock})|IS_FREE_LOCK({lock})|IS_USED_LOCK({lock}) = CONNECTION_ID()}", "DO RELEASE_ALL_LOCKS()",
			"CREATE TEMPORARY TABLE picked SELECT id FROM item WHERE id = {own}; COMMIT; SET autocommit = 1", "DROP TEMPORARY TABLE picked", "SELECT id, n FROM item JOIN picked USING (id)",
			"PREPARE p FROM 'SELECT at FROM item WHERE id = 2'", "EXECUTE p", "DEALLOCATE PREPARE p",
			"UPDATE item SET seen = concat(at, id / 3) WHERE id = {own}", "SELECT at, seen, id / 3, id || 1 FROM item WHERE id = {id}",
			"SELECT id, at, concat(@x), concat(@y), id / 3, @@character_set_client FROM item",
		},
	},
}

const stateClients, stateRows = 3, 9

var choice = regexp.MustCompile(`\{[^{}]*\}`)

func fillIn(dice *rand.Rand, sql string, client int, lock string) string {
	for choice.MatchString(sql) {
		sql = choice.ReplaceAllStringFunc(sql, func(match string) string {
			switch match {
			case "{id}":
				return fmt.Sprint(1 + dice.IntN(stateRows))
			case "{own}":
				return fmt.Sprint(1 + client*stateRows/stateClients + dice.IntN(stateRows/stateClients))
			case "{lock}":
				return fmt.Sprintf("'%s %d'", lock, dice.IntN(2))
			}
			options := strings.Split(match[1:len(match)-1], "|")
			return options[dice.IntN(len(options))]
		})
	}
	return sql
}

// Several clients change and read their sessions' state in turns, over the same few shard connections.
func TestRandomSessions(t *testing.T) {
	EachDialect(t, func(t *testing.T, dialect string) {
		for seed := *sessionSeed; seed < *sessionSeed+*sessionSeeds; seed++ {
			t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
				t.Parallel()
				runSessions(t, dialect, seed)
			})
		}
	})
}

func runSessions(t *testing.T, dialect string, seed uint64) {
	r, script, dice := Start(t, dialect, "tables:\n  item: {strategy: round_robin, key: id}\n"), stateScripts[dialect], rand.New(rand.NewPCG(seed, 0))
	pair := r.Pair()
	pair.Must(script.schema...)
	pair.Must("INSERT INTO item (id) VALUES " + each(stateRows, func(i int) string { return fmt.Sprintf("(%d)", i) }))
	var history []string
	send := func(name, sql string) {
		history = append(history, "-- on: "+name+"\n"+sql+";")
		if o, err := pair.Compare(Step{SQL: sql, Connection: name, Expect: Either}); o.Code == "1205" {
			t.Fatalf("%s\nmistake in the script: it waited for another client", strings.Join(history, "\n"))
		} else if err != nil {
			t.Fatalf("%s\n%v", strings.Join(history, "\n"), err)
		}
	}
	for range 400 {
		client := dice.IntN(stateClients)
		name := fmt.Sprint("c", client)
		switch c := pair.oracle.clients[name]; {
		case c == nil:
			send(name, script.start)
		case dice.IntN(30) > 0:
			send(name, fillIn(dice, script.steps[dice.IntN(len(script.steps))], client, r.Oracle.Name))
		case dialect == "postgres": // a new client, once the old one's locks are gone
			send(name, "ROLLBACK")
			send(name, "SELECT pg_advisory_unlock_all()")
			history = append(history, "-- disconnect: "+name)
			for _, side := range []*side{pair.oracle, pair.subject} {
				side.clients[name].Close()
				delete(side.clients, name)
			}
		default:
			history = append(history, "-- reset: "+name)
			resetConnection(t, c)
			resetConnection(t, pair.subject.clients[name])
			send(name, script.start)
		}
	}
}

// resetConnection sends MySQL's COM_RESET_CONNECTION.
func resetConnection(t *testing.T, c *Client) {
	conn := c.driver.(*mysqlDriver).conn
	conn.ResetSequence()
	err := conn.WritePacket([]byte{0, 0, 0, 0, mysql.COM_RESET_CONNECTION})
	if err == nil {
		_, err = conn.ReadOKPacket()
	}
	if err != nil {
		t.Fatal(err)
	}
}
