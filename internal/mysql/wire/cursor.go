package wire

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// readOnlyCursor is the flag of COM_STMT_EXECUTE that asks for a cursor.
const readOnlyCursor = 1

// cursor is the result of an execution, which the client fetches piece by piece. As on a server,
// the statement has run to its end by then. It implements endpoint.Output.
type cursor struct {
	headerKeeper
	rows   rowstore.Store
	next   int64
	result shard.Result
}

func (c *cursor) Row(row []byte) error { return c.rows.Add(row) }

func (c *cursor) Done(r shard.Result) error {
	c.result = r
	return nil
}

func (s *clientStatement) closeCursor() {
	if s.cursor != nil {
		s.cursor.rows.Close()
		s.cursor = nil
	}
}

func (s *clientStatements) closeCursors() {
	for _, statement := range s.byID {
		statement.closeCursor()
	}
}

// openCursor executes a statement that returns rows, and sends only their description.
func (p *peer) openCursor(statement *clientStatement) error {
	c := &cursor{rows: rowstore.Store{Budget: p.listener.server.Cursors()}}
	statement.cursor = c
	if err := p.session.Execute(statement.prepared, statement.params, nil, true, c); err != nil || c.header == nil {
		if statement.closeCursor(); err == nil {
			err = p.Done(c.result)
		}
		return p.finish(err)
	}
	_, columns, definitions := openHeader(c.header)
	p.out.packet(appendNumber(nil, uint64(columns)))
	for range columns {
		p.sendDefinition(definitions.counted())
	}
	p.sendEOF(c.result.Warnings, p.status()|mysql.SERVER_STATUS_CURSOR_EXISTS)
	return nil
}

// fetch answers COM_STMT_FETCH.
func (p *peer) fetch(body []byte) error {
	f := fields{rest: body}
	id, statement := p.statements.find(&f)
	count := f.fixed(4)
	switch {
	case f.bad:
		return malformedError()
	case statement == nil:
		return unknownStatementError(id, "mysqld_stmt_fetch")
	case statement.cursor == nil:
		return sqlerr.New(noCursor, "The statement (%d) has no open cursor", id)
	}
	c := statement.cursor
	for ; count > 0 && c.next < c.rows.Len(); count, c.next = count-1, c.next+1 {
		row, err := c.rows.Row(c.next)
		if err == nil {
			err = p.Row(row)
		}
		if err != nil {
			return err
		}
	}
	if count == 0 {
		p.sendEOF(0, p.status()|mysql.SERVER_STATUS_CURSOR_EXISTS)
		return nil
	}
	statement.closeCursor()
	p.sendEOF(0, p.status()|mysql.SERVER_STATUS_LAST_ROW_SEND)
	return nil
}
