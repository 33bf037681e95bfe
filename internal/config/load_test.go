package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/cockroachdb/datadriven"
)

// head is three lines that make a valid file.
const head = "database: shop\nusers: {app: hunter2}\nshards: {a: postgres://o:hunter2@a/shop, b: postgres://o:hunter2@b/shop}\n"

func load(t *testing.T, data string) (*Config, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("f.yaml", []byte(data), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load("f.yaml")
}

func describe(c *Config, err error) string {
	if err != nil {
		return err.Error()
	}
	out := fmt.Sprintf("%s %s %s %v %v %d %v\n", c.Dialect, c.Listen, c.Database, c.Users, c.Partitions, c.GatherLimit, c.TLS)
	for _, s := range c.Shards {
		out += fmt.Sprintln(s)
	}
	for _, table := range c.Tables {
		out += fmt.Sprintln(table)
	}
	return out
}

// TestLoad runs the cases in testdata: "load" takes a whole file, and "add" what follows head.
// Their arguments set the environment. Every password in them is hunter2.
func TestLoad(t *testing.T) {
	folder, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	datadriven.Walk(t, folder, func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			for _, arg := range d.CmdArgs {
				t.Setenv(arg.Key, arg.Vals[0])
			}
			if d.Cmd == "add" {
				d.Input = head + d.Input
			}
			c, err := load(t, d.Input)
			if err != nil && strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: the error shows a password: %v", d.Pos, err)
			}
			return describe(c, err)
		})
	})
}

func TestEnvironmentStaysText(t *testing.T) {
	const secret = "a b+c:/?#@%41&=\"' {x}, ${Y}\n- é"
	t.Setenv("SECRET", secret)
	t.Setenv("LOGIN", "o:"+secret)
	c, err := load(t, `{database: d, users: {app: ${SECRET}},
shards: {a: postgres://o:${SECRET}@h/a, b: "postgres://${LOGIN}@h/b?sslpassword=${SECRET}"}}`)
	if err != nil {
		t.Fatal(err)
	}
	got := []string{c.Users["app"]}
	for _, s := range c.Shards {
		u, err := url.Parse(s.URL)
		if err != nil {
			t.Fatal(err)
		}
		password, _ := u.User.Password()
		got = append(append(got, password), u.Query()["sslpassword"]...)
	}
	if want := []string{secret, secret, secret, secret}; fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEncodings(t *testing.T) {
	const text = head + "tables:\n  café: {strategy: hash}\n"
	wide := func(order binary.AppendByteOrder, s string) string {
		var out []byte
		for _, unit := range utf16.Encode([]rune(s)) {
			out = order.AppendUint16(out, unit)
		}
		return string(out)
	}
	want, windows := describe(load(t, text)), "\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")
	for i, data := range []string{
		windows, wide(binary.LittleEndian, windows), wide(binary.BigEndian, windows),
		wide(binary.LittleEndian, text), wide(binary.BigEndian, text),
	} {
		if got := describe(load(t, data)); got != want {
			t.Errorf("encoding %d: got %s, want %s", i, got, want)
		}
	}
}

func TestUnreadable(t *testing.T) {
	for want, data := range map[string]string{
		"f.yaml:4: the line holds bytes that are not text": head + "# caf\xe9",
		"f.yaml: the file is larger than 4 MB":             strings.Repeat("#", maxFileSize+1),
		"f.yaml:1: this is not YAML":                       strings.Repeat("[", 100_000),
	} {
		if got := describe(load(t, data)); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if _, err := Load("missing.yaml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gives %v", err)
	}
}
