package load

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/shardway/shardway/internal/sqlerr"
)

// Rejects takes the rows that a load sets aside. It writes them as they were, in their order and under
// the input's header, so that they can be mended and loaded with the same options.
type Rejects struct {
	rows   *bufio.Writer
	report func(*BadRow)
}

// NewRejects returns a Rejects that writes to out, and calls report for each row.
func NewRejects(out io.Writer, report func(*BadRow)) *Rejects {
	return &Rejects{rows: bufio.NewWriter(out), report: report}
}

// start writes the header. The rows are in UTF-8, and a mark says so where the input was not.
func (r *Rejects) start(header []byte, mark bool) {
	if mark {
		_, _ = r.rows.WriteString(byteOrderMark) // errors stay until flush
	}
	r.write(header)
}

func (r *Rejects) write(line []byte) {
	_, _ = r.rows.Write(line)
	_ = r.rows.WriteByte('\n')
}

func (r *Rejects) add(rows []*BadRow) error {
	slices.SortFunc(rows, func(a, b *BadRow) int { return cmp.Compare(a.Line, b.Line) })
	for _, bad := range rows {
		r.write(bad.raw)
		r.report(bad)
	}
	return r.flush()
}

func (r *Rejects) flush() error {
	if err := r.rows.Flush(); err != nil {
		return fmt.Errorf("writing the rejected rows: %w", err)
	}
	return nil
}

// insideStatement matches where MySQL says that a value is, in a statement that the user never saw.
var insideStatement = regexp.MustCompile("( for column ('[^']*'|`[^ ]*`))? at row [0-9]+$")

// explain returns a database's error about a row with all that helps to mend it.
func explain(err error) error {
	e, ok := errors.AsType[*sqlerr.Error](err)
	if !ok {
		return err
	}
	whole := *e
	if whole.Message = insideStatement.ReplaceAllString(e.Message, ""); e.Detail != "" {
		whole.Message += fmt.Sprintf(" (%.200s)", e.Detail)
	}
	return &whole
}
