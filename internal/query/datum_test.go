package query_test

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/value"
)

func datum(text *query.Text) value.Datum {
	d, _ := text.Datum(&query.Expr{Kind: query.Literal, Span: text.All()}, []byte("taken"))
	return d
}

func TestDatum(t *testing.T) {
	for _, c := range []struct {
		syntax query.Syntax
		sql    string
		kind   value.Kind
		data   string
	}{
		{postgres, "-4", value.Integer, "-4"},
		{postgres, "- 5", value.Integer, "-5"},
		{postgres, "-(-4)", value.Integer, "4"},
		{postgres, "+.5", value.Decimal, ".5"},
		{postgres, "1e3", value.Decimal, "1e3"},
		{postgres, "null", value.Null, ""},
		{postgres, "True", value.Bool, "1"},
		{postgres, "$a$'$$$a$", value.String, "'$$"},
		{postgres, "0x1F", value.Unknown, ""},
		{postgres, "1_000", value.Unknown, ""},
		{postgres, "N'a'", value.Unknown, ""},
		{postgres, "X'41'", value.Unknown, ""},
		{postgres, `E'\u00e9'`, value.Unknown, ""},
		{mariaDB, "--1e3", value.Approximate, "1e3"},
		{mariaDB, "FALSE", value.Bool, "0"},
		{mariaDB, "0x141", value.Bytes, "\x01A"},
		{mariaDB, "b'101000001'", value.Bytes, "\x01A"},
		{mariaDB, "_latin1 'a'", value.String, "a"},
		{mariaDB, "_latin1 'é'", value.Unknown, ""},
		{mariaDB, "N'é'", value.Unknown, ""},
		{mariaDB, "_binary 'a'", value.Unknown, ""},
		{mariaDB, "_utf16 'aa'", value.Unknown, ""},
		{mariaDB, "_utf8mb4 0x41", value.Unknown, ""},
		{mariaDB, strings.Repeat("9", 90), value.Unknown, ""},
	} {
		if d := datum(lex(t, c.sql, c.syntax)); d.Kind != c.kind || string(d.Data) != c.data {
			t.Errorf("%s: got kind %d and %q", c.sql, d.Kind, d.Data)
		}
	}
}

func TestReadConstant(t *testing.T) {
	for _, c := range []struct {
		syntax    query.Syntax
		sql, data string
		kind      value.Kind
		isUTF8    bool
	}{
		{postgres, "'it''s'", "it's", value.String, false},
		{postgres, "NULL", "", value.Null, false},
		{postgres, "'1'::int", "", value.Unknown, false},
		{postgres, "now", "", value.Unknown, false},
		{mariaDB, "17", "17", value.Integer, false},
		{mariaDB, "_utf8mb4 x'C3A9'", "é", value.String, true},
		{mariaDB, "_utf8mb4 x'E9'", "", value.Unknown, false},
		{mariaDB, "_utf8mb4 x'41' COLLATE utf8mb4_bin", "", value.Unknown, false},
		{mariaDB, "_latin1 x'E9'", "", value.Unknown, false},
		{mariaDB, "", "", value.Unknown, false},
	} {
		if d, isUTF8 := c.syntax.ReadConstant(c.sql); d.Kind != c.kind || string(d.Data) != c.data || isUTF8 != c.isUTF8 {
			t.Errorf("%s: got kind %d, %q and %t", c.sql, d.Kind, d.Data, isUTF8)
		}
	}
}

// session is a connection in one escaping mode.
type session struct {
	syntax   query.Syntax
	setup    string
	prefixes []string
	// text and bytes ask for the hex digits of a constant.
	text, bytes string
}

func sessions(dialect string) []session {
	if dialect == "postgres" {
		standard := session{
			postgres, "SET standard_conforming_strings = on", []string{"", "E", "U&"},
			"SELECT encode(convert_to(%s, 'UTF8'), 'hex')", "SELECT encode(%s, 'hex')",
		}
		other := standard
		other.syntax.BackslashEscapes, other.setup = true, "SET standard_conforming_strings = off"
		return []session{standard, other}
	}
	standard := session{
		mariaDB, "SET sql_mode = ''", []string{"", "", "N", "_utf8mb4 "}, "SELECT LOWER(HEX(%s))", "SELECT LOWER(HEX(%s))",
	}
	other := standard
	other.syntax.BackslashEscapes, other.syntax.ANSIQuotes = false, true
	other.setup = "SET sql_mode = 'NO_BACKSLASH_ESCAPES,ANSI_QUOTES'"
	return []session{standard, other}
}

// TestConstantsAgainstServers checks that constants are read and written as the servers read them.
func TestConstantsAgainstServers(t *testing.T) {
	for _, dialect := range testdb.Dialects {
		database := testdb.Create(t, dialect, 0)
		for _, s := range sessions(dialect) {
			t.Run(s.setup, func(t *testing.T) {
				db := database.Open(t)
				db.SetMaxOpenConns(1)
				if _, err := db.ExecContext(t.Context(), s.setup); err != nil {
					t.Fatal(err)
				}
				s.checkDecoding(t, db)
				for _, text := range []string{"", "it's", `\'; --`, "é😀\\", "a\nb"} {
					expect(t, db, s.text, s.syntax.QuoteString(text), text)
					expect(t, db, s.bytes, string(s.syntax.AppendBytes(nil, []byte(text+"\x00\xff"))), text+"\x00\xff")
					name := s.syntax.QuoteName("n`\"" + strings.ReplaceAll(text, "😀", ""))
					expect(t, db, s.text+" FROM (SELECT 'x' AS "+name+") t", name, "x")
				}
			})
		}
	}
}

func expect(t *testing.T, db *sql.DB, format, constant, want string) {
	t.Helper()
	var got string
	if err := db.QueryRowContext(t.Context(), fmt.Sprintf(format, constant)).Scan(&got); err != nil {
		t.Errorf("%s: %v", constant, err)
	} else if got != hex.EncodeToString([]byte(want)) {
		t.Errorf("%s: the server has %s, not %x", constant, got, want)
	}
}

func (s session) checkDecoding(t *testing.T, db *sql.DB) {
	pieces := []string{
		"a", "é", "''", `"`, `\\`, `\'`, `\n`, `\b`, `\f`, `\Z`, `\%`, `\_`, `\q`, `\x41`, `\x`, `\101`, `\0041`, `\u0041`,
		`\+000041`, "'\n'", "' -- c\n '", "' '", `' "b""" '`, "1", "/*", ";",
	}
	const seed, tries = 1, 400
	random, decoded := rand.New(rand.NewPCG(seed, 0)), 0
	for range tries {
		constant := s.prefixes[random.IntN(len(s.prefixes))] + "'"
		for range random.IntN(4) {
			constant += pieces[random.IntN(len(pieces))]
		}
		constant += "'"
		text, err := query.Lex(constant, s.syntax)
		if err != nil || len(text.Tokens) > 1 || s.syntax.BackslashEscapes && constant[0] == 'U' {
			continue
		}
		if d := datum(text); d.Kind == value.String {
			decoded++
			expect(t, db, s.text, constant, string(d.Data))
		}
	}
	if decoded < tries/3 {
		t.Errorf("only %d of %d constants were decoded", decoded, tries)
	}
}
