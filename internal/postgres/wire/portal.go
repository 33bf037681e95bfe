package wire

import (
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/rowstore"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// portal is a statement with its parameters. Under a row limit, a query runs as its rows are asked
// for. Any other statement runs to its end at the first Execute, and its rows are kept.
type portal struct {
	name      string
	statement *endpoint.Prepared // nil once it is dropped
	data      []byte             // a copy of the Bind, which params point into
	params    []shard.Param
	formats   []int16

	started bool
	result  shard.Result // without a Command unless it has run well
	empty   bool         // it has no statement

	query endpoint.Portal
	held  *rowstore.Store // the rows past the first limit
	next  int64           // of those
}

// release frees what p has of its result. p may be nil.
func (p *portal) release() {
	if p != nil && p.query != nil {
		p.query.Close()
	}
	if p != nil && p.held != nil {
		p.held.Close()
	}
}

// drop empties p, and keeps its buffers if they are small.
func (p *portal) drop() {
	if p.release(); cap(p.data) > clientKeepSize {
		*p = portal{}
		return
	}
	*p = portal{data: p.data[:0], params: p.params[:0], formats: p.formats[:0]}
}

// portal returns the portal of that name, or nil.
func (c *client) portal(name []byte) *portal {
	if len(name) == 0 && c.unnamedPortal.statement != nil {
		return &c.unnamedPortal
	}
	return c.portals[string(name)]
}

func (c *client) noPortal(name []byte) error {
	return c.raise(sqlerr.New(unknownPortal, "portal %q does not exist", name))
}

// openAsCursor starts the portals that the first statements in sql use as cursors, as asyncpg does.
func (c *client) openAsCursor(sql []byte) (err error) {
	if len(c.portals) == 0 {
		return nil
	}
	var lexer query.Lexer
	var text query.Text
	lexer.Start(sql, c.session.Settings().Syntax)
	for err == nil {
		if found, _ := lexer.Next(&text); !found || !text.Is(0, "FETCH") && !text.Is(0, "MOVE") && !text.Is(0, "CLOSE") {
			return nil // the session reports a mistake
		}
		if p := c.portals[text.Name(text.All().To-1)]; p != nil && !p.started && p.statement.Header != nil {
			p.query, err = c.session.Suspend(p.name, p.statement, p.params, p.formats)
			p.started = p.query != nil
		}
	}
	return err
}

func (c *client) dropPortals() {
	c.unnamedPortal.drop()
	for _, p := range c.portals {
		p.release()
	}
	clear(c.portals)
}

// endsPortals reports whether no portal outlives a command. ROLLBACK does not say, since it is
// also the tag of ROLLBACK TO.
func endsPortals(command string) bool {
	return command == "COMMIT" || command == "PREPARE TRANSACTION" || command == "CLOSE CURSOR ALL" || command == "DISCARD ALL"
}

func (c *client) execute(body fields) error {
	name, limit := body.text(), int32(body.uint32())
	if !body.complete() {
		return c.malformed()
	}
	p := c.portal(name)
	if p == nil {
		return c.noPortal(name)
	}
	e := &c.execution
	*e = execution{client: c, portal: p, limit: uint64(max(limit, 0))}
	var err error
	switch {
	case !p.started:
		err = e.start()
	case p.query != nil:
		err = e.fetch()
	case p.empty:
	case p.statement.Header == nil || p.result.Command == "":
		err = c.raise(sqlerr.New(sqlerr.NotPrepared, "portal %q cannot be run", name))
	default:
		err = e.resume()
	}
	if err == nil {
		err = e.finish()
	}
	*e = execution{}
	return err
}

// execution is the endpoint.Output of one Execute.
type execution struct {
	*client
	portal      *portal
	limit, sent uint64 // rows; no limit is 0
	resumed     bool
	refusal     *sqlerr.Error // why the result was not taken
}

func (e *execution) start() error {
	next, err := e.in.peek(1)
	if err != nil {
		e.gone = err
		return err
	}
	p := e.portal
	p.started, e.unsynced = true, true
	if e.limit > 0 && p.statement.Header != nil {
		if p.query, err = e.session.Suspend(p.name, p.statement, p.params, p.formats); err != nil {
			return err
		} else if p.query != nil {
			return e.fetch()
		}
	}
	err = e.session.Execute(p.statement, p.params, p.formats, next[0] == 'S', e)
	if e.refusal != nil {
		err = e.raise(e.refusal)
	}
	if err != nil {
		p.result = shard.Result{}
	}
	return err
}

func (e *execution) fetch() error {
	if err := e.checkNotFailed(true); err != nil {
		return err
	}
	rows, err := e.portal.query.Fetch(e.limit, e)
	e.portal.result = shard.Result{Command: "SELECT", Counted: true, Rows: rows}
	return err
}

func (e *execution) resume() error {
	if err := e.checkNotFailed(true); err != nil {
		return err
	}
	e.resumed = true
	for p := e.portal; p.held != nil && p.next < p.held.Len() && !e.full(); p.next++ {
		row, err := p.held.Row(p.next)
		if err != nil {
			return e.raise(sqlerr.From(err))
		}
		if err := e.Row(row); err != nil {
			return err
		}
	}
	return nil
}

// finish says how the Execute ended.
func (e *execution) finish() error {
	result := e.portal.result
	switch {
	case e.portal.empty:
		return e.client.Empty()
	case e.full():
		e.output().message('s', nil) // PortalSuspended
		return nil
	case e.resumed:
		result.Rows = e.sent
	case result.Command == "ROLLBACK" && e.session.Status() == shard.Idle:
		e.dropPortals()
	}
	return e.client.Done(result)
}

func (e *execution) full() bool { return e.limit > 0 && e.sent == e.limit }

// Header sends nothing: the client has the header from Describe, and it must still be true.
func (e *execution) Header(h shard.Header) error {
	if sameTypes(h, e.portal.statement.Header) {
		return nil
	}
	e.refusal = sqlerr.New(sqlerr.Unsupported, "cached plan must not change result type")
	e.refusal.Fields = map[byte]string{'R': revalidateRoutine}
	return e.refusal
}

func sameTypes(a, b shard.Header) bool {
	first, second := fields{rest: a}, fields{rest: b}
	count := first.count(columnLength)
	if count != second.count(columnLength) {
		return false
	}
	for range count {
		_, x := first.column()
		_, y := second.column()
		if portableOID(x.Type) != portableOID(y.Type) {
			return false
		}
	}
	return true
}

func (e *execution) Row(row []byte) error {
	switch {
	case e.refusal != nil:
		return e.refusal
	case !e.full():
		e.sent++
		return e.client.Row(row)
	case e.portal.held == nil:
		e.portal.held = &rowstore.Store{Budget: e.server.Cursors()}
	}
	return e.portal.held.Add(row)
}

func (e *execution) Done(r shard.Result) error {
	e.portal.result = r
	return nil
}

func (e *execution) Empty() error {
	e.portal.empty = true
	return nil
}
