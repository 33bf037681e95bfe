package wire_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

type script = []pgproto3.FrontendMessage

var syncs = script{&pgproto3.Sync{}}

func simple(statements ...string) (s script) {
	for _, sql := range statements {
		s = append(s, &pgproto3.Query{String: sql})
	}
	return s
}

func parse(name, sql string, types ...uint32) script {
	return script{&pgproto3.Parse{Name: name, Query: sql, ParameterOIDs: types}}
}

func bind(portal, statement string, params ...string) script {
	b := &pgproto3.Bind{DestinationPortal: portal, PreparedStatement: statement}
	for _, p := range params {
		b.Parameters = append(b.Parameters, []byte(p))
	}
	return script{b}
}

func describe(target byte, name string) script {
	return script{&pgproto3.Describe{ObjectType: target, Name: name}}
}

func closing(target byte, name string) script {
	return script{&pgproto3.Close{ObjectType: target, Name: name}}
}

func execute(portal string, limit uint32) script {
	return script{&pgproto3.Execute{Portal: portal, MaxRows: limit}}
}

func once(sql string, params ...string) script {
	return slices.Concat(parse("", sql), bind("", "", params...), describe('P', ""), execute("", 0))
}

// raw is a message of any type and body.
type raw struct {
	pgproto3.FrontendMessage
	kind byte
	body string
}

func (r raw) Encode(dst []byte) ([]byte, error) {
	return append(binary.BigEndian.AppendUint32(append(dst, r.kind), uint32(4+len(r.body))), r.body...), nil
}

func open(t *testing.T, url string) *pgconn.PgConn {
	t.Helper()
	c, err := pgconn.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { _ = c.Conn().Close() })
	must(t, c.Conn().SetDeadline(time.Now().Add(time.Minute)))
	return c
}

// exchange sends messages, and spells out the answers until the connection ends.
func exchange(t *testing.T, url string, parts ...script) string {
	t.Helper()
	c := open(t, url)
	for _, message := range slices.Concat(parts...) {
		c.Frontend().Send(message)
	}
	c.Frontend().Send(&pgproto3.Terminate{})
	must(t, c.Frontend().Flush())
	var lines []string
	for {
		message, err := c.Frontend().Receive()
		if err != nil {
			return strings.Join(lines, "\n")
		}
		lines = append(lines, spell(t, message))
	}
}

func spell(t *testing.T, message pgproto3.BackendMessage) string {
	if e, ok := message.(*pgproto3.ErrorResponse); ok {
		return fmt.Sprint(e.Severity, " ", e.Code, " ", e.Detail, e.ConstraintName, e.SchemaName)
	}
	text, err := json.Marshal(message)
	must(t, err)
	return string(text)
}

func TestSameAsServer(t *testing.T) {
	r := startRelay(t, nil)
	direct := connect(t, r.connector)
	equal(t, run(t, direct, prepared("CREATE TABLE t (a int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, b text)")), "CREATE TABLE I")
	const five, insert, all = "SELECT generate_series(1, 5)", "INSERT INTO t VALUES ($1)", "TABLE t"
	formats := func(params, results []int16) script {
		return script{&pgproto3.Bind{ParameterFormatCodes: params, Parameters: [][]byte{{0, 0, 0, 7}, nil}, ResultFormatCodes: results}}
	}
	pair := parse("", "SELECT $1::int, $2::text, ''")
	for name, parts := range map[string][]script{
		"simple": {simple("SELECT 1, NULL, ''", "", "SELEC", "SELECT 1/(3-generate_series(1, 5))", "SELECT",
			"INSERT INTO t VALUES (1)", "DO $$BEGIN RAISE NOTICE 'hi'; END$$", "SET TIME ZONE 'Asia/Tokyo'", "BEGIN", "x", "COMMIT")},
		"large":                  {once("SELECT repeat($1, 3) FROM generate_series(1, 3)", strings.Repeat("x", 100000)), syncs},
		"named":                  {parse("s", "SELECT a, $2::text FROM t WHERE a = $1", 20), describe('S', "s"), syncs, bind("p", "s", "1", ""), describe('P', "p"), execute("p", 0), syncs},
		"binary":                 {pair, formats([]int16{1}, []int16{1}), describe('P', ""), execute("", 0), formats([]int16{1, 0}, []int16{0, 1, 1}), describe('P', ""), execute("", 0), describe('S', ""), syncs},
		"bad formats":            {pair, syncs, formats([]int16{1, 1, 1}, nil), syncs, formats([]int16{1}, []int16{1, 1}), syncs, formats([]int16{2}, nil), syncs},
		"parameter count":        {parse("", insert), bind("", ""), execute("", 0), syncs},
		"empty":                  {once(""), execute("", 0), describe('S', ""), syncs},
		"one transaction":        {once(insert, "1"), once("SELECT 1/(1-count(*)) FROM t"), once(insert, "2"), simple("SELECT 1"), syncs, simple(all)},
		"failed commit":          {once(insert, "1"), once(insert, "1"), script{&pgproto3.Flush{}}, syncs, simple(all)},
		"own error rolls back":   {once(insert, "1"), execute("nonesuch", 0), syncs, simple(all)},
		"query instead of sync":  {parse("", "SELECT 1"), simple("SELECT 2"), bind("", ""), syncs},
		"duplicate statement":    {parse("s", all), parse("s", all), syncs, closing('S', "s"), closing('S', "s"), parse("s", all), syncs},
		"duplicate portal":       {parse("", all), bind("p", ""), bind("p", ""), syncs, bind("p", ""), closing('P', "p"), bind("p", ""), syncs},
		"unknown names":          {bind("", "s"), syncs, describe('S', ""), syncs, describe('P', "p"), syncs, execute("", 0), syncs},
		"failed parse":           {parse("", all), parse("", "x"), syncs, bind("", ""), syncs},
		"deallocate":             {parse("s", all), syncs, simple("DEALLOCATE s"), bind("", "s"), syncs},
		"row limit":              {parse("", five), bind("", ""), execute("", 2), execute("", 2), execute("", 2), execute("", 2), syncs, execute("", 2), syncs},
		"exact row limit":        {parse("", five), bind("", ""), execute("", 5), execute("", 5), syncs},
		"limit on a write":       {parse("", "INSERT INTO t "+five+" RETURNING a"), bind("", ""), execute("", 2), execute("", 0), syncs, simple(all)},
		"write runs once":        {once(insert, "1"), execute("", 0), syncs, simple(all)},
		"portal in a block":      {simple("BEGIN"), parse("", five), bind("p", ""), execute("p", 1), syncs, simple(all), execute("p", 1), once("COMMIT"), execute("p", 1), syncs},
		"portal after rollback":  {simple("BEGIN"), parse("", five), bind("p", ""), once("ROLLBACK"), execute("p", 1), syncs},
		"portal over savepoint":  {simple("BEGIN"), parse("", five), bind("p", ""), syncs, simple("SAVEPOINT s"), once("ROLLBACK TO s"), execute("p", 1), syncs},
		"failed block":           {simple("BEGIN"), parse("s", five), bind("p", "s"), execute("p", 1), syncs, simple("x"), execute("p", 1), syncs, bind("", "s"), syncs, describe('S', "s"), syncs, once("ROLLBACK"), syncs},
		"declared cursor":        {simple("BEGIN", "DECLARE c CURSOR FOR "+five), describe('P', "c"), syncs},
		"malformed":              {{raw{kind: 'Q', body: "SELECT 1"}, raw{kind: 'P', body: "\x00"}}, syncs, describe('X', ""), syncs, {raw{kind: 'E', body: "\x00\x00"}}, syncs},
		"stray copy":             {{&pgproto3.CopyData{}, &pgproto3.CopyDone{}}, simple(all)},
		"unknown message":        {{raw{kind: '?'}}},
		"error without any sync": {parse("", "x")},
	} {
		t.Run(name, func(t *testing.T) {
			var answers [2]string
			for i, url := range []string{r.url(), r.db.URL()} {
				run(t, direct, prepared("DELETE FROM t"))
				answers[i] = exchange(t, url, parts...)
			}
			if answers[0] != answers[1] || answers[1] == "" {
				t.Errorf("got\n%.3000s\nwant\n%.3000s", answers[0], answers[1])
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	r := startRelay(t, nil)
	for name, test := range map[string]struct {
		parts []script
		want  string
	}{
		"changed result":   {[]script{parse("s", "SELECT * FROM t"), syncs, simple("ALTER TABLE t ADD b int"), bind("", "s"), execute("", 0), syncs}, "ERROR 0A000"},
		"unknown function": {[]script{{&pgproto3.FunctionCall{Function: 1}}}, "ERROR 42883"},
	} {
		got := exchange(t, r.url(), slices.Concat([]script{simple("CREATE TEMP TABLE t (a int)")}, test.parts, []script{simple("SHOW geqo")})...)
		if _, after, _ := strings.Cut(got, test.want); !strings.Contains(after, `"SHOW"`) {
			t.Errorf("%s: got\n%.2000s", name, got)
		}
	}
}

func TestOneWriteForEachSync(t *testing.T) {
	r := startRelay(t, nil)
	c := open(t, r.url())
	before := r.writes.Load()
	batch := new(pgconn.Batch)
	for range 20 {
		batch.ExecParams("SELECT generate_series(1, 50)", nil, nil, nil, nil)
	}
	_, err := c.ExecBatch(t.Context(), batch).ReadAll()
	must(t, err)
	equal(t, r.writes.Load()-before, 1)
}

// sendAll writes data, hangs up, and returns what comes back.
func sendAll(t *testing.T, conn net.Conn, data []byte) []byte {
	t.Helper()
	defer func() { _ = conn.Close() }()
	_, err := conn.Write(data)
	must(t, err)
	_ = conn.(*net.TCPConn).CloseWrite() // the listener may have hung up already
	answer, _ := io.ReadAll(conn)
	return answer
}

func TestOversizedMessage(t *testing.T) {
	r := startRelay(t, nil)
	equal(t, bytes.Contains(sendAll(t, open(t, r.url()).Conn(), []byte("Q\x40\x00\x00\x01")), []byte("C08P01")), true)
}

func damage(random *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	for n := random.IntN(3); n > 0 && len(data) > 0; n-- {
		if at := random.IntN(len(data)); random.IntN(4) == 0 {
			data = data[:at]
		} else {
			data[at] = []byte{0, 1, 2, 0x7f, 0x80, 0xff}[random.IntN(6)]
		}
	}
	return data
}

func TestMalformedMessages(t *testing.T) {
	r := startRelay(t, nil)
	valid := slices.Concat(once("SELECT $1::int, generate_series(1, 3)", "1"), parse("s", "SELECT $1", 25), describe('S', "s"),
		script{&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{65}}, ResultFormatCodes: []int16{1}}},
		describe('P', "p"), execute("p", 1), closing('P', "p"))
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var parts []script
		for range 30 {
			chosen := random.IntN(len(valid))
			data, err := valid[chosen].Encode(nil)
			must(t, err)
			damaged := script{raw{kind: data[0], body: string(damage(random, data[5:]))}}
			parts = append(parts, closing('S', "s"), valid[:chosen], damaged, valid[chosen+1:], syncs)
		}
		if got := exchange(t, r.url(), parts...); strings.Count(got, "ReadyForQuery") != 30 {
			t.Errorf("seed %d: the session ended early with\n%s", seed, got[max(0, len(got)-300):])
		}
	}
}

func TestMalformedLogins(t *testing.T) {
	r := startRelay(t, nil)
	var valid []byte
	for _, message := range (script{
		&pgproto3.StartupMessage{ProtocolVersion: 3 << 16, Parameters: map[string]string{"user": r.db.User}},
		&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")},
		&pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")},
	}) {
		var err error
		valid, err = message.Encode(valid)
		must(t, err)
	}
	for seed := range uint64(300) {
		conn, err := net.Dial("tcp", r.address)
		must(t, err)
		sendAll(t, conn, damage(rand.New(rand.NewPCG(seed, 0)), valid))
		if r.ids.Load() != 0 {
			t.Fatalf("seed %d opened a session", seed)
		}
	}
}
