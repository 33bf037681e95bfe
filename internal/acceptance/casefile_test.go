package acceptance

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/testdb"
)

type caseFile struct {
	others string // lines of the configuration
	shards int
	tables []tableEntry
	cases  []testCase
}

// tableEntry is one entry of the configuration's "tables", in YAML.
type tableEntry struct{ name, placement string }

type testCase struct {
	title string
	steps []Step
}

func (f *caseFile) settings() string {
	text := "tables:\n"
	for _, t := range f.tables {
		text += fmt.Sprintf("  %s: %s\n", t.name, t.placement)
	}
	return text + f.others
}

// readCaseFile leaves out what is marked as for other servers.
func readCaseFile(path string, server testdb.Release) (*caseFile, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r := caseReader{server: server, file: caseFile{shards: usualShards}}
	for i, line := range strings.Split(string(text), "\n") {
		if err := r.read(i+1, line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if r.next.SQL != "" {
		return nil, fmt.Errorf("%s: the last statement has no ';'", path)
	}
	return &r.file, nil
}

type caseReader struct {
	file  caseFile
	next  Step
	binds [][]any

	server testdb.Release
	// otherStep and otherCase say that the next statement, or the rest of the case, is for other servers.
	otherStep, otherCase bool
}

// spellings is a piece of a line that PostgreSQL and MySQL spell differently.
var spellings = regexp.MustCompile(`<<(.*?)~(.*?)>>`)

func (r *caseReader) isPostgres() bool { return !r.server.MariaDB && !r.server.MySQL }

func (r *caseReader) fits(servers string) (bool, error) {
	if servers == "postgres" || servers == "not postgres" {
		return r.isPostgres() == (servers == "postgres"), nil
	}
	return r.server.Fits(servers)
}

func (r *caseReader) read(number int, line string) error {
	if r.isPostgres() {
		line = spellings.ReplaceAllString(line, "$1")
	} else {
		line = spellings.ReplaceAllString(line, "$2")
	}
	if r.next.SQL == "" {
		if directive, ok := strings.CutPrefix(line, "--"); ok {
			return r.directive(strings.TrimSpace(directive))
		}
		if strings.TrimSpace(line) == "" {
			return nil
		}
		r.next.line = number
	}
	r.next.SQL += line + "\n"
	if strings.HasSuffix(strings.TrimSpace(line), ";") {
		r.endStatement()
	}
	return nil
}

func (r *caseReader) directive(text string) error {
	word, value, _ := strings.Cut(text, ": ")
	switch name, isTable := strings.CutPrefix(word, "table "); {
	case r.otherStep && (isTable || word == "setting" || word == "shards"):
		r.otherStep = false
	case isTable && strings.HasPrefix(value, "{"):
		r.file.tables = append(r.file.tables, tableEntry{name, value})
	case word == "case":
		r.file.cases = append(r.file.cases, testCase{title: value})
		r.otherCase = false
	case word == "only":
		fits, err := r.fits(value)
		r.otherStep = !fits
		return err
	case word == "case only":
		fits, err := r.fits(value)
		r.otherCase = !fits
		return err
	case word == "shards":
		_, err := fmt.Sscan(value, &r.file.shards)
		return err
	case word == "setting":
		r.file.others += value + "\n"
	case word == "binary":
		r.next.Binary = true
	case word == "on":
		r.next.Connection = value
	case word == "keep":
		r.next.Keep = value
	case word == "fails" && r.next.Expect != Refused:
		r.next.Expect = Fails
	case word == "refused":
		r.next.Expect = Refused
	case word == "or refused":
		r.next.OrRefused = true
	case word == "more warnings":
		r.next.MoreWarnings = true
	case word == "input":
		data, err := strconv.Unquote(value)
		r.next.Input = Text(data)
		return err
	case word == "bind":
		decoder := json.NewDecoder(strings.NewReader(value))
		decoder.UseNumber()
		r.binds = append(r.binds, nil)
		return decoder.Decode(&r.binds[len(r.binds)-1])
	}
	return nil
}

func (r *caseReader) endStatement() {
	defer func() { r.next, r.binds, r.otherStep = Step{}, nil, false }()
	if r.otherStep || r.otherCase {
		return
	}
	if len(r.file.cases) == 0 {
		r.file.cases = append(r.file.cases, testCase{title: "set-up"})
	}
	c := &r.file.cases[len(r.file.cases)-1]
	r.next.SQL = strings.TrimSuffix(strings.TrimSpace(r.next.SQL), ";")
	if len(r.binds) == 0 {
		c.steps = append(c.steps, r.next)
	}
	for _, args := range r.binds {
		r.next.Prepared, r.next.Args = true, args
		c.steps = append(c.steps, r.next)
	}
}
