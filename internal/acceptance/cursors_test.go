package acceptance

import (
	"context"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/testdb"
)

const cursorTables = "tables:\n  thing: {strategy: hash, key: id}\n"

// converse sends rounds of messages, each ending in a Query or a Sync, and returns the answers.
func converse(t *testing.T, at testdb.Database, rounds [][]pgproto3.FrontendMessage) (lines []string) {
	conn, err := pgconn.Connect(context.Background(), at.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close(context.Background()) }()
	for _, round := range rounds {
		for _, message := range round {
			conn.Frontend().Send(message)
		}
		if err := conn.Frontend().Flush(); err != nil {
			t.Fatal(err)
		}
		line := ""
		for ready := false; !ready; {
			message, err := conn.Frontend().Receive()
			switch m := message.(type) {
			case nil:
				t.Fatal(err)
			case *pgproto3.DataRow:
				line += fmt.Sprintf("%.40q ", m.Values)
			case *pgproto3.CommandComplete:
				line += string(m.CommandTag) + " "
			case *pgproto3.ErrorResponse:
				line += m.Code + " "
			case *pgproto3.ReadyForQuery:
				line, ready = line+string(m.TxStatus), true
			default:
				line += fmt.Sprintf("%T ", m)
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestPortalsRunAsTheirRowsAreTaken(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", cursorTables)
	r.Pair().Must("CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE TABLE thing (id int PRIMARY KEY, n int, moods mood[])",
		"INSERT INTO thing SELECT n, n, '{glad}' FROM generate_series(1, 3000) n")
	type round = []pgproto3.FrontendMessage
	query := func(sql string) round { return round{&pgproto3.Query{String: sql}} }
	take := func(name string, rows uint32) round {
		return round{&pgproto3.Execute{Portal: name, MaxRows: rows}, &pgproto3.Sync{}}
	}
	open := func(name, sql string, rows uint32, formats ...int16) round {
		bind := &pgproto3.Bind{DestinationPortal: name, ResultFormatCodes: formats}
		return append(round{&pgproto3.Parse{Query: sql}, bind}, take(name, rows)...)
	}
	// Its rows never end, so it passes only if nobody waits for them.
	const endless = "SELECT 1 FROM (SELECT generate_series(1, 1000000000) FROM thing) s"
	rounds := [][]pgproto3.FrontendMessage{
		open("", endless, 2), take("", 1),
		query("BEGIN; UPDATE thing SET n = 0 WHERE id < 9"),
		open("a", endless, 3), take("a", 2), {&pgproto3.Close{ObjectType: 'P', Name: "a"}, &pgproto3.Sync{}},
		open("a", "SELECT id, n, repeat('x', 2000) FROM thing ORDER BY id", 2, 1),
		open("b", "SELECT id FROM thing WHERE id < 5 ORDER BY id DESC", 2),
		query("DELETE FROM thing WHERE id > 3"), take("a", 9), take("b", 2), take("b", 2), take("b", 0),
		open("c", "UPDATE thing SET n = 7 RETURNING n", 2), take("c", 5),
		query("DECLARE d CURSOR FOR SELECT id, n * 1.5, moods::text, (moods)[1] FROM thing ORDER BY id"), open("", "FETCH 2 d", 0, 1),
		open("", "FETCH ALL d", 0, 0, 1, 0, 1),
		query("SAVEPOINT s"), open("e", endless, 1), query("ROLLBACK TO s"), take("a", 1), take("e", 1), query("ROLLBACK TO s"),
		open("f", endless, 1), query("COMMIT"), take("a", 1), query("SELECT id, n FROM thing ORDER BY id"),
		query("BEGIN"), open("g", "SELECT 1 / (3 - s) FROM thing, generate_series(1, 5) s WHERE id = 1", 2), take("g", 2), take("g", 1), query("ROLLBACK"),
		query("BEGIN; DECLARE h CURSOR FOR " + endless + "; MOVE 900000 h; FETCH h"), query("ROLLBACK"),
	}
	want, got := converse(t, r.Oracle, rounds), converse(t, r.Proxy.Database, rounds)
	for i := range want {
		if want[i] != got[i] {
			t.Errorf("round %d\n  one database: %s\n  shardway:     %s", i, want[i], got[i])
		}
	}
	r.Check()
}

// cursorClient speaks the commands of MySQL's cursors, which its driver lacks.
type cursorClient struct {
	*client.Conn
	t   *testing.T
	log strings.Builder
}

func (c *cursorClient) send(command byte, id uint32, rest ...byte) {
	c.ResetSequence()
	if err := c.WritePacket(append(binary.LittleEndian.AppendUint32([]byte{0, 0, 0, 0, command}, id), rest...)); err != nil {
		c.t.Fatal(err)
	}
}

// read logs a reply, and its packets if they are rows.
func (c *cursorClient) read(rows bool) {
	for {
		packet, err := c.ReadPacket()
		switch {
		case err != nil:
			c.t.Fatal(err)
		case packet[0] == mysql.ERR_HEADER:
			fmt.Fprintln(&c.log, "error", binary.LittleEndian.Uint16(packet[1:]))
			return
		case packet[0] == mysql.EOF_HEADER:
			fmt.Fprintln(&c.log, "flags", packet[3]&byte(mysql.SERVER_STATUS_CURSOR_EXISTS|mysql.SERVER_STATUS_LAST_ROW_SEND))
			return
		case rows:
			fmt.Fprintf(&c.log, "%.12x ", packet)
		}
	}
}

func (c *cursorClient) open(sql string) uint32 {
	statement, err := c.Prepare(sql)
	if err != nil {
		c.t.Fatal(err)
	}
	c.send(mysql.COM_STMT_EXECUTE, statement.ID, 1, 1, 0, 0, 0)
	c.read(false)
	return statement.ID
}

func (c *cursorClient) fetch(id, rows uint32) {
	c.send(mysql.COM_STMT_FETCH, id, binary.LittleEndian.AppendUint32(nil, rows)...)
	c.read(true)
}

func TestMySQLCursors(t *testing.T) {
	t.Parallel()
	r := Start(t, "mysql", cursorTables)
	r.Pair().Must("CREATE TABLE thing (id int PRIMARY KEY)", "INSERT INTO thing VALUES (1), (2), (3), (4), (5), (6), (7), (8)")
	var logs []string
	for _, at := range []testdb.Database{r.Oracle, r.Proxy.Database} {
		conn, err := client.Connect(at.Host, at.User, at.Password, at.Name)
		if err != nil {
			t.Fatal(err)
		}
		c := &cursorClient{Conn: conn, t: t}
		wide, few := c.open("SELECT id, repeat('x', 900000) FROM thing ORDER BY id"), c.open("SELECT id FROM thing WHERE id > 6 ORDER BY id")
		c.fetch(wide, 3)
		if _, err := c.Execute("DELETE FROM thing"); err != nil {
			t.Fatal(err)
		}
		c.fetch(few, 2)
		c.fetch(wide, 9)
		c.fetch(few, 1)
		c.fetch(few, 1)
		c.fetch(c.open("SELECT id FROM thing"), 1)
		c.fetch(99999, 1)
		logs = append(logs, c.log.String())
		_ = conn.Close()
	}
	if logs[0] != logs[1] {
		t.Errorf("one database:\n%s\nshardway:\n%s", logs[0], logs[1])
	}
}
