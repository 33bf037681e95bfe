package proxy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/value"
)

// state is what a server remembers of a connection's last statements. A pooled connection would
// remember another client's, so the proxy keeps it.
type state struct {
	lastID     uint64
	rowCount   int64
	foundRows  uint64
	calculated uint64 // by SQL_CALC_FOUND_ROWS
	// uncounted says that an OFFSET skipped all rows, so that foundRows is not known.
	uncounted bool
	// asked is set once code may have computed the name of a setting. It has those that were fetched since.
	asked map[string]bool

	warnings, raised []shard.Record // of the last statement that had a say, and of the running one
	warningCount     int
	keepsWarnings    bool
	deprecations     deprecations

	sequences sequences
}

func (s *state) start(tree *query.Statement) {
	s.raised = nil
	s.deprecations.start(tree.Kind)
	s.keepsWarnings = len(tree.Tables) == 0 && (tree.Kind == query.Select || tree.Kind == query.Show || tree.Kind == query.Set || isControl(tree.Kind))
}

func (s *Session) warn(warnings []shard.Record) {
	warnings = s.state.deprecations.withhold(warnings)
	room := max(s.tx.Settings().MaxWarnings-len(s.state.raised), 0)
	s.state.raised = append(s.state.raised, warnings[:min(room, len(warnings))]...)
}

// finish notes the result of the client's statement.
func (f *frame) finish(result shard.Result) {
	s, p := &f.state, f.plan
	if result.Warnings > 0 && s.raised != nil {
		s.warnings, s.warningCount = s.raised, int(result.Warnings)
	} else if !s.keepsWarnings {
		s.warnings, s.warningCount = nil, 0
	}
	s.rowCount = int64(result.Rows)
	if kind := p.Tree.Kind; kind == query.Select && p.Tree.Query.Into.Empty() || kind == query.Show {
		s.rowCount = -1
		switch b, text := p.Tree.Query.FirstBlock(), f.stmt.Text; {
		case b != nil && b.FoundRows:
			s.foundRows, s.uncounted = s.calculated, false
		case kind == query.Select:
			offset := f.offset()
			s.foundRows, s.uncounted = result.Rows+offset, result.Rows == 0 && offset > 0
		case !text.Is(1, "WARNINGS") && !text.Is(1, "ERRORS"):
			s.foundRows, s.uncounted = result.Rows, false
		}
	}
}

// offset returns the OFFSET of a MySQL query, whose rows FOUND_ROWS counts too.
func (f *frame) offset() uint64 {
	offset := f.plan.Tree.Query.Limit.Offset
	if offset == nil || f.server.dialect.Blocks {
		return 0
	}
	n, _ := value.ParseInt(f.binder.Datum(offset, &value.Type{}).Data)
	return uint64(max(n, 0))
}

func (s *state) fail(err error) {
	e := sqlerr.From(err)
	s.warnings = []shard.Record{{[]byte("Error"), strconv.AppendInt(nil, int64(e.Number), 10), []byte(e.Error())}}
	s.warningCount, s.rowCount = 1, -1
}

func (s *state) errors() (found []shard.Record) {
	return slices.DeleteFunc(slices.Clone(s.warnings), func(r shard.Record) bool { return r.Text(0) != "Error" })
}

// lastIDSQL returns a statement that gives a MySQL connection the session's LAST_INSERT_ID.
func (s *state) lastIDSQL() string { return fmt.Sprintf("DO LAST_INSERT_ID(%d)", s.lastID) }

func (s *state) generated(sequence *schema.Sequence, id int64) {
	if sequence.SQL == "" {
		s.lastID = uint64(id)
	} else {
		s.sequences.drew(sequence, id)
	}
}

// supplyState writes into the statement the values of the calls and variables that describe the
// client's connection.
func (f *frame) supplyState() error {
	p := f.plan
	if f.writer.Drawn = nil; len(p.Stateful) > 0 {
		f.binder.Known = make(map[*query.Expr][]byte, len(p.Stateful))
	}
	for _, e := range p.Stateful {
		digits, sql, err := f.stateOf(e)
		if err != nil {
			return err
		}
		if digits != "" {
			f.binder.Known[e] = []byte(digits)
		}
		if sql != "" {
			f.stmt.Replace(e.Span, sql)
		}
	}
	if len(p.Stateful) > 0 {
		f.keepNames()
	}
	f.supplyIdleLimit()
	return f.showOneDatabase()
}

// stateOf returns a constant for e, unless any connection has the right value, and its digits if
// it is a number.
func (f *frame) stateOf(e *query.Expr) (digits, sql string, err error) {
	syntax, state := f.stmt.Text.Syntax, &f.state
	signed := func(n int64) (string, string, error) {
		return strconv.FormatInt(n, 10), fmt.Sprintf("(%d + 4294967296 - 4294967296)", n), nil // a BIGINT
	}
	unsigned := func(n uint64) (string, string, error) {
		return strconv.FormatUint(n, 10), fmt.Sprintf("(%d | 0)", n), nil // a BIGINT UNSIGNED
	}
	switch e.Name {
	case "nextval", "currval", "lastval":
		return f.sequenceValue(e)
	case "setval":
		return f.setSequence(e)
	case "current_database", "current_catalog":
		return "", "(" + syntax.QuoteString(f.server.Database()) + "::pg_catalog.name)", nil
	case "database", "schema":
		if f.database == "" {
			return "", "CAST(NULL AS CHAR)", nil
		}
		return "", syntax.QuoteString(f.database), nil
	case "row_count":
		return signed(state.rowCount)
	case "found_rows":
		if state.uncounted {
			return "", "", sqlerr.Refuse("Add SQL_CALC_FOUND_ROWS to the query.", "FOUND_ROWS() is not known after a query whose OFFSET lies past its last row")
		}
		return signed(int64(state.foundRows))
	case "connection_id":
		return unsigned(uint64(f.hello.ID))
	case "pg_backend_pid":
		return "", fmt.Sprintf("(%d)", f.hello.ID), nil
	case "@@autocommit":
		if strings.HasPrefix(strings.ToLower(f.stmt.Text.Name(e.Span.From)), "@@global.") {
			return "", "", nil
		}
		if !f.tx.Settings().Manual {
			return "1", "", nil
		}
		return signed(0)
	case "@@in_transaction":
		if f.tx.Status() == shard.Idle {
			return unsigned(0)
		}
		return unsigned(1)
	case "@@warning_count":
		return unsigned(uint64(state.warningCount))
	case "@@error_count":
		return unsigned(uint64(len(state.errors())))
	}
	if f.plan.SetsID && (f.plan.Tree.Kind == query.Select || f.plan.Tree.Kind == query.Set) { // the shard is given the value, and changes it
		return "", "", nil
	}
	return unsigned(state.lastID)
}

// keepNames gives result columns the names that they would have had without supplyState.
func (f *frame) keepNames() {
	for _, item := range f.plan.Unnamed {
		if f.stmt.Text.Syntax.MySQL {
			f.stmt.KeepTitle(item.Span)
		} else if e := item.Expr.Uncast(); slices.Contains(f.plan.Stateful, e) {
			f.stmt.Name(item.Span, e.Name)
		}
	}
}

// Variable returns, as SHOW VARIABLES spells it, one of MySQL's variables that only the proxy knows.
func (l Lookup) Variable(name string) (string, bool) {
	switch f := l.frame; name {
	case "autocommit":
		if f.tx.Settings().Manual {
			return "OFF", true
		}
		return "ON", true
	case "last_insert_id", "identity", "in_transaction", "warning_count", "error_count":
		digits, _, _ := f.stateOf(&query.Expr{Name: "@@" + name}) // these cannot fail
		return digits, true
	}
	return "", false
}
