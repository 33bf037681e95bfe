package acceptance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/jackc/pgx/v5/pgconn"
)

var copiesOut = regexp.MustCompile(`(?is)^COPY\b.*\bTO\s+STDOUT\b`)

// streams reports whether a step sends or takes rows in bulk.
func (s Step) streams() bool { return s.Input != nil || copiesOut.MatchString(s.SQL) }

// messages is a writer that keeps each message of a COPY as a row.
type messages struct{ rows *[][]string }

func (m messages) Write(data []byte) (int, error) {
	*m.rows = append(*m.rows, []string{string(data)})
	return len(data), nil
}

// Pieces is a reader that returns its data in pieces of the given size, which drivers send apart.
type Pieces struct {
	Data []byte
	Size int
}

func (p *Pieces) Read(b []byte) (int, error) {
	if len(p.Data) == 0 {
		return 0, io.EOF
	}
	n := copy(b[:min(len(b), p.Size)], p.Data)
	p.Data = p.Data[n:]
	return n, nil
}

// Text returns the Input of a step that sends a text.
func Text(text string) func() io.Reader {
	return func() io.Reader { return bytes.NewReader([]byte(text)) }
}

func (d *postgresDriver) stream(s Step) (o Outcome) {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	var tag pgconn.CommandTag
	if s.Input != nil {
		tag, o.Err = d.conn.CopyFrom(ctx, s.Input(), s.SQL)
	} else {
		tag, o.Err = d.conn.CopyTo(ctx, messages{&o.Rows}, s.SQL)
	}
	if failure, ok := errors.AsType[*pgconn.PgError](o.Err); ok {
		o.Code = failure.Code
	}
	o.Shape, o.Affected, o.Status = tag.String()+";", uint64(tag.RowsAffected()), string(d.conn.TxStatus())
	if o.Err != nil { // after an error, CopyTo leaves the status unread
		o.Status = ""
	}
	return o
}

func (d *mysqlDriver) stream(s Step) (o Outcome) {
	result, err := d.conn.ExecQueryRelayLocalInfile(s.SQL, func([]byte) (io.Reader, error) { return s.Input(), nil })
	if o.Err = err; err == nil {
		d.readResult(result, false, &o)
	} else if failure, ok := errors.AsType[*mysql.MyError](err); ok {
		o.Code = fmt.Sprint(failure.Code)
	}
	return o
}
