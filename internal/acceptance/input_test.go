package acceptance

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/shardway/shardway/internal/mysql/loadfmt"
	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/postgres/copyfmt"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb/fuzzing"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/proxy"
	"github.com/shardway/shardway/rewrite"
)

// keptRows is a write.RowTaker that decodes the rows of a format.
type keptRows struct {
	t      *testing.T
	format write.Format
	binary bool
	fields []string
}

func (k *keptRows) AddRow(line int64, row []byte) error {
	if !k.binary && bytes.IndexByte(row, '\n') >= 0 {
		k.t.Errorf("a shard would see two rows in %q", row)
	}
	for row != nil {
		var field []byte
		field, row = k.format.Cut(row)
		d, _ := k.format.Datum(&value.Type{Name: "text"}, field, nil)
		k.fields = append(k.fields, fmt.Sprint(line, d.Kind, string(d.Data)))
	}
	return nil
}

var splitters = map[bool]func(*write.Transfer) (write.Splitter, error){false: copyfmt.Split, true: loadfmt.Split}

func (*keptRows) AddWarning(int64, error) {}

func split(t *testing.T, sql string, data io.Reader) ([]string, error) {
	loads := strings.HasPrefix(sql, "LOAD")
	syntax := query.Syntax{MySQL: loads, BackslashEscapes: loads}
	text := must(query.Lex(sql, syntax))
	columns := []*schema.Column{{Name: "a", Folded: "a", Type: &value.Type{Name: "int4", Bits: 32}}, {Name: "b", Folded: "b", Type: &value.Type{Name: "text"}}}
	splitter := must(splitters[loads](&write.Transfer{
		Stmt: &rewrite.Statement{Text: text}, Copy: parse.Parse(text).Copy, Table: &schema.Table{Columns: columns}, Columns: columns,
		Settings: &shard.Settings{Syntax: syntax, Reported: []shard.Setting{{Name: "client_encoding", Value: "UTF8"}}},
	}))
	rows := keptRows{t: t, format: must(splitter.Start()), binary: strings.Contains(sql, "binary")}
	err := splitter.Split(write.NewInput(data), &rows)
	return rows.fields, err
}

// FuzzRows splits any data as COPY and LOAD DATA do. The rows must not depend on how it arrives.
func FuzzRows(f *testing.F) {
	fuzzing.Add(f, []string{
		"1\tone\n2\t\\N\n3\ta\\tb\\\n\\x41\\101\n\\.\n", "a,b\r\n1,\"x\"\"y\r\nz\"\r\n2,\r\n", ">1||'it''s'<>>2||NULL<>junk>3||!N!'<>", "1\té\r2\tb\r",
		"PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x04\x00\x00\x00\x01\xff\xff\xff\xff\xff\xff",
	}, 200)
	const load = "LOAD DATA LOCAL INFILE 'f' INTO TABLE t CHARACTER SET utf8mb4 "
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, sql := range []string{
			"COPY t FROM STDIN", "COPY t FROM STDIN (DELIMITER '|', NULL '', HEADER)", "COPY t FROM STDIN (FORMAT csv, HEADER match)",
			"COPY t FROM STDIN (FORMAT csv, QUOTE '''', ESCAPE '!', FORCE_NULL (b))", "COPY t FROM STDIN (FORMAT binary)", load,
			load + `FIELDS TERMINATED BY ',' ENCLOSED BY '"' LINES TERMINATED BY '\r\n' IGNORE 1 LINES`,
			load + `FIELDS TERMINATED BY '||' ENCLOSED BY '''' ESCAPED BY '!' LINES STARTING BY '>' TERMINATED BY '<>'`,
			load + `FIELDS TERMINATED BY ',' ENCLOSED BY '"' ESCAPED BY '"' LINES TERMINATED BY '' IGNORE 1 LINES`,
		} {
			whole, err := split(t, sql, bytes.NewReader(data))
			slow, slowErr := split(t, sql, iotest.OneByteReader(bytes.NewReader(data)))
			if !slices.Equal(whole, slow) || (err == nil) != (slowErr == nil) {
				t.Errorf("%s of %q:\n%q, %v at once\n%q, %v byte by byte", sql, data, whole, err, slow, slowErr)
			}
		}
	})
}

// errorLog keeps what a proxy logs as errors, which its panics are.
type errorLog struct {
	mu   sync.Mutex
	text []byte
}

func (l *errorLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	return len(p), nil
}

func (l *errorLog) take() (text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	text, l.text = l.text, nil
	return text
}

// fuzzSocket sends any bytes to a proxy, both before and after a login. It must hang up when the
// client has, without a panic, and go on serving another client.
func fuzzSocket(f *testing.F, dialect string, samples []string) {
	fuzzing.Add(f, samples, 120)
	r, log := prepareOn(f, dialect, 2, petTable), new(errorLog)
	p := r.startProxy(func(o *proxy.Options) {
		o.Log = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError}))
	})
	other := Connect(f, p.Database)
	other.Must("CREATE TABLE pet (id int PRIMARY KEY, name varchar(9) UNIQUE); INSERT INTO pet VALUES (1, 'a'), (2, 'b')")
	f.Fuzz(func(t *testing.T, data []byte) {
		sockets := []net.Conn{must(net.Dial("tcp", p.Host))}
		switch d := Connect(t, p.Database).driver.(type) {
		case *postgresDriver:
			sockets = append(sockets, d.conn.Conn())
		case *mysqlDriver:
			sockets = append(sockets, d.socket)
		}
		for _, socket := range sockets {
			_ = socket.SetDeadline(time.Now().Add(statementTimeout))
			_, _ = socket.Write(data) // the proxy may have hung up
			_ = socket.(*net.TCPConn).CloseWrite()
			if _, err := io.Copy(io.Discard, socket); os.IsTimeout(err) {
				t.Errorf("the proxy did not hang up after %q", data)
			}
			_ = socket.Close()
		}
		if o, faults := other.Try("SELECT 1"), log.take(); o.Err != nil || faults != nil {
			t.Errorf("after %q, another client got %v\n%s", data, o, faults)
		}
	})
}

func FuzzPostgresSocket(f *testing.F) {
	encode := func(messages ...pgproto3.FrontendMessage) string {
		var data []byte
		for _, m := range messages {
			data = must(m.Encode(data))
		}
		return string(data)
	}
	fuzzSocket(f, "postgres", []string{
		encode(&pgproto3.SSLRequest{}, &pgproto3.StartupMessage{ProtocolVersion: 3 << 16, Parameters: map[string]string{"user": "lab"}},
			&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")}, &pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")}),
		encode(&pgproto3.CancelRequest{ProcessID: 1, SecretKey: []byte("1234")}),
		encode(&pgproto3.Query{String: "BEGIN; DECLARE c SCROLL CURSOR FOR SELECT * FROM pet ORDER BY 1; FETCH -1 c; PREPARE p (int) AS SELECT $1; EXECUTE p (1)"}),
		encode(&pgproto3.Parse{Name: "s", Query: "SELECT * FROM pet WHERE id = ANY ($1) OR name = $2"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
			&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1, 0}, ResultFormatCodes: []int16{1},
				Parameters: [][]byte{[]byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x01"), []byte("b")}},
			&pgproto3.Execute{Portal: "p", MaxRows: 1}, &pgproto3.Describe{ObjectType: 'P', Name: "p"}, &pgproto3.Close{ObjectType: 'S', Name: "s"},
			&pgproto3.Execute{Portal: "p"}, &pgproto3.Sync{}),
		encode(&pgproto3.Parse{Query: "INSERT INTO pet VALUES ($1, $2) RETURNING id"},
			&pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{0, 0, 0, 3}, nil}}, &pgproto3.Execute{}, &pgproto3.Flush{}),
		encode(&pgproto3.Query{String: "BEGIN; COPY pet FROM STDIN"}, &pgproto3.CopyData{Data: []byte("4\td\n5")}, &pgproto3.Sync{},
			&pgproto3.CopyData{Data: []byte("\te\n")}, &pgproto3.CopyDone{}, &pgproto3.CopyFail{Message: "no"}),
		encode(&pgproto3.FunctionCall{Function: 177, ArgFormatCodes: []uint16{0}, Arguments: [][]byte{[]byte("1"), []byte("2")}}),
	})
}

func FuzzMySQLSocket(f *testing.F) {
	encode := func(packets ...string) (data string) {
		for _, packet := range packets {
			data += string([]byte{byte(len(packet)), 0, 0, 0}) + packet
		}
		return data
	}
	const execute = "\x17\x01\x00\x00\x00"
	fuzzSocket(f, "mysql", []string{
		encode("\x08\x82\x28\x00\x00\x00\x00\x01\x2d"+strings.Repeat("\x00", 23)+"lab\x00\x02xyapp\x00other\x00", "proof"),
		encode("\x03BEGIN; PREPARE p FROM 'SELECT * FROM pet WHERE id = ? LIMIT ?'; SET @a = 1; EXECUTE p USING @a, @a; SHOW TABLES", "\x1f", "\x0e"),
		encode("\x16SELECT * FROM pet WHERE id = ? OR name = ?", "\x18\x01\x00\x00\x00\x01\x00a",
			execute+"\x01\x01\x00\x00\x00\x00\x01\x08\x00\xfd\x00\x02\x00\x00\x00\x00\x00\x00\x00", "\x1c\x01\x00\x00\x00\x01\x00\x00\x00", "\x1a\x01\x00\x00\x00", "\x19\x01\x00\x00\x00"),
		encode("\x03BEGIN", "\x16INSERT INTO pet VALUES (?, ?)", execute+"\x00\x01\x00\x00\x00\x00\x01\x05\x00\x0c\x00\x00\x00\x00\x00\x00\x00\x08\x40\x04\xe8\x07\x01\x02"),
		encode("\x03BEGIN", "\x03LOAD DATA LOCAL INFILE 'f' INTO TABLE pet", "4\td\n5", "\te\n", ""),
		encode("\x04pet\x00%", "\x02app", "\x1b\x01\x00", "\x09", "\x11lab\x00\x02xyapp\x00\x2d\x00mysql_native_password\x00"),
	})
}
