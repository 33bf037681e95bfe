package copyfmt

import (
	"cmp"
	"encoding/binary"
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

func badRow(line int64, format string, args ...any) error {
	return &write.RowError{Line: line, Err: badFormat(format, args...)}
}

func splitBinary(in *write.Input, width int, to write.RowTaker) error {
	if err := skipBinaryHead(in); err != nil {
		return err
	}
	for line := int64(1); in.Has(2); line++ {
		switch count := int(int16(binary.BigEndian.Uint16(in.Data))); {
		case count == -1 && in.Has(3):
			return badRow(line, "received copy data after EOF marker")
		case count == -1:
			return in.Failure(line)
		case count != width:
			return badRow(line, "row field count is %d, expected %d", count, width)
		}
		end, err := measureBinaryRow(in, width, line)
		if err == nil {
			err = to.AddRow(line, in.Data[2:end])
		}
		if err != nil {
			return err
		}
		in.Data = in.Data[end:]
	}
	return in.Failure(0)
}

func measureBinaryRow(in *write.Input, width int, line int64) (end int, err error) {
	end = 2
	for range width {
		if end += 4; !in.Has(end) {
			break
		}
		size := int(int32(binary.BigEndian.Uint32(in.Data[end-4:])))
		if size < -1 {
			return 0, badRow(line, "invalid field size")
		}
		end += max(size, 0)
	}
	if !in.Has(end) {
		return 0, cmp.Or(in.Failure(line), badRow(line, "unexpected EOF in COPY data"))
	}
	return end, nil
}

func skipBinaryHead(in *write.Input) error {
	const flagsAt, extensionAt = len(signature), len(signature) + 4
	bad := func(problem string) error { return cmp.Or(in.Failure(0), error(badFormat("%s", problem))) }
	switch {
	case !in.Has(flagsAt) || string(in.Data[:flagsAt]) != signature:
		return bad("COPY file signature not recognized")
	case !in.Has(extensionAt):
		return bad("invalid COPY file header (missing flags)")
	case binary.BigEndian.Uint16(in.Data[flagsAt:]) != 0:
		return bad("unrecognized critical flags in COPY file header")
	case !in.Has(len(binaryHead)) || in.Data[extensionAt] >= 0x80:
		return bad("invalid COPY file header (missing length)")
	}
	end := len(binaryHead) + int(binary.BigEndian.Uint32(in.Data[extensionAt:]))
	if !in.Has(end) {
		return bad("invalid COPY file header (wrong length)")
	}
	in.Data = in.Data[end:]
	return nil
}
