package write

import (
	"errors"
	"io"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// Transfer is a client's COPY or LOAD DATA, as its dialect needs it.
type Transfer struct {
	Stmt *rewrite.Statement
	Copy *query.CopyStmt
	// Table and Columns are as in BulkOptions. Names is the columns of rows that go out.
	Table    *schema.Table
	Columns  []*schema.Column
	Names    []string
	Settings *shard.Settings
	// Ask runs a query as the client, outside its transaction.
	Ask func(sql string) (*shard.Rows, error)
}

// Splitter cuts a client's data into rows.
type Splitter interface {
	// Trial returns data without rows, which the client's statement is first run with, so that
	// the server checks it. The Splitter may have edited the statement to that end.
	Trial() []byte
	// Start is called once the server has accepted the statement. It returns the Format of the rows.
	Start() (Format, error)
	// Split passes on the rows up to the end of the data.
	Split(in *Input, to RowTaker) error
	// Explain returns an error of the load as the client is to see it.
	Explain(err error) error
}

// RowTaker takes the rows of a Splitter.
type RowTaker interface {
	AddRow(line int64, row []byte) error
	// AddWarning notes a warning about the row that comes next.
	AddWarning(line int64, warning error)
}

// Joiner spells the rows of a query as a client's data.
type Joiner interface {
	// Trial returns a statement with the client's options and no rows. The server checks it, and
	// its data is what comes before and after the rows.
	Trial() (string, error)
	// Start is called once the server has accepted that. It returns the result formats of the
	// query, how many bytes of the trial's data follow the rows, and the client encoding that the
	// query needs, if that is another.
	Start() (formats []int16, trailing int, encoding string, err error)
	// AppendRow appends the data of a row, given the shard's own bytes and its values.
	AppendRow(dst, row []byte, values [][]byte) []byte
}

// inputSize is how much of a client's data is read at once.
const inputSize = 128 << 10

// Input is a client's data, of which a Splitter looks at one row at a time.
type Input struct {
	// Data is what has arrived and is not yet consumed. The Splitter slices it from the front.
	Data []byte

	source io.Reader
	buffer []byte
	end    error
}

// NewInput returns an Input that reads source.
func NewInput(source io.Reader) *Input { return &Input{source: source} }

// Has waits until Data has n bytes, and reports whether it has. It may move Data.
func (in *Input) Has(n int) bool { return n <= len(in.Data) || in.fill(n) }

var errRowTooLarge = errors.New("a row is too large")

func (in *Input) fill(n int) bool {
	if n > MaxRow && in.end == nil {
		in.end = errRowTooLarge
	}
	for len(in.Data) < n && in.end == nil {
		if held := len(in.Data); cap(in.Data)-held < inputSize/4 {
			if len(in.buffer) < 2*held+inputSize {
				in.buffer = make([]byte, min(2*held, MaxRow)+2*inputSize)
			}
			in.Data = in.buffer[:copy(in.buffer, in.Data)]
		}
		count, err := in.source.Read(in.Data[len(in.Data):cap(in.Data)])
		in.Data, in.end = in.Data[:len(in.Data)+count], err
	}
	return len(in.Data) >= n
}

// Failure returns why Has reported false in the row at a line, or nil if the data just ended.
func (in *Input) Failure(line int64) error {
	switch {
	case errors.Is(in.end, errRowTooLarge):
		return rowTooLarge(line)
	case errors.Is(in.end, io.EOF):
		return nil
	}
	return in.end
}

// Skip drops the rest of the data.
func (in *Input) Skip() error {
	for in.Data = nil; in.Has(1); {
		in.Data = in.Data[len(in.Data):]
	}
	return in.Failure(0)
}
