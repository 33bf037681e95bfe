package proxy

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

// maxDescribed is how many statements' descriptions a passage remembers.
const maxDescribed = 1024

// passage is a session's own connection to the source, which gets its statements as they are.
type passage struct {
	*guest
	conn  shard.Conn // nil until it is needed
	shown *shard.Settings
	// implicit says that the open transaction is of statements that were sent together.
	implicit bool
	// doubtful says that an error has left the transaction's status unknown.
	doubtful bool
	// recalls says that the Session, and not the connection, remembers the last statements.
	recalls   bool
	described map[uint64]uint64 // digests, by that of the text
	notes
	hearing
}

func newPassage(g *guest, settings *shard.Settings) *passage {
	return &passage{guest: g, shown: settings, notes: notes{captured: settings}}
}

func (p *passage) connect(ctx context.Context) (shard.Conn, error) {
	if p.conn != nil {
		return p.conn, nil
	}
	c, err := p.front.source.Get(ctx, p.greeting.Login, p.captured)
	if err != nil {
		return nil, err
	}
	var setup []string
	if p.captured.Manual {
		setup = append(setup, "SET autocommit = 0")
	}
	if p.state.lastID != 0 {
		setup = append(setup, p.state.lastIDSQL())
	}
	if len(setup) > 0 {
		if err := shard.Exec(c, setup...); err != nil {
			p.front.source.Discard(c)
			return nil, p.front.source.Lost(err)
		}
	}
	if listener, ok := c.(shard.Listener); ok {
		listener.OnNotification(func(n shard.Notification) { p.heard = append(p.heard, n) })
	}
	p.conn = c
	return c, nil
}

func (p *passage) close() {
	if p.pause(); p.conn != nil {
		p.front.source.Discard(p.conn)
	}
}

func (p *passage) status() shard.TxStatus {
	if p.conn == nil || p.conn.Broken() {
		return shard.Idle
	}
	return p.conn.Status()
}

// lost ends the session with its connection, as the server would.
func (p *passage) lost(err error) error {
	if err != nil && p.conn != nil && p.conn.Broken() {
		err = p.front.source.Lost(err)
		p.terminate(sqlerr.From(err))
	}
	return err
}

// query sends the statements of a text one by one. What the lexer cannot read goes as it is.
func (p *passage) query(sql []byte, out endpoint.Output) error {
	f := p.frame()
	defer f.free()
	text, next := &f.texts[0], &f.texts[1]
	f.lexer.Start(sql, p.shown.Syntax)
	more, err := f.lexer.Next(text)
	if err == nil && !more {
		return out.Empty()
	}
	rest := sql
	for f.first = true; more && err == nil; text, next, f.first = next, text, false {
		after := f.lexer.Rest()
		if more, err = f.lexer.Next(next); err != nil {
			break
		}
		f.start(text, nil)
		if err := p.statement(f, more, out); err != nil {
			return err
		}
		if rest = after; p.shown.Syntax != text.Syntax && !p.server.dialect.Blocks {
			f.lexer.Start(rest, p.shown.Syntax)
			more, err = f.lexer.Next(next)
		}
	}
	if err == nil {
		return nil
	}
	if bytes.Contains(bytes.ToLower(rest), []byte("shardway")) { // which may name its state
		return p.finish(shard.Result{}, err, false, out)
	}
	p.lossy, f.large = true, true
	result, err := p.send(shard.Text(string(rest)), out)
	return p.finish(result, err, false, out)
}

func (p *passage) prepare(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	statement := new(prepared)
	statement.State = statement
	var lexer query.Lexer
	var text query.Text
	lexer.Start(slices.Clone(sql), p.shown.Syntax)
	found, err := lexer.Next(&text)
	if found {
		statement.text = &text
		shape := p.front.shapeOf(&text)
		if err := p.vet(&text, shape); err != nil {
			return nil, p.finish(shard.Result{}, err, false, nil)
		}
		if shape.renames {
			f := p.frame()
			defer f.free()
			f.start(&text, nil)
			sql = p.request(f, shape).SQL
		} else if tree := shape.tree; tree.Kind == query.Kill || tree.Kind == query.Route {
			return p.Session.Prepare(sql, types)
		}
	} else if err == nil {
		return &statement.Prepared, nil
	}
	d, failed := p.describe(sql, types)
	if err = cmp.Or(failed, err); err != nil {
		return nil, p.finish(shard.Result{}, err, false, nil)
	}
	statement.Description = *d
	return &statement.Prepared, nil
}

// describe also drops the connection's prepared statements if one is no longer what its text means.
func (p *passage) describe(sql []byte, types []uint32) (*shard.Description, error) {
	c, err := p.connect(context.Background())
	if err != nil {
		return nil, err
	}
	p.running.set(c)
	defer p.running.set(nil)
	d, err := c.Describe(sql, types)
	if err != nil || !p.server.dialect.Blocks {
		return d, p.lost(err)
	}
	key, digest := xxhash.Sum64(sql), xxhash.Sum64(d.Header)
	if was, known := p.described[key]; known && was != digest || p.described == nil || len(p.described) >= maxDescribed {
		p.described = map[uint64]uint64{}
		c.Forget()
	}
	p.described[key] = digest
	return d, nil
}

func (p *passage) execute(statement *prepared, params []shard.Param, formats []int16, last bool, out endpoint.Output) error {
	if statement.text == nil {
		return out.Empty()
	}
	f := p.frame()
	defer f.free()
	f.start(statement.text, &shard.Request{Prepared: true, Params: params, Formats: formats})
	return p.statement(f, !last, out)
}

// statement runs the frame's statement and ends its result. more says that others were sent with it.
func (p *passage) statement(f *frame, more bool, out endpoint.Output) error {
	shape := p.front.shapeOf(f.stmt.Text)
	if err := p.vet(f.stmt.Text, shape); err != nil {
		return p.finish(shard.Result{}, err, more, out)
	}
	shape.count(p.shown)
	if p.isOwn(f, shape.tree) {
		return p.Session.statement(f, nil, more, out)
	}
	began := p.front.clock()
	result, err := p.run(f, shape, more, out)
	if f.measureAs(shape.tree.Kind, &shape.metered, began, err); err != nil && !f.first {
		err = f.forClient(err)
	}
	return p.finish(result, err, more, out)
}

// isOwn reports whether a statement is about the proxy, and means nothing to the source.
func (p *passage) isOwn(f *frame, tree *query.Statement) bool {
	if tree.Kind == query.Kill {
		return namesSession(f)
	}
	return tree.Kind == query.Route
}

func (p *passage) run(f *frame, shape *shape, more bool, out endpoint.Output) (result shard.Result, err error) {
	tree := shape.tree
	if tree.Kind == query.Deallocate && tree.Name != "" && p.server.dialect.Blocks && p.deallocate != nil && p.deallocate(tree.Name) {
		return shard.Result{Command: "DEALLOCATE"}, nil
	}
	var sink shard.Sink = out
	switch alone := isControl(tree.Kind) || standsAlone(tree); {
	case p.implicit && tree.Kind == query.Begin:
		p.implicit, sink = false, discard{} // which has a warning
	case more && p.server.dialect.Blocks && p.status() == shard.Idle && (!alone || tree.Kind == query.SetTransaction):
		if _, err := p.send(shard.Text("BEGIN"), nil); err != nil {
			return result, err
		}
		p.implicit = true
	}
	if p.recalls {
		p.recall(f, shape)
	}
	if tree.Kind == query.Copy && tree.Copy != nil && tree.Copy.Client {
		result, err = p.transfer(f, shape, out)
	} else {
		result, err = p.send(p.request(f, shape), sink)
	}
	if shape.leaves {
		err = cmp.Or(err, p.note(f, shape, err == nil))
	}
	if p.configured && tree.Kind != query.SetTransaction {
		p.configured = tree.Kind == query.Set || tree.Kind == query.Show || tree.Kind == query.Select && len(tree.Tables) == 0
	}
	return result, err
}

func (p *passage) send(r *shard.Request, sink shard.Sink) (result shard.Result, err error) {
	c, err := p.connect(context.Background())
	if err != nil {
		return result, err
	}
	p.running.set(c)
	if err = c.Send(r); err == nil {
		result, err = txn.RelayAll(c, sink)
	}
	p.running.set(nil)
	p.shown = c.(shard.Reporter).Shown(p.shown)
	p.doubtful = err != nil && !p.server.dialect.Blocks
	p.implicit = p.implicit && c.Status() != shard.Idle
	return result, p.lost(err)
}

// transfer runs COPY or LOAD DATA with the client's data.
func (p *passage) transfer(f *frame, shape *shape, out endpoint.Output) (result shard.Result, err error) {
	r, c := *p.request(f, shape), shape.tree.Copy
	r.Prepared = false
	if sender, ok := out.(endpoint.Sender); ok && !c.In {
		r.Output = true
		if result, err = p.send(&r, sentData{out, sender}); err != nil {
			return result, err
		}
		return result, sender.EndData()
	}
	receiver, ok := out.(endpoint.Receiver)
	if !ok {
		return result, errNoStreams()
	}
	in := &clientData{Sink: out, session: p.Session, client: receiver, asked: make(chan struct{})}
	if r.Input = in; c.File > 0 {
		in.request = []byte(f.stmt.Text.Name(c.File))
	}
	result, err = p.send(&r, in)
	return result, cmp.Or(in.failure, err, in.close())
}

// finish ends a statement's result, and an implicit transaction that it was the last of.
func (p *passage) finish(result shard.Result, err error, more bool, out endpoint.Output) error {
	if err != nil {
		p.fail()
		return err
	}
	if !more {
		if err := p.sync(); err != nil {
			return err
		}
	}
	result.More = more && !p.server.dialect.Blocks
	return out.Done(result)
}

func (p *passage) sync() (err error) {
	if p.implicit {
		_, err = p.send(shard.Text("COMMIT"), nil)
	}
	return err
}

// fail makes sure that an error has failed a PostgreSQL transaction, even one of the proxy's own.
func (p *passage) fail() {
	switch {
	case p.implicit:
		_, _ = p.send(shard.Text("ROLLBACK"), nil) // or it ends with the connection
	case p.server.dialect.Blocks && p.status() == shard.Active:
		_, _ = p.send(shard.Text("DO $$BEGIN RAISE 'the proxy has failed a statement'; END$$"), nil)
	}
}

// confirm learns the status that MySQL's errors do not carry.
func (p *passage) confirm() {
	if p.status() != shard.Idle {
		_, _ = p.send(shard.Text("DO 0"), nil) // or it is idle by its loss
	}
	p.doubtful = false
}

func (p *passage) use(database string) error {
	return p.query([]byte("USE "+p.shown.Syntax.QuoteName(database)), &jobOutput{Sink: discard{}})
}

// vet refuses a statement for the source that names shardway's own state or another database.
func (p *passage) vet(text *query.Text, s *shape) error {
	if s.vetted.Load() == p.shown {
		return nil
	}
	err := router.Trespass(router.Context{Database: p.server.Database(), SearchPath: p.shown.SearchPath}, text, s.tree)
	if err == nil && isReusable(s.tree.Kind) {
		s.vetted.Store(p.shown)
	}
	return err
}

// namesSession reports whether a KILL names a client of a proxy, and not a connection of the source.
func namesSession(f *frame) bool {
	text := f.stmt.Text
	last := query.At(text.All().To - 1)
	id, err := strconv.ParseUint(string(text.Bytes(last)), 10, 32)
	return err == nil && id >= firstID && len(f.server.give(order{ID: uint32(id)})) > 0
}

// request returns the frame's statement for the source, whose database may have another name.
func (p *passage) request(f *frame, shape *shape) *shard.Request {
	if !shape.renames {
		return f.builder.Start(&f.stmt, "").Whole().Request()
	}
	text, tree := f.stmt.Text, shape.tree
	own, logical := p.front.source.Database(), p.server.Database()
	for i := range text.All().To {
		_, names := slices.BinarySearch(tree.Databases, i)
		if span := query.At(i); names && text.Name(i) == logical {
			f.stmt.Replace(span, text.Syntax.QuoteName(own))
		} else if shape.catalog && text.Kind(i) == query.StringToken && text.Name(i) == logical {
			f.stmt.Replace(span, text.Syntax.QuoteString(own))
		}
	}
	if b := tree.Query.FirstBlock(); b != nil && !p.abroad {
		for _, item := range b.Items {
			if !asksDatabase(item.Expr) {
				continue
			}
			f.stmt.Replace(item.Expr.Span, text.Syntax.QuoteString(logical))
			if _, named := f.stmt.Edited(query.Span{From: item.Span.To, To: item.Span.To}); item.Alias == "" && !named { // by recall
				f.stmt.KeepTitle(item.Span)
			}
		}
	}
	r := f.builder.Start(&f.stmt, "").Whole().Request()
	for i, param := range r.Params {
		if shape.catalog && string(param.Data) == logical {
			r.Params[i].Data = []byte(own)
		}
	}
	return r
}

func asksDatabase(e *query.Expr) bool {
	return (e.Name == "database" || e.Name == "schema") && e.Kind != query.Column && len(e.Args) == 0
}

// recall answers from the Session what the connection cannot remember, until a statement replaces that.
func (p *passage) recall(f *frame, shape *shape) {
	tree := shape.tree
	blocks := p.server.dialect.Blocks
	if tree.Kind != query.Select || len(tree.Tables) > 0 {
		p.recalls = isControl(tree.Kind) || blocks && tree.Kind == query.Set
		return
	}
	f.plan = p.plan(f.stmt.Text)
	recalled := 0
	for _, e := range f.plan.Stateful {
		switch e.Name {
		case "currval", "lastval", "row_count", "found_rows":
			if _, sql, err := f.stateOf(e); err == nil && sql != "" {
				f.stmt.Replace(e.Span, sql)
				recalled++
			}
		}
	}
	// Any other call may draw an id, and any query changes MySQL's counts.
	if p.recalls = blocks && recalled == len(tree.Calls); recalled > 0 {
		f.keepNames()
	}
}
