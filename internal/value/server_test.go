package value_test

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"testing"

	mykeys "github.com/shardway/shardway/internal/mysql/keys"
	mywire "github.com/shardway/shardway/internal/mysql/wire"
	pgkeys "github.com/shardway/shardway/internal/postgres/keys"
	pgwire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/value"
)

// server is a connection to an empty database, with its dialect's rules.
type server struct {
	value.Keys
	mysql      bool
	conn       shard.Conn
	codec      shard.Codec
	settings   *shard.Settings
	collations mykeys.Collations
}

func connect(t *testing.T, dialect string) *server {
	t.Helper()
	s, open := &server{Keys: pgkeys.Keys{}, codec: pgwire.Codec{}}, pgwire.NewConnector
	if dialect == "mysql" {
		s, open = &server{Keys: mykeys.Keys{}, codec: mywire.Codec{}, mysql: true}, mywire.NewConnector
	}
	connector, err := open(testdb.Create(t, dialect, 1).URL(), "shop")
	if err == nil {
		s.conn, err = connector.Connect(t.Context(), shard.Login{})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.conn.Close)
	s.settings = s.conn.Settings()
	return s
}

// forMySQL puts the nearest that MySQL has in the place of MariaDB's own types and settings.
var forMySQL = strings.NewReplacer(
	"CAST('e4774cdd-a079-4f86-814e-8b9140bb6db4' AS UUID)", "UUID_TO_BIN('e4774cdd-a079-4f86-814e-8b9140bb6db4')",
	"uuid | UUID()", "binary(16) | UUID_TO_BIN(UUID())", "varchar(9) | UUID() | many", "varchar(9) | UUID() | one",
	"types uuid | char(36) |", "types", "uuid NOT", "binary(16) NOT", "inet4", "varbinary(9)", "inet6", "varchar(39)",
	"uca1400_nopad_as_cs", "0900_as_ci", "uca1400", "0900", "nopad_bin", "0900_bin", "general_nopad_ci", "de_pb_0900_ai_ci",
	"TIME_ROUND_FRACTIONAL", "TIME_TRUNCATE_FRACTIONAL", ",EMPTY_STRING_IS_NULL", "", "= ORACLE", "= ANSI",
	"types json | varchar(10)", "types longtext | varchar(10)",
	"CREATE SEQUENCE s", "SET @s = 1", "NEXTVAL(s)", "(@s := @s + 1)",
)

func respell(t *testing.T, dialect, text string) string {
	if testdb.Version(t, dialect).MySQL {
		return forMySQL.Replace(text)
	}
	return text
}

// constant is an expression, or a parameter.
type constant struct {
	sql   string
	param *shard.Param
}

func parseConstant(t *testing.T, line string) constant {
	t.Helper()
	words := strings.SplitN(line, " ", 4)
	if words[0] != "bind" {
		return constant{sql: line}
	}
	number, err := strconv.Atoi(words[1])
	p := shard.Param{Type: uint32(number), Binary: words[2] == "hex", Data: []byte(words[3])}
	if err == nil && p.Binary {
		p.Data, err = hex.DecodeString(strings.ReplaceAll(words[3], " ", ""))
	}
	if err != nil {
		t.Fatal(err)
	}
	return constant{line, &p}
}

// run fills the holes of sql with c, and returns the rows.
func (s *server) run(sql value.Template, c constant) ([][][]byte, error) {
	request := shard.Request{Prepared: c.param != nil}
	switch {
	case c.param == nil:
	case s.mysql:
		for range strings.Count(string(sql), value.Hole) {
			request.Params = append(request.Params, *c.param)
		}
		c.sql = "?"
	default:
		c.sql, request.Params = "$1", []shard.Param{*c.param}
		if c.param.Type == 0 { // it is what an untyped literal is
			c.sql, request.Params = s.settings.Syntax.QuoteString(string(c.param.Data)), nil
		}
	}
	request.SQL = []byte(strings.ReplaceAll(string(sql), value.Hole, c.sql))
	if err := s.conn.Send(&request); err != nil {
		return nil, err
	}
	rows := shard.Rows{Codec: s.codec}
	_, err := shard.Relay(s.conn, &rows)
	return rows.Values, err
}

func (s *server) must(t *testing.T, format string, args ...any) [][][]byte {
	t.Helper()
	sql := fmt.Sprintf(format, args...)
	rows, err := shard.Query(s.conn, s.codec, sql)
	if err != nil {
		t.Fatalf("%.300s: %v", sql, err)
	}
	return rows
}

// use switches to settings that capture returned.
func (s *server) use(t *testing.T, settings *shard.Settings) {
	t.Helper()
	if err := s.conn.Use(settings); err != nil {
		t.Fatal(err)
	}
	s.settings = settings
}

// capture returns the settings that statements make, and goes back to those in use.
func (s *server) capture(t *testing.T, statements string) *shard.Settings {
	t.Helper()
	if err := shard.Exec(s.conn, strings.Split(statements, "; ")...); err != nil {
		t.Fatal(err)
	}
	settings, err := s.conn.Capture(s.settings, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.use(t, s.settings)
	return settings
}

// datum returns what the proxy would make of c.
func (s *server) datum(t *testing.T, c constant) value.Datum {
	t.Helper()
	if c.param != nil {
		d, _ := s.codec.Datum(*c.param, nil)
		return d
	}
	text, err := query.Lex(c.sql, s.settings.Syntax)
	if err != nil {
		t.Fatal(err)
	}
	if n := len(text.Tokens); n > 2 || n == 2 && !text.Is(0, "-") {
		return value.Datum{}
	}
	d, _ := text.Datum(&query.Expr{Kind: query.Literal, Span: text.All()}, nil)
	return d
}

// describe returns the type of column k of a table.
func (s *server) describe(t *testing.T, table string) *value.Type {
	t.Helper()
	if !s.mysql {
		row := s.must(t, `SELECT format_type(atttypid, atttypmod), CASE b.typtype WHEN 'e' THEN 'enum' ELSE b.typname END,
			greatest(atttypmod, t.typtypmod), coalesce((SELECT collisdeterministic FROM pg_collation WHERE oid = attcollation), true)
			FROM pg_attribute JOIN pg_type t ON t.oid = atttypid JOIN pg_type b ON b.oid = coalesce(nullif(t.typbasetype, 0), t.oid)
			WHERE attrelid = '%s'::regclass AND attname = 'k'`, table)[0]
		modifier, _ := value.ParseInt(row[2])
		return pgkeys.NewType(string(row[0]), string(row[1]), int32(modifier), row[3][0] == 't', nil)
	}
	row := s.must(t, "SHOW FULL COLUMNS FROM %s LIKE 'k'", table)[0]
	columnType := string(row[1])
	name := strings.FieldsFunc(columnType, func(r rune) bool { return r == '(' || r == ' ' })[0]
	if row[2] == nil {
		return mykeys.NewType(columnType, name, "", nil)
	}
	charset, _, _ := strings.Cut(string(row[2]), "_")
	collation, err := s.collations.Get(s.conn, charset, string(row[2]))
	if err != nil {
		t.Fatal(err)
	}
	return mykeys.NewType(columnType, name, charset, collation)
}

// ask returns the key that a template gives for c.
func (s *server) ask(sql value.Template, typ *value.Type, c constant) (value.Key, value.Verdict, error) {
	rows, err := s.run("SELECT "+sql, c)
	if err != nil {
		return nil, value.Many, err
	}
	key, verdict := s.Parse(nil, typ, rows[0][0])
	return key, verdict, nil
}

func fill(sql value.Template, x string) string { return strings.ReplaceAll(string(sql), value.Hole, x) }
