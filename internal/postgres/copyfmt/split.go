package copyfmt

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/write"
)

// splitter implements write.Splitter.
type splitter struct {
	*write.Transfer
	options options
}

// Split returns the splitter of a COPY FROM.
func Split(t *write.Transfer) (write.Splitter, error) {
	o, err := readOptions(t)
	if err != nil {
		return nil, err
	}
	s := &splitter{t, o}
	if s.matchesHeader() { // the trial has no header
		t.Stmt.Replace(o["header"].span, "true")
	}
	if freeze := o["freeze"]; freeze.isOn() && t.Table.Triggers { // the trial runs behind a savepoint
		off := "false"
		if t.Stmt.Text.Is(freeze.span.From, "FREEZE") { // the old syntax
			off = ""
		}
		t.Stmt.Replace(freeze.span, off)
	}
	return s, nil
}

func (s *splitter) matchesHeader() bool {
	return strings.EqualFold(s.options["header"].or(""), "match")
}

func (s *splitter) Trial() []byte {
	if s.options.isBinary() {
		return []byte(binaryHead + binaryTail)
	}
	return nil
}

func (s *splitter) Start() (write.Format, error) {
	freeze := s.options["freeze"].isOn()
	if len(s.Columns) == 0 {
		return nil, sqlerr.Refuse("Use INSERT ... DEFAULT VALUES.", "COPY into table %q needs a column", s.Table.Label)
	}
	if s.options.isBinary() {
		return binaryFormat{freeze: freeze}, nil
	}
	encoding, err := s.options.encoding(s.Transfer)
	return textFormat{encoding: encoding, freeze: freeze}, err
}

func (s *splitter) Split(in *write.Input, to write.RowTaker) error {
	if s.options.isBinary() {
		return splitBinary(in, len(s.Columns), to)
	}
	return s.splitLines(in, to)
}

// Explain gives the errors of rows that no shard raised the context that the server gives its own.
func (s *splitter) Explain(err error) error {
	bad, ok := errors.AsType[*write.RowError](err)
	if row, _ := locate(err); !ok || row > 0 {
		return err
	}
	e := *sqlerr.From(bad.Err)
	where := fmt.Sprintf("COPY %s, line %d", s.Table.Name.Name, bad.Line)
	if bad.Column != "" {
		where += ", column " + bad.Column
	}
	fields := map[byte]string{}
	maps.Copy(fields, e.Fields)
	delete(fields, positionField) // in a query of shardway's own
	fields[whereField], e.Fields = where, fields
	return &e
}
