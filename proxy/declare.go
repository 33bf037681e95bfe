package proxy

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// scrolling is what a DECLARE says about moving back.
type scrolling uint8

const (
	mayScroll scrolling = iota // as far as its rows are still in memory
	scrolls
	neverScrolls
)

// declaration is the options of a DECLARE. A portal has none.
type declaration struct {
	name         string
	scroll       scrolling
	hold, binary bool
	// sql and types are those of its query.
	sql   []byte
	types []uint32
	// typeNames is those of its columns, once a fetch has needed them.
	typeNames []string
}

// cursorCommand runs a statement on cursors, and reports false if those are the first shard's own.
func (f *frame) cursorCommand(more bool, out shard.Sink) (result shard.Result, ours bool, err error) {
	text := f.stmt.Text
	if f.plan.Tree.Verb == "DECLARE" {
		ours, err = f.declare(more)
		return shard.Result{Command: "DECLARE CURSOR"}, ours, err
	}
	if text.Is(0, "CLOSE") && text.Is(1, "ALL") {
		f.cursors.closeAll()
		return shard.Result{Command: "CLOSE CURSOR ALL"}, !f.tx.Pinned(), nil
	}
	c := f.cursorOf(text)
	if c == nil {
		return result, false, nil
	}
	if text.Is(0, "CLOSE") {
		c.Close()
		return shard.Result{Command: "CLOSE CURSOR"}, true, nil
	}
	result, err = f.fetch(c, out)
	return result, true, err
}

// cursorOf returns the cursor that a FETCH, a MOVE or a CLOSE names, or nil.
func (s *Session) cursorOf(text *query.Text) *cursor {
	last := text.All().To - 1
	if last < 1 || !text.Is(0, "FETCH") && !text.Is(0, "MOVE") && (!text.Is(0, "CLOSE") || last > 1) {
		return nil
	}
	return s.cursors.named(text.Name(last))
}

func (cs *cursors) named(name string) *cursor {
	if at := slices.IndexFunc(cs.open, func(c *cursor) bool { return c.name == name }); at >= 0 && name != "" {
		return cs.open[at]
	}
	return nil
}

// parseDeclaration returns the options of a DECLARE and where its query starts, or 0 for a mistake.
func parseDeclaration(text *query.Text) (d declaration, start int32) {
	d.name = text.Name(1)
	for at := int32(2); ; at++ {
		switch {
		case text.Is(at, "BINARY"):
			d.binary = true
		case text.Is(at, "NO") && text.Is(at+1, "SCROLL") && d.scroll != scrolls:
			d.scroll, at = neverScrolls, at+1
		case text.Is(at, "SCROLL") && d.scroll != neverScrolls:
			d.scroll = scrolls
		case text.IsAny(at, "INSENSITIVE", "ASENSITIVE"):
		case !text.Is(at, "CURSOR"):
			return d, 0
		case text.Is(at+1, "FOR"):
			return d, at + 2
		case text.IsAny(at+1, "WITH", "WITHOUT") && text.Is(at+2, "HOLD") && text.Is(at+3, "FOR"):
			d.hold = text.Is(at+1, "WITH")
			return d, at + 4
		default:
			return d, 0
		}
	}
}

// declare opens a cursor, if its query uses a listed table or the first shard may not be left to it.
func (f *frame) declare(more bool) (ours bool, err error) {
	d, start := parseDeclaration(f.stmt.Text)
	if start == 0 {
		return false, nil
	}
	if f.cursors.named(d.name) != nil {
		return true, sqlerr.New(sqlerr.Condition{Code: "42P03"}, "cursor %q already exists", d.name)
	}
	f.cursors.store()
	inner := f.frame()
	if err = inner.startQuery(&f.stmt, start, &d); err != nil || len(inner.plan.Listed) == 0 && f.plan.Refusal == nil || inner.plan.Tree.Kind != query.Select {
		inner.free()
		return err != nil, err
	}
	p := inner.plan
	switch f.open(f.plan.Tree, more); {
	case p.Locks && (d.hold || d.scroll == scrolls) || p.Tree.Query.With != nil && slices.ContainsFunc(p.Tree.Query.With.CTEs, isWrite):
		err = f.Judge(sqlerr.Refuse("Declare a plain cursor.", "a cursor that locks or writes cannot scroll or be held"))
	case !d.hold && f.tx.Status() == shard.Idle:
		err = outsideBlock("DECLARE CURSOR")
	default:
		_, err = f.openCursor(inner, d)
		return true, err
	}
	inner.free()
	return true, err
}

func isWrite(cte *query.CTE) bool { return cte.Write != nil }

// startQuery makes the query of a DECLARE the frame's statement, in memory of its own.
func (f *frame) startQuery(declare *rewrite.Statement, start int32, d *declaration) error {
	r := new(rewrite.Builder).Start(declare, "").Copy(query.Span{From: start, To: declare.Text.All().To}).Request()
	for i := range r.Params {
		r.Params[i].Data = slices.Clone(r.Params[i].Data)
	}
	if r.Formats = nil; d.binary {
		r.Formats = []int16{1}
	}
	d.sql, d.types = r.SQL, paramTypes(r.Params)
	text, err := query.Lex(string(r.SQL), declare.Text.Syntax)
	if err != nil {
		return err
	}
	f.start(text, r)
	return f.hold(nil)
}

// movement is the direction of a FETCH or a MOVE.
type movement struct {
	// count is the rows to pass, backward if it is negative.
	count int64
	// single says that only the last of them is fetched. With absolute, count is from either end.
	single, absolute bool
}

// parseMovement reads the direction, and reports whether it is valid.
func parseMovement(text *query.Text) (m movement, ok bool) {
	end := text.All().To - 1
	if text.IsAny(end-1, "FROM", "IN") {
		end--
	}
	at, sign := int32(1), int64(1)
	if at < end {
		switch word := text.Name(at); word {
		case "next", "prior", "first", "last":
			if word == "prior" || word == "last" {
				sign = -1
			}
			isEnd := word == "first" || word == "last"
			return movement{sign, isEnd, isEnd}, end == 2
		case "absolute", "relative":
			m.single, m.absolute, at = true, word == "absolute", at+1
		case "backward":
			sign, at = -1, at+1
		case "forward":
			at++
		}
	}
	if at == end || at+1 == end && text.Is(at, "ALL") {
		if m.count = sign; at < end {
			m.count *= math.MaxInt64
		}
		return m, !m.single
	}
	if text.Is(at, "-") {
		sign = -sign
	}
	if text.IsAny(at, "-", "+") {
		at++
	}
	n, err := strconv.ParseInt(string(text.Bytes(query.Span{From: at, To: end})), 10, 32)
	m.count = sign * n
	return m, err == nil
}

// fetch runs a FETCH or a MOVE.
func (f *frame) fetch(c *cursor, out shard.Sink) (shard.Result, error) {
	defer c.passNotices(out)
	result := shard.Result{Command: f.plan.Tree.Verb, Counted: true}
	m, ok := parseMovement(f.stmt.Text)
	if !ok {
		return result, sqlerr.New(sqlerr.Syntax, "syntax error in the direction of %s", result.Command).
			WithHint("Write NEXT, PRIOR, FIRST, LAST, ABSOLUTE n, RELATIVE n, FORWARD or BACKWARD with n or ALL, or a number.")
	}
	if result.Command == "MOVE" {
		n, err := c.move(m, nil)
		result.Rows = uint64(n)
		return result, err
	}
	rows, err := f.recoder(c, out)
	if err != nil {
		return result, err
	}
	n, err := c.move(m, rows.add)
	if result.Rows = uint64(n); err == nil {
		err = rows.flush()
	}
	return result, err
}

func errForwardOnly() error {
	return sqlerr.New(sqlerr.NotPrepared, "cursor can only scan forward").WithHint("Declare it with SCROLL option to enable backward scan.")
}

// move follows a direction, gives the rows that it fetches to emit unless that is nil, and counts them.
func (c *cursor) move(m movement, emit func([]byte) error) (int64, error) {
	onRow := c.position > 0 && c.position <= c.rows.Len()
	goal := c.position + m.count
	switch {
	case m.count == 0 && !m.absolute && !onRow:
		return 0, nil
	case m.count == 0 && !m.absolute && emit == nil:
		return 1, nil
	case m.count > 0 && !m.single:
		return c.forward(m.count, emit)
	case m.absolute && m.count < 0:
		if _, err := c.reach(math.MaxInt64, 0); err != nil || c.scroll == neverScrolls {
			return 0, cmp.Or(err, errForwardOnly())
		}
		goal = c.rows.Len() + 1 + m.count
	case m.absolute:
		goal = m.count
	}
	if goal > c.position {
		if _, err := c.forward(goal-c.position-1, nil); err != nil {
			return 0, err
		}
		return c.forward(1, emit)
	}
	rewinds := goal == 0 && c.position == 0 || m.count == -math.MaxInt64 && emit == nil && c.position == 0
	if c.scroll == neverScrolls && !rewinds {
		return 0, errForwardOnly()
	}
	return c.backward(goal, m.single || m.count == 0, emit)
}

// backward moves to a row that is not after the current one.
func (c *cursor) backward(goal int64, single bool, emit func([]byte) error) (moved int64, err error) {
	next := c.position - 1
	if single {
		next = goal
	}
	for ; next >= max(goal, 1) && next <= c.rows.Len() && err == nil; next, moved = next-1, moved+1 {
		err = c.land(next, emit)
	}
	c.position = max(goal, 0)
	return moved, err
}
