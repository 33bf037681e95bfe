package load_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/shardway/shardway/internal/load"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const (
		clean = "n,name,note\n1,Zoë,\"a, \"\"b\"\";\r\nc\"\n2,\"\",\n3,5\" disk ,\\N\n"
		want  = "1|Zoë|a, \"b\";\r\nc;2||NULL;3|5\" disk |\\N"
	)
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write([]byte(clean))
	_ = packer.Close()
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	western, _ := charmap.Windows1252.NewEncoder().String(clean)
	with := func(pairs ...string) string {
		return strings.NewReplacer(append([]string{"a, ", "a, ", "\r\nc", "\r\nc"}, pairs...)...).Replace(clean)
	}
	eachDialect(t, "  person: {strategy: hash}\n", func(r rig) {
		r.Must("CREATE TABLE person (n int PRIMARY KEY, name varchar(9), note text)")
		for name, input := range map[string]string{
			"clean": clean, "semicolons": with(",", ";"), "tabs": with(",", "\t"), "spaced": with(",", ", "),
			"CRLF": with("\n", "\r\n"), "CR": with("\n", "\r"), "no last line end": strings.TrimSuffix(clean, "\n"),
			"BOM": "\ufeff" + clean, "UTF-16": wide, "gzip": packed.String(), "western": western,
			"header": with("n,name,note", ` N ,"Name", NOTE `), "empty rows": with("\n", "\n\n  \n,,\n"),
			"title": "name\nSaved \"today, by: me\nsep=,\n\n" + clean, "last separator": with("\n", ",\n"),
			"order":   "note,name,n\n\"a, \"\"b\"\";\r\nc\",Zoë,1\n,\"\", 2 \n\\N,5\" disk ,\"3\"\n",
			"wrapped": with("n,name,note", "n,\"name\n\",note"),
			"ignored": with("note\n", "note,remark\n", "\n", ",x\n"),
		} {
			o := load.Options{Table: "person", Ignore: []string{"Remark"}}
			if name == "western" {
				o.Encoding = charmap.Windows1252
			}
			if _, err := r.load(o, input); err != nil || rows(r.Client, "SELECT * FROM person") != want {
				r.t.Errorf("%s: %v, and the rows %q", name, err, rows(r.Client, "SELECT * FROM person"))
			}
			r.Must("DELETE FROM person")
		}
		for input, cause := range map[string]string{
			"":                            "empty",
			"n,\"name\n\"\nx,a\n":         "line 3, column n",
			"1,a,b\n":                     "add a header",
			"n,nmae\n1,a\n":               `no column "nmae"`,
			"n,name,Name\n":               "twice",
			western:                       "line 2, column name: \"Zo\\xeb\" is not UTF-8",
			wide[2:]:                      "--encoding",
			packed.String()[:40]:          "unexpected EOF",
			"PK\x03\x04":                  "Save or unpack it as CSV",
			clean + "4,\"open,\n5,a,b\n":  "line 6: a quote is not closed",
			clean + "4,\"a\"b,c\n":        "line 6, column name",
			clean + "4,a\n":               "line 6, column note",
			clean + "4,1,234,\n":          "line 6: the row has 4 fields",
			clean + clean:                 "line 6: the row repeats the header",
			"n,name,\n1,a,b\n":            "no name in the header",
			"n,name\n1,a\n\nTotal,1\n":    `line 4, column n: "Total" is not a number`,
			"n,name\n\\N,a\n":             `--null '\N'`,
			"n,name\n1,ten letters\n2,\n": "has 11 characters",
		} {
			r.mustFail(load.Options{Table: "person"}, input, cause)
		}
		r.expect("SELECT count(*) FROM person", "0")

		r.mustLoad(load.Options{Table: "person", Null: `\N`}, "n,name,note\n1,\\N,\n2,\"\\N\",x\n")
		r.expect("SELECT * FROM person", `1|NULL|;2|\N|x`)

		const quoted = "\"n\",\"name\"\n\"1\",\"\"\n2, b\n"
		if s := r.mustLoad(load.Options{Table: "person", Op: load.Update}, quoted); s.Notes != (load.Notes{Blank: 1, Padded: 1}) {
			r.t.Errorf("noted %+v", s.Notes)
		}
		r.expect("SELECT name FROM person", "; b")
		r.mustLoad(load.Options{Table: "person", Op: load.Update, Null: `""`}, quoted)
		r.expect("SELECT name FROM person", " b;NULL")

		var set rejected
		o := load.Options{Table: "person", Encoding: charmap.Windows1252, Rejects: set.rejects()}
		r.mustLoad(o, "n,name\nseven,Zo\xeb\n")
		r.mustLoad(o, strings.Replace(set.file.String(), "seven", "7", 1))
		r.expect("SELECT name FROM person WHERE n = 7", "Zoë")
	})
}

// fields is, for some column types, fields and what becomes of them: the value that is stored or, after
// "!", part of the error. A type is "PostgreSQL's/MySQL's" where they differ, and "-" where one has none.
var fields = []struct {
	column  string
	options load.Options
	cases   []string
}{
	{"int", load.Options{}, []string{
		" 12 ", "12", "+7", "7", "−7", "-7", "12.0", "12", "1.2e3", "1200", `""`, "NULL", "-2147483648", "-2147483648", "1.5", "!rounded",
		`"1,234"`, "!ambiguous", "1.000", "!--decimal", "2147483648", "!out of range", "12 kg", "!not a number", "0x10", "!not a number",
		"true", "!not a number", "(5)", "!not a number", "NULL", "!--null", "-", "!not a number",
	}},
	{"bigint", load.Options{}, []string{"9223372036854775807", "9223372036854775807", "1.23457E+11", "!spreadsheet", "1e12", "1000000000000"}},
	{"-/tinyint unsigned", load.Options{}, []string{"255", "255", "256", "!out of range", "-1", "!out of range", "+1", "1", "-0", "0"}},
	{"decimal(6,2)", load.Options{}, []string{
		"1.5", "1.50", "0.2500", "0.25", ".5", "0.50", "1.005", "!more decimals", "1.230", "!--decimal", `"1,5"`, "!ambiguous", "12345", "!line",
		"1e-2", "0.01", "1e-3", "!rounded",
	}},
	{"decimal(8,2)", load.Options{Decimal: ','}, []string{`"1.234,5"`, "1234.50", "\"1\u00a0234,5\"", "1234.50", "1.234", "1234.00", "1.5", "!comma"}},
	{"decimal(8,2)", load.Options{Decimal: '.'}, []string{`"1,234.5"`, "1234.50", "1.230", "1.23", `"12,34"`, "!not a number"}},
	{"real/float", load.Options{}, []string{"0.1", "0.1", "16777217", "!rounded", "1e39", "!out of range", "1e-60", "!out of range", "n/a", "!not a number"}},
	{"double precision/-", load.Options{}, []string{"NaN", "NaN", "-Infinity", "-Infinity"}},
	{"-/double(5,1)", load.Options{}, []string{"1.5", "1.5", "1.55", "!rounded", "NaN", "!not a number"}},
	{"boolean/-", load.Options{}, []string{"TRUE", "t", "no", "f", "1", "t", "2", "!neither"}},
	{"-/boolean", load.Options{}, []string{"TRUE", "1", "false", "0", "maybe", "!not a number"}},
	{"-/bit(8)", load.Options{}, []string{"65", "A", "0b1000010", "B", "101", "!0b", "256", "!out of range"}},
	{"-/year", load.Options{}, []string{"2026", "2026", "69", "!four digits"}},
	{"date", load.Options{}, []string{
		"2026-03-04", "2026-03-04", "2026/3/4", "2026-03-04", "20260304", "2026-03-04", "4 Mar 2026", "2026-03-04", `"March 4, 2026"`, "2026-03-04",
		"2026-03-04T00:00:00", "2026-03-04", "03/04/2026", "!--date-order", "26-03-04", "!not a date", "2026-02-29", "!calendar", "2026-00-10", "!calendar",
		"2026-03-04 10:00:00", "!would drop", "46085", "!not a date", "today", "!not a date",
	}},
	{"date", load.Options{DateOrder: load.DayFirst}, []string{"03/04/2026", "2026-04-03", "31.1.2024", "2024-01-31", "1/31/2024", "!calendar"}},
	{"date", load.Options{DateOrder: load.MonthFirst}, []string{"03/04/2026", "2026-03-04"}},
	{"timestamp(0)/datetime", load.Options{}, []string{
		"2026-03-04T10:20", "2026-03-04 10:20:00", "2026-03-04 12:05:00.000 AM", "2026-03-04 00:05:00", "2026-03-04 10:20:30.5", "!rounded",
		"2026-03-04T10:20:30Z", "!time zone", "2026-03-04 24:00:00", "!time of day",
	}},
	{"time(0)", load.Options{}, []string{"9:30", "09:30:00", "1:05 pm", "13:05:00", "930", "!time of day", "09:30:00.1", "!rounded"}},
	{"timetz(1)/-", load.Options{}, []string{"09:30:00.50+01", "09:30:00.5+01", "09:30:00.55+01", "!rounded"}},
	{"interval(0)/-", load.Options{}, []string{"1.5 days", "1 day 12:00:00", "00:00:01.5", "!rounded", "1.5 seconds", "!rounded"}},
	{"interval day/-", load.Options{}, []string{
		"3", "3 days", "1 year 2 mons 3 days 00:00:00", "1 year 2 mons 3 days", "P1M2W", "1 mon 14 days", "P1DT0S", "1 day", "2 days ago", "-2 days", "1-2 3", "1 year 2 mons 3 days",
		"1 day 02:00", "!whole day", "36 hours", "!whole day", "1.5", "!whole day", "1.5 weeks", "!whole day", "P1DT5M", "!whole day", "1d 5m", "!whole day", "P15e-1D", "!whole day",
		"P0000-00-01T05", "!whole day",
	}},
	{"interval year/-", load.Options{}, []string{"2-0", "2 years", "1 decade", "10 years", "1-6", "!whole year", "P6M", "!whole year", "5 milliseconds", "!whole year"}},
	{"interval hour to minute/-", load.Options{}, []string{"1:30", "01:30:00", "PT90M", "01:30:00", "1:30:05", "!whole minute", "1:30.5", "!whole minute", "1h 2s", "!whole minute"}},
	{"interval day to second(1)/-", load.Options{}, []string{"1 0:0:1.5", "1 day 00:00:01.5", "0:0:1.55", "!rounded"}},
	{"interval minute to second/-", load.Options{}, []string{"1:30", "00:01:30"}},
	{"interval month[]/-", load.Options{}, []string{"{2}", `{"2 mons"}`, `"{1,3 days}"`, "!whole month"}},
	{"decimal(4,1)[]/-", load.Options{Decimal: ','}, []string{`"{{1.5, NULL},{""2"",3}}"`, "{{1.5,NULL},{2.0,3.0}}", "[0:0]={1}", "[0:0]={1.0}", "{}", "{}", `"{1,2.55}"`, `!"2.55"`}},
	{"text[]/-", load.Options{}, []string{`"{a b,"" c""}"`, `{"a b"," c"}`}},
	{"daterange/-", load.Options{}, []string{
		`"[2026-03-04,4 Apr 2026)"`, "[2026-03-04,2026-04-04)", `"(,2026-03-04)"`, "(,2026-03-04)", "empty", "empty", `"[03/04/2026,)"`, "!--date-order", `"[2026-03-04 10:00,)"`, "!would drop",
	}},
	{"-/tinytext CHARACTER SET latin1", load.Options{}, []string{"é", "é", strings.Repeat("é", 255) + " ", "!256 characters"}},
	{"varchar(3)", load.Options{}, []string{"äöü", "äöü", " a ", " a ", `""`, "", "", "NULL", "abcd", "!4 characters", "abc ", "!4 characters"}},
	{"varchar(3) NOT NULL", load.Options{}, []string{`""`, "", "", `!Write ""`}},
	{"-/varchar(3) CHARACTER SET latin1", load.Options{}, []string{"é", "é", "歌", "!line"}},
	{"text/-", load.Options{}, []string{"a\x00", "!line"}},
	{"-/enum('2','a','b')", load.Options{}, []string{"2", "2", " b", "b", "1", "!not a label", "c", "!line", `""`, "!line"}},
	{"bytea/-", load.Options{}, []string{`\x4142`, `\x4142`, `a\b`, `\x615c62`, `\x4`, "!hex"}},
	{"-/varbinary(3)", load.Options{}, []string{`0x4142`, "AB", `a\b`, `a\b`, "abcd", "!4 bytes"}},
}

func TestValuesAreNeverMisread(t *testing.T) {
	eachDialect(t, "", func(r rig) {
		for i, f := range fields {
			column := f.column
			if onPostgres, onMySQL, differs := strings.Cut(column, "/"); differs {
				column = r.pick(onPostgres, onMySQL)
			}
			if column == "-" {
				continue
			}
			o, input := f.options, "n,v\n"
			o.Table = fmt.Sprint("t", i)
			r.Must("CREATE TABLE " + o.Table + " (n int PRIMARY KEY, v " + column + ")")
			for n := 0; n < len(f.cases); n += 2 {
				input += fmt.Sprintf("%d,%s\n", n, f.cases[n])
			}
			for _, o.Op = range []load.Op{load.Insert, load.InsertUpdate} {
				var set rejected
				o.Rejects = set.rejects()
				r.mustLoad(o, input)
				got := map[string]string{}
				for _, row := range r.Must("SELECT n, v FROM " + o.Table).Rows {
					got[row[0]] = strings.ReplaceAll(row[1], null, "NULL")
				}
				for _, bad := range set.rows {
					got[fmt.Sprint(2*(bad.Line-2))] = "!" + bad.Error()
				}
				for n := 0; n < len(f.cases); n += 2 {
					got, want := got[fmt.Sprint(n)], f.cases[n+1]
					if cause, fails := strings.CutPrefix(want, "!"); got != want && (!fails || !strings.HasPrefix(got, "!") || !strings.Contains(got, cause)) {
						r.t.Errorf("%s of %s into %s: got %q, want %q", o.Op, f.cases[n], column, got, want)
					}
				}
			}
		}
	})
}

func TestInstantsKeepTheirZone(t *testing.T) {
	eachDialect(t, "  event: {strategy: hash}\n", func(r rig) {
		r.Must("CREATE TABLE event (at " + r.pick("timestamptz", "timestamp(1)") + " PRIMARY KEY, n int)")
		input := "at,n\n1971-01-01T02:00:00.5+02:00,1\n1971-01-01 00:00:00.50Z,2\n"
		r.mustLoad(load.Options{Table: "event", Op: load.InsertUpdate}, input)
		r.expect("SELECT "+r.pick("extract(epoch FROM at)::numeric(9, 1)", "unix_timestamp(at)")+", n FROM event", "31536000.5|2")
	})
}

func TestATotalsRowIsNotData(t *testing.T) {
	eachDialect(t, "  sale: {strategy: hash}\n", func(r rig) {
		r.Must("CREATE TABLE sale (firm varchar(20) PRIMARY KEY, amount decimal(8, 2))")
		const sales = "firm,amount\nEsso,0.10\nShell,0.20\n"
		r.mustFail(load.Options{Table: "sale"}, sales+"Grand Total,0.30\n,\n", "line 4, column amount", "total of the rows above")
		var set rejected
		r.mustLoad(load.Options{Table: "sale", Rejects: set.rejects()}, sales+"Eni,1 t\nTotal,1.30\n")
		r.expect("SELECT firm FROM sale", "Esso;Shell")
		r.mustLoad(load.Options{Table: "sale", Op: load.InsertUpdate}, sales+"Total,0.40\n")
		r.expect("SELECT * FROM sale", "Esso|0.10;Shell|0.20;Total|0.40")
	})
}

func TestRejectsDoNotHideADecimalComma(t *testing.T) {
	eachDialect(t, "", func(r rig) {
		r.Must("CREATE TABLE part (n int PRIMARY KEY, weight decimal(9, 3))")
		const input = "n;weight\n1;1.234\n2;1,5\n"
		r.mustFail(load.Options{Table: "part", Rejects: new(rejected).rejects()}, input, `"1.234" may mark thousands`, "--decimal")
		r.mustFail(load.Options{Table: "PART"}, input, `spells it "part"`)
		r.mustLoad(load.Options{Table: "part", Decimal: ',', Rejects: new(rejected).rejects()}, input)
		r.expect("SELECT * FROM part", "1|1234.000;2|1.500")
	})
}
