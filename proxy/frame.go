package proxy

import (
	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/lane"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/internal/write"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// maxKeptText is the longest statement whose buffers are kept for the next.
const maxKeptText = 64 << 10

// frame is one statement's execution, with its buffers. A statement that shardway makes in the
// course of another has a frame of its own. Frames are pooled, so an idle session has none.
type frame struct {
	*Session
	lexer   query.Lexer
	texts   [2]query.Text
	stmt    rewrite.Statement
	plan    *plan
	binder  router.Binder
	builder rewrite.Builder
	writer  write.Writer
	job     lane.Job
	picked  picked
	onShard [1]int // backs the job's Shards
	lookups lookups
	params  []shard.Param // of a twin
	values  []byte

	first   bool     // it starts the client's text
	nested  bool     // it is shardway's own
	changes []string // as in exec.Select
	large   bool
	onNotes func([]string) error // see Lookup.OnNotes
}

func (s *Session) frame() *frame {
	f, _ := s.server.frames.Get().(*frame)
	if f == nil {
		f = new(frame)
		d := &s.server.dialect
		f.binder.Stmt, f.binder.Codec, f.binder.Keys, f.binder.Oracle = &f.stmt, d.Codec, d.Keys, f
		f.writer.Binder, f.writer.Host = &f.binder, f
	}
	f.Session, f.writer.Session, f.first, f.nested, f.writer.Overlocks = s, &s.writes, true, false, false
	return f
}

// bareFrame returns a frame for work that has no statement.
func (s *Session) bareFrame(p *router.Plan) *frame {
	f := s.frame()
	f.start(&query.Text{Syntax: s.tx.Settings().Syntax}, nil)
	f.plan = &plan{Plan: p}
	return f
}

func (f *frame) free() {
	frames := &f.server.frames
	f.Session, f.writer.Session, f.plan, f.changes = nil, nil, nil, nil
	if !f.large {
		frames.Put(f)
	}
}

// start makes text the frame's statement, with the parameters and formats of r if that is set.
func (f *frame) start(text *query.Text, r *shard.Request) {
	f.stmt = rewrite.Statement{Text: text, Edits: f.stmt.Edits[:0]}
	if r != nil {
		f.stmt.Prepared, f.stmt.Params, f.stmt.Formats = r.Prepared, r.Params, r.Formats
	}
	f.plan, f.binder.Mode, f.binder.Known, f.onNotes = nil, f.tx.Settings().Mode, nil, nil
	f.large = f.large || len(text.SQL) > maxKeptText
}

// hold makes the frame's plan one that no schema change can outdate until the transaction ends.
func (f *frame) hold(known *plan) error {
	for f.plan = known; ; f.plan = nil {
		if f.plan == nil {
			f.plan = f.Session.plan(f.stmt.Text)
		}
		f.stmt.Databases, f.stmt.Once = f.plan.Databases, f.plan.Once
		if err := f.checkLocks(); err != nil || f.plan.Tree.Kind == query.Define {
			return err
		}
		if current, err := f.view.Hold(f.plan.Catalog, f.plan.holds); current || err != nil {
			return err
		}
	}
}

// serve runs a client's statement, whose plan may be known.
func (f *frame) serve(known *plan, more bool, out endpoint.Output) (shard.Result, error) {
	if known == nil {
		known = f.Session.plan(f.stmt.Text)
	}
	if known.Trespass != nil && f.tx.Status() != shard.Failed {
		return shard.Result{}, known.Trespass
	}
	if kind := known.Tree.Kind; (kind == query.Other || kind == query.Deallocate) && f.tx.Status() != shard.Failed {
		f.plan = known
		if result, ours, err := f.ownCommand(more, out); ours {
			return result, err
		}
	}
	f.cursors.before(known.Tree)
	return f.planAndRun(known, more, out)
}

// ownCommand runs a statement on the session's cursors or named statements, and reports false for
// any other.
func (f *frame) ownCommand(more bool, out endpoint.Output) (result shard.Result, ours bool, err error) {
	tree := f.plan.Tree
	if tree.Kind == query.Deallocate { // which may also mean the protocol's statements
		return shard.Result{Command: "DEALLOCATE"}, f.dropNamed(tree.Name) && tree.Name != "", nil
	}
	switch blocks := f.server.dialect.Blocks; tree.Verb {
	case "DECLARE", "FETCH", "MOVE", "CLOSE":
		if blocks {
			return f.cursorCommand(more, out)
		}
	case "SET":
		if text := f.stmt.Text; text.Syntax.MariaDB && text.Is(1, "STATEMENT") {
			result, err = f.underSettings(more, out)
			return result, true, err
		}
	case "PREPARE":
		f.cursors.store()
		if blocks {
			ours, err = f.prepareTyped()
		} else {
			ours, err = f.prepareFrom()
		}
		return shard.Result{Command: "PREPARE"}, ours, err
	case "EXECUTE":
		f.cursors.store()
		if f.executed {
			return result, false, nil
		}
		if err = f.becomeExecuted(more); err == nil {
			f.executed = true
			result, err = f.serve(nil, more, out)
			f.executed = false
		}
		return result, true, err
	}
	return result, false, nil
}

func (f *frame) planAndRun(known *plan, more bool, out endpoint.Output) (shard.Result, error) {
	if err := f.hold(known); err != nil {
		return shard.Result{}, err
	}
	tree := f.plan.Tree
	if f.tx.Status() == shard.Failed && !endsFailure(tree.Kind) {
		return shard.Result{}, sqlerr.InFailedBlock()
	}
	f.state.start(tree)
	if isControl(tree.Kind) {
		return f.control(out)
	}
	f.open(tree, more)
	f.enableWrites()
	f.becomeTwin()
	result, err := f.run(out)
	if err == nil {
		f.enableCommit()
	}
	return result, err
}

func endsFailure(kind query.Kind) bool {
	return kind == query.Commit || kind == query.Rollback || kind == query.RollbackTo
}

// run runs any statement but those that control transactions.
func (f *frame) run(out shard.Sink) (shard.Result, error) {
	p := f.plan
	if p.Notifies && p.Refusal == nil && !f.relaying.active {
		return f.notifying(out)
	}
	if p.Stores {
		return f.store(out)
	}
	switch p.Tree.Kind {
	case query.Define:
		return f.define(out)
	case query.Explain, query.Route:
		return f.explain(out)
	case query.Copy:
		if c := p.Tree.Copy; c != nil && !c.In {
			return f.copyOut(out)
		}
	}
	if err := f.check(); err != nil {
		return shard.Result{}, err
	}
	if err := f.supplyState(); err != nil {
		return shard.Result{}, err
	}
	if err := f.fetchUnseen(); err != nil {
		return shard.Result{}, err
	}
	if p.Pins {
		f.tx.Pin()
		f.noteLocks(p.Tree)
	}
	if p.First || p.Sets {
		return f.withState(out)
	}
	return f.dispatch(out)
}

func (f *frame) dispatch(out shard.Sink) (shard.Result, error) {
	if f.plan.Clocked != nil {
		if result, ran, err := f.runClocked(out); ran {
			return result, err
		}
	}
	switch kind := f.plan.Tree.Kind; {
	case f.plan.Composite, kind >= query.Insert && kind <= query.Merge:
		return f.write(out)
	case kind == query.Select:
		return f.query(out)
	}
	return f.command(out)
}

// check returns why the statement cannot run. The server's own error comes before a refusal.
func (f *frame) check() error {
	switch p := f.plan; {
	case p.Refusal != nil && (p.Tree.Kind != query.Other || p.Tree.Problem == "" && f.stmt.Text.Syntax.MySQL):
		return p.Refusal
	case p.Refusal != nil:
		return f.Judge(p.Refusal)
	case p.Absent != nil && p.Tree.Kind != query.Show:
		return f.Judge(sqlerr.Refuse("Drop it on the shards, and create it through shardway.",
			"table %q was not created through shardway", p.Absent.Label))
	}
	return nil
}

// request returns the whole statement for one shard.
func (f *frame) request(at int) *shard.Request {
	return f.builder.Start(&f.stmt, f.writes.Databases[at]).Whole().Request()
}

// nest plans a statement of shardway's own, in a frame that the caller must free even if that fails.
func (f *frame) nest(r *shard.Request) (*frame, error) {
	inner := f.frame()
	inner.nested, inner.writer.Overlocks = true, true
	text := &inner.texts[0]
	inner.lexer.Start(r.SQL, f.stmt.Text.Syntax)
	if _, err := inner.lexer.Next(text); err != nil {
		return inner, err
	}
	inner.start(text, r)
	inner.changes = f.changedLabels()
	return inner, inner.hold(nil)
}

// text returns a string constant's text.
func (f *frame) text(e *query.Expr) (string, bool) {
	d := f.binder.Datum(e.Uncast(), &value.Type{})
	return string(d.Data), d.Kind == value.String || d.Kind == value.Wire && (!d.Binary || d.Type == textOID || d.Type == varcharOID)
}
