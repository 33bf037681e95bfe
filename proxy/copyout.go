package proxy

import (
	"bytes"
	"strings"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
)

// copyOut runs COPY TO STDOUT. Unless one shard has the whole table, its rows are those of a query.
func (f *frame) copyOut(out shard.Sink) (result shard.Result, err error) {
	client, ok := out.(endpoint.Sender)
	p := f.plan
	t := p.Tables[p.Tree.Copy.Table]
	switch {
	case !p.Tree.Copy.Client:
		return result, p.Refusal
	case !ok:
		return result, errNoStreams()
	case p.Tree.Inner == nil && (t == nil || !t.Sharded() || t.Absent):
		if err := f.check(); err != nil {
			return result, err
		}
		r := *f.request(0)
		r.Output, r.Prepared = true, false
		result, err = f.tx.Run(0, txn.Read, &r, sentData{out, client})
	default:
		result, err = f.copyQuery(f.transfer(t), sentData{out, client})
	}
	if err != nil {
		return result, err
	}
	return result, client.EndData()
}

// sentData is a sink for the reply to a request with Output.
type sentData struct {
	shard.Sink
	client endpoint.Sender
}

func (d sentData) Header(h shard.Header) error { return d.client.BeginData(h) }
func (d sentData) Row(row []byte) error        { return d.client.Data(row) }

// queryOf returns the query for the rows of a COPY.
func (f *frame) queryOf(transfer *write.Transfer) *shard.Request {
	text, tree := f.stmt.Text, f.plan.Tree
	if tree.Inner != nil {
		return shard.Text(string(text.Bytes(tree.Inner.Span)))
	}
	var items []string
	for i, c := range transfer.Columns {
		if c != nil {
			items = append(items, c.SQL)
		} else { // the server will say that there is none
			items = append(items, text.Syntax.QuoteName(tree.Copy.Fields[i].Name))
		}
	}
	return shard.Text("SELECT " + strings.Join(items, ", ") + " FROM ONLY " + transfer.Table.SQL)
}

func (f *frame) copyQuery(transfer *write.Transfer, out sentData) (result shard.Result, err error) {
	r, codec := f.queryOf(transfer), f.server.dialect.Codec
	d, err := f.Describe(r)
	switch {
	case err != nil:
		return result, err
	case d.Header == nil:
		return result, sqlerr.New(sqlerr.Unsupported, "COPY query must have a RETURNING clause")
	}
	for _, c := range codec.Columns(d.Header) {
		transfer.Names = append(transfer.Names, c.Name)
	}
	joiner, err := f.server.dialect.Join(transfer)
	if err != nil {
		return result, err
	}
	trial, err := joiner.Trial()
	if err != nil {
		return result, err
	}
	rows := joinedRows{sentData: out, joiner: joiner, codec: codec}
	if err := f.tx.Peek(f.anyShard(), &shard.Request{SQL: []byte(trial), Output: true}, &rows.frame); err != nil {
		return result, err
	}
	var encoding string
	if r.Formats, rows.trailing, encoding, err = joiner.Start(); err != nil {
		return result, err
	}
	err = f.inEncoding(encoding, r, func() error {
		_, err := f.Run(r, &rows)
		return err
	})
	if err != nil {
		return result, err
	}
	return shard.Result{Command: "COPY", Counted: true, Rows: rows.count}, rows.finish()
}

// inEncoding runs a query under another client encoding, unless that is empty.
func (f *frame) inEncoding(encoding string, r *shard.Request, run func() error) error {
	if encoding == "" {
		return run()
	}
	if !(value.Mode{}).Readable(r.SQL) {
		return sqlerr.Refuse("Set client_encoding instead.", "with the option ENCODING, a COPY of several shards can hold only ASCII text itself")
	}
	set := func(to string) error {
		sql := "SET LOCAL client_encoding = " + query.Syntax{}.QuoteString(to)
		_, err := f.Run(shard.Text(sql), discard{})
		return err
	}
	before := f.tx.Settings().Report("client_encoding")
	return f.tx.Atomically(func() error {
		if err := set(encoding); err != nil {
			return err
		}
		if err := run(); err != nil {
			return err
		}
		return set(before)
	})
}

// keptData keeps the reply to a request with Output.
type keptData struct {
	discard
	announcement []byte
	messages     [][]byte
}

func (k *keptData) Header(h shard.Header) error {
	k.announcement = bytes.Clone(h)
	return nil
}

func (k *keptData) Row(row []byte) error {
	k.messages = append(k.messages, bytes.Clone(row))
	return nil
}

// joinedRows sends the rows of a query as data, inside what the server sends for no rows.
type joinedRows struct {
	sentData
	joiner   write.Joiner
	codec    shard.Codec
	frame    keptData
	trailing int // how many bytes of the frame's last message follow the rows

	begun   bool
	columns []shard.Column
	values  [][]byte
	data    []byte
	count   uint64
}

func (j *joinedRows) Header(h shard.Header) error {
	j.columns = j.codec.Columns(h)
	return j.begin()
}

// begin sends what comes before the rows. As from the server, the head of binary data is one
// message with the first row.
func (j *joinedRows) begin() error {
	if j.begun {
		return nil
	}
	j.begun = true
	err := j.client.BeginData(j.frame.announcement)
	for _, message := range j.frame.messages {
		if j.trailing > 0 {
			j.data = append(j.data, message[:len(message)-j.trailing]...)
		} else {
			err = j.client.Data(message)
		}
	}
	return err
}

func (j *joinedRows) Row(row []byte) (err error) {
	if j.values, err = j.codec.Split(j.values[:0], j.columns, row); err != nil {
		return err
	}
	data := j.joiner.AppendRow(j.data, row, j.values)
	j.data, j.count = data[:0], j.count+1
	return j.client.Data(data)
}

// finish sends what comes after the rows.
func (j *joinedRows) finish() error {
	if err := j.begin(); err != nil || j.trailing == 0 {
		return err
	}
	last := j.frame.messages[len(j.frame.messages)-1]
	return j.client.Data(append(j.data, last[len(last)-j.trailing:]...))
}
