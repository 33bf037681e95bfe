package proxy

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

// sequences is PostgreSQL's currval and lastval.
type sequences struct {
	current map[int64]int64 // by schema.Sequence.ID
	last    int64           // the ID of the sequence that was last drawn from
	defined bool
	// onShard, unless it is nil, is the same values on the connection that the session keeps to the first shard.
	onShard map[int64]int64
}

func (s *sequences) drew(sequence *schema.Sequence, id int64) {
	s.set(sequence.ID, id)
	s.last, s.defined = sequence.ID, true
}

func (s *sequences) set(sequence, id int64) {
	if s.current == nil {
		s.current = map[int64]int64{}
	}
	s.current[sequence] = id
}

// sequenceValue answers nextval, currval or lastval.
func (f *frame) sequenceValue(call *query.Expr) (digits, sql string, err error) {
	var sequence *schema.Sequence
	if len(call.Args) > 0 {
		if sequence, err = f.findSequence(call.Args[0]); err != nil {
			return "", "", err
		}
		// A server raises the error for drawing in a read-only transaction.
		if sequence == nil || call.Name == "nextval" && f.readOnly() {
			return f.askFirstShard(call)
		}
	}
	if err = f.drawBefore(call, sequence); err == nil && call.Name == "nextval" {
		if err = f.mayUse(sequence); err == nil {
			_, err = f.draw(sequence)
		}
	}
	if err != nil {
		return "", "", err
	}
	known := &f.state.sequences
	n, ok := known.current[known.last], known.defined
	if sequence != nil {
		n, ok = known.current[sequence.ID]
	}
	if ok {
		digits = strconv.FormatInt(n, 10)
		return digits, "('" + digits + "'::pg_catalog.int8)", nil
	}
	return "", "", sqlerr.New(sqlerr.NotPrepared, "%s is not yet defined in this session", call.Name)
}

func (f *frame) readOnly() bool {
	if o := f.tx.Options(); f.tx.Status() != shard.Idle && (o.ReadOnly || o.ReadWrite) {
		return o.ReadOnly
	}
	return f.tx.Settings().ReadOnly
}

func (f *frame) draw(sequence *schema.Sequence) (int64, error) {
	ids, err := f.view.Draw(nil, sequence, 1)
	if err != nil {
		return 0, err
	}
	f.state.sequences.drew(sequence, ids[0])
	return ids[0], nil
}

// drawBefore draws the ids of an INSERT that a server would draw before it came to a call of
// currval or lastval, which has no sequence. A server works a row out in the order of its table's columns.
func (f *frame) drawBefore(call *query.Expr, sequence *schema.Sequence) error {
	insert := f.plan.Tree.Insert
	if insert == nil || call.Name == "nextval" || f.plan.Tables[insert.Target] == nil {
		return nil
	}
	simple := len(insert.Rows) == 1 && f.plan.Target != nil
	for i, column := range f.plan.Tables[insert.Target].Columns {
		if len(insert.Columns) > 0 {
			i = slices.Index(insert.Columns, column.Folded)
		}
		given := i >= 0 && !f.plan.omitted[i]
		if given && simple && insert.Rows[0].Cells[i].Span.Contains(call.Span) {
			break
		}
		if given || column.Sequence == nil || sequence != nil && sequence != column.Sequence || f.writer.Drawn[column] != nil {
			continue
		}
		if !simple {
			return sqlerr.Refuse("Read the value first, or use RETURNING.", "%s() cannot be used in an INSERT of many rows that draws from its sequence", call.Name)
		}
		id, err := f.draw(column.Sequence)
		if err != nil {
			return err
		}
		if f.writer.Drawn == nil {
			f.writer.Drawn = map[*schema.Column][]int64{}
		}
		f.writer.Drawn[column] = []int64{id}
	}
	return nil
}

// omittedCells marks, for drawBefore, the places in an INSERT's rows that some row leaves to a default.
func omittedCells(p *router.Plan) []bool {
	insert := p.Tree.Insert
	if insert == nil || len(p.Stateful) == 0 || p.Tables[insert.Target] == nil {
		return nil
	}
	omitted := make([]bool, max(len(insert.Columns), len(p.Tables[insert.Target].Columns)))
	for i := range omitted {
		omitted[i] = slices.ContainsFunc(insert.Rows, func(r query.Row) bool { return i >= len(r.Cells) || r.Cells[i].Kind == query.Default })
	}
	return omitted
}

// setSequence answers setval, which also sets currval unless it is told that the value is unused.
func (f *frame) setSequence(call *query.Expr) (digits, sql string, err error) {
	sequence, err := f.findSequence(call.Args[0])
	called := []byte("true")
	if err == nil && len(call.Args) > 2 {
		called, err = f.askAbout(call.Args[2], txn.Read, "(", ")::pg_catalog.bool::pg_catalog.text")
	}
	if err == nil && sequence != nil {
		err = f.view.Discard(sequence)
	}
	if err == nil {
		digits, sql, err = f.askFirstShard(call)
	}
	if n, unset := strconv.ParseInt(digits, 10, 64); unset == nil && sequence != nil && string(called) == "true" {
		f.state.sequences.set(sequence.ID, n)
	}
	return digits, sql, err
}

// askFirstShard has the session's connection to the first shard answer a call that returns a bigint.
func (f *frame) askFirstShard(call *query.Expr) (digits, sql string, err error) {
	access := txn.Read
	if call.Name == "setval" {
		access = txn.Write
	}
	answer, err := f.askAbout(call, access, "", "")
	if answer == nil {
		return "", "NULL::pg_catalog.int8", err
	}
	return string(answer), "('" + string(answer) + "'::pg_catalog.int8)", err
}

func (f *frame) askAbout(e *query.Expr, access txn.Access, before, after string) ([]byte, error) {
	b := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT ", before).Copy(e.Span).SQL(after)
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	if _, err := f.tx.Run(0, access, b.Internal(), &rows); err != nil || len(rows.Values) != 1 {
		return nil, err
	}
	return rows.Values[0][0], nil
}

// findSequence returns the sequence that an argument names, or nil if it is not in the catalog.
func (f *frame) findSequence(arg *query.Expr) (*schema.Sequence, error) {
	if s := f.namedSequence(arg); s != nil {
		return s, nil
	}
	spelled, _ := f.text(arg)
	if err := router.CheckName(spelled, f.stmt.Text.Syntax); err != nil {
		return nil, err
	}
	oid, err := f.askAbout(arg, txn.Read, "(", ")::pg_catalog.regclass::pg_catalog.oid")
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
