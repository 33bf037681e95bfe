package proxy

import (
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// sequences is PostgreSQL's currval and lastval.
type sequences struct {
	current map[int64]int64 // by schema.Sequence.ID
	last    int64
	defined bool
	// unseen says that the first shard may have drawn ids for the session since the proxy did,
	// and onShard that the connection which did so is still the session's.
	unseen, onShard bool
}

func (s *sequences) drew(sequence *schema.Sequence, id int64) {
	if s.current == nil {
		s.current = map[int64]int64{}
	}
	s.current[sequence.ID], s.last, s.defined = id, id, true
}

// passed notes that a shard may have drawn from a sequence, or with nil from any.
func (s *sequences) passed(sequence *schema.Sequence) {
	if s.defined, s.unseen, s.onShard = false, true, true; sequence == nil {
		clear(s.current)
	} else {
		delete(s.current, sequence.ID)
	}
}

// sequenceValue answers nextval, currval or lastval.
func (f *frame) sequenceValue(call *query.Expr) (digits, sql string, err error) {
	known := &f.state.sequences
	n, ok := known.last, known.defined
	if len(call.Args) > 0 {
		sequence, err := f.findSequence(call.Args[0])
		if err != nil {
			return "", "", err
		}
		if sequence != nil && call.Name == "nextval" {
			ids, err := f.view.Draw(nil, sequence, 1)
			if err != nil {
				return "", "", err
			}
			known.drew(sequence, ids[0])
		}
		if ok = sequence != nil; ok {
			n, ok = known.current[sequence.ID]
		} else {
			return f.askFirstShard(call)
		}
	}
	switch {
	case ok:
		digits = strconv.FormatInt(n, 10)
		return digits, "('" + digits + "'::pg_catalog.int8)", nil
	case known.onShard || f.tx.Pinned():
		return f.askFirstShard(call)
	case known.unseen:
		return "", "", sqlerr.Refuse("Use RETURNING, or ask within the same transaction.", "%s() is not known after a statement that drew its ids on a shard", call.Name)
	}
	return "", "", sqlerr.New(sqlerr.NotPrepared, "%s is not yet defined in this session", call.Name)
}

// askFirstShard has the session's connection to the first shard answer a call that returns a bigint.
func (f *frame) askFirstShard(call *query.Expr) (digits, sql string, err error) {
	answer, err := f.askAbout(call, "", "")
	if answer == nil {
		return "", "NULL::pg_catalog.int8", err
	}
	return string(answer), "('" + string(answer) + "'::pg_catalog.int8)", err
}

func (f *frame) askAbout(e *query.Expr, before, after string) ([]byte, error) {
	b := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT ", before).Copy(e.Span).SQL(after)
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	if _, err := f.tx.Run(0, txn.Read, b.Internal(), &rows); err != nil || len(rows.Values) != 1 {
		return nil, err
	}
	return rows.Values[0][0], nil
}

// findSequence returns the sequence that an argument names, or nil if it is not in the catalog.
func (f *frame) findSequence(arg *query.Expr) (*schema.Sequence, error) {
	if s := f.namedSequence(arg); s != nil {
		return s, nil
	}
	oid, err := f.askAbout(arg, "(", ")::pg_catalog.regclass::pg_catalog.oid")
	for _, s := range f.plan.Catalog.Sequences {
		if strconv.FormatInt(s.ID, 10) == string(oid) {
			return s, err
		}
	}
	return nil, err
}

// namedSequence returns the sequence that a string constant names, or nil.
func (f *frame) namedSequence(arg *query.Expr) *schema.Sequence {
	spelled, ok := f.text(arg)
	text, err := query.Lex(spelled, f.stmt.Text.Syntax)
	if !ok || err != nil || f.view.HasTemporary() {
		return nil
	}
	name := schema.Name{Name: text.Name(0)}
	if len(text.Tokens) == 3 && text.Is(1, ".") {
		name = schema.Name{Schema: text.Name(0), Name: text.Name(2)}
	} else if len(text.Tokens) != 1 {
		return nil
	}
	return f.plan.Catalog.FindSequence(name, f.tx.Settings().SearchPath)
}

// yieldSequences gives back the ids in hand of the sequences that the first shard is about to use
// or set by itself, so that ids still rise.
func (f *frame) yieldSequences() error {
	p := f.plan
	yield := func(s *schema.Sequence) error {
		f.state.sequences.passed(s)
		return f.view.Discard(s)
	}
	for _, call := range p.Tree.Calls {
		var err error
		switch function := p.Catalog.Functions[call.Name]; {
		case (call.Name == "nextval" || call.Name == "setval") && len(call.Args) > 0 && p.NeedsFirst(call):
			err = yield(f.namedSequence(call.Args[0]))
		case function.Local && function.Volatile:
			err = yield(nil)
		}
		if err != nil {
			return err
		}
	}
	if insert := p.Tree.Insert; insert != nil && p.Target == nil {
		if t := p.Tables[insert.Target]; t != nil && t.Identity != nil {
			return yield(t.Identity.Sequence)
		}
	}
	if p.Tree.Kind == query.Call || p.Tree.Kind == query.Other || p.Tree.Kind == query.Select && p.Writes && len(p.Tree.Tables) > 0 {
		return yield(nil)
	}
	return nil
}
