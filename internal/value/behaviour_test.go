package value_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

func (s *server) newType(t *testing.T, columnType string) *value.Type {
	t.Helper()
	s.must(t, "DROP TABLE IF EXISTS t")
	s.must(t, "CREATE TEMPORARY TABLE t (k %s)", columnType)
	return s.describe(t, "t")
}

// Each case is a column type, an expression, and whether one key is all that can equal it.
func TestComparedSQLNarrowsWhereItCan(t *testing.T) {
	for dialect, cases := range map[string][]string{
		"postgres": {
			"int | 2 * 3 | one", "bigint | 3::float8 | one", "bigint | 1e17::float8 | many", "numeric | 1.5 + 1 | one",
			"numeric | 1.5::float8 | many", "text | lower('A') | one", "char(3) | 'a'::varchar | one",
			"varchar | 'a'::char(3) | many", "timestamptz | '2024-03-17 21:00' | one", "timestamp | now() | many",
			"date | date '2024-03-17' | one", "uuid | md5('')::uuid | one", "inet | '::1' | one", "float8 | 1 + 1 | one",
		},
		"mysql": {
			"int | 0x0B | one", "int | '4abc' | one", "bigint unsigned | ~4 | one", "bigint | 1e17 | many",
			"int | CURDATE() | many", "varchar(9) | LOWER('É') | one", "varchar(9) | 3 + 4 | many", "varchar(9) | UUID() | many",
			"varchar(9) | 'a' COLLATE utf8mb4_bin | many", "binary(2) | UNHEX('A4A4') | one", "date | 20240301 | one",
			"timestamp NULL | '2024-03-01 12:00:00' | one", "enum('a','b') | 'B' | one", "uuid | UUID() | one",
		},
	} {
		s := connect(t, dialect)
		for _, line := range cases {
			parts := strings.Split(respell(t, dialect, line), " | ")
			typ := s.newType(t, parts[0])
			_, verdict, err := s.ask(s.ComparedSQL(typ), typ, constant{sql: parts[1]})
			if err != nil || (verdict == value.Known) != (parts[2] == "one") {
				t.Errorf("%s: %s: the verdict is %d (%v)", dialect, line, verdict, err)
			}
		}
	}
}

// Each case is a column type and an expression around the next value of a sequence.
func TestLiteralSQLEvaluatesOnce(t *testing.T) {
	for dialect, cases := range map[string][]string{
		"postgres": {
			"int | nextval('s')", "text | nextval('s')", "float8 | nextval('s') / 3.0", "int[] | ARRAY[nextval('s')]",
			"timestamptz | to_timestamp(nextval('s'))",
		},
		"mysql": {
			"int | NEXTVAL(s)", "int | NEXTVAL(s) * 0.5e0", "int | CONCAT(NEXTVAL(s))", "decimal(9,2) | NEXTVAL(s) / 3",
			"double | NEXTVAL(s)", "text | CONCAT(NEXTVAL(s), 'é')", "text | NEXTVAL(s)", "blob | CHAR(NEXTVAL(s))",
			"datetime | FROM_UNIXTIME(NEXTVAL(s))", "date | SEC_TO_TIME(NEXTVAL(s))", "geometry | POINT(NEXTVAL(s), 1)",
		},
	} {
		s, next := connect(t, dialect), respell(t, dialect, "SELECT NEXTVAL(s)")
		s.must(t, "%s", respell(t, dialect, "CREATE SEQUENCE s"))
		if !s.mysql {
			next = "SELECT nextval('s')"
			s.must(t, "SET extra_float_digits = 0")
		}
		for _, line := range cases {
			columnType, x, _ := strings.Cut(respell(t, dialect, line), " | ")
			sql := fill(s.LiteralSQL(s.newType(t, columnType)), x)
			before, _ := value.ParseInt(s.must(t, "%s", next)[0][0])
			s.must(t, "SELECT %s", sql)
			if after, _ := value.ParseInt(s.must(t, "%s", next)[0][0]); after != before+2 {
				t.Errorf("%s: %s: evaluated %d times", dialect, line, after-before-1)
			}
		}
	}
}

func TestLiteralSQLKeepsTheErrorsOfAssignment(t *testing.T) {
	for dialect, cases := range map[string][]string{
		"postgres": {"varchar(3) | 'abcd'", "char(3)[] | ARRAY['abcd']", "bit(2) | B'101'"},
		"mysql":    {"varchar(3) | 'abcd'", "tinyint | 100 * 3", "int | '4abc'", "date | 'junk'", "char(1) CHARSET latin1 | '漢'"},
	} {
		s := connect(t, dialect)
		for _, line := range cases {
			columnType, x, _ := strings.Cut(line, " | ")
			literal := s.must(t, "SELECT %s", fill(s.LiteralSQL(s.newType(t, columnType)), x))[0][0]
			if err := shard.Exec(s.conn, "INSERT INTO t VALUES ("+string(literal)+")"); !shard.IsServerError(err) {
				t.Errorf("%s: %s: assigning %s gave %v", dialect, line, literal, err)
			}
		}
	}
}

func TestLiteralSQLRestoresSettings(t *testing.T) {
	s := connect(t, "postgres")
	sql := fill(s.LiteralSQL(s.newType(t, "float8")), "0.1")
	if err := shard.Exec(s.conn, "BEGIN", "SET extra_float_digits = -1", "SET DateStyle = 'SQL, DMY'", "SELECT "+sql); err != nil {
		t.Fatal(err)
	}
	got := s.must(t, "SELECT current_setting('extra_float_digits') || ' ' || current_setting('DateStyle')")[0][0]
	if string(got) != "-1 SQL, DMY" {
		t.Errorf("the settings are %s", got)
	}
}

func TestZeroIsWhatMySQLStores(t *testing.T) {
	s := connect(t, "mysql")
	for _, columnType := range []string{
		"int", "decimal(5,2)", "year", "bit(3)", "double", "char(3)", "char(3) COLLATE utf8mb4_uca1400_as_cs", "binary(3)",
		"blob", "date", "time", "datetime(2)", "char(3) COLLATE utf8mb4_uca1400_as_ci", "enum('b','a')", "uuid", "inet4", "inet6",
	} {
		typ := s.newType(t, respell(t, "mysql", columnType+" NOT NULL"))
		s.must(t, "INSERT IGNORE INTO t VALUES (NULL), (/*M! DEFAULT */ /*!80000 NULL */)")
		zero, _ := s.Zero(nil, typ)
		for _, row := range s.must(t, "SELECT %s FROM t", fill(s.ColumnSQL(typ), "k")) {
			if want, _ := s.Parse(nil, typ, row[0]); !bytes.Equal(zero, want) {
				t.Errorf("%s: Zero gave %x, the row has %x", columnType, zero, want)
			}
		}
	}
}

func TestMySQLResultsIgnoreCharacterSets(t *testing.T) {
	s := connect(t, "mysql")
	typ := s.newType(t, "varchar(9)")
	sql := "SELECT " + fill(s.StoredSQL(typ)+", "+s.ComparedSQL(typ)+", "+s.LiteralSQL(typ), "_utf8mb4 x'c3a9'")
	want := bytes.Join(s.must(t, "%s", sql)[0], nil)
	for _, setting := range []string{"character_set_results = utf16", "character_set_connection = utf32", "NAMES binary", "sql_mode = ORACLE"} {
		s.must(t, "SET %s", respell(t, "mysql", setting))
		if got := bytes.Join(s.must(t, "%s", sql)[0], nil); !bytes.Equal(got, want) {
			t.Errorf("with %s: got %q, want %q", setting, got, want)
		}
	}
}
