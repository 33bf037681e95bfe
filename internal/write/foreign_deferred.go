package write

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

// deferral is the checks of kept keys that a transaction has put off. Its lists only grow, or are
// replaced, so a copy of it keeps its meaning.
type deferral struct {
	// postponed holds tuples that may have a child and no parent.
	postponed []*duty
	modes     []mode
}

// mode is one SET CONSTRAINTS, for one key or, without a name, for all.
type mode struct {
	table    schema.Name
	name     string
	deferred bool
}

type savepoint struct {
	name string
	deferral
}

// defers reports whether a key's checks wait for the commit.
func (s *Session) defers(fk *schema.ForeignKey) bool {
	for _, m := range slices.Backward(s.modes) {
		if m.name == "" || m.name == fk.Name && m.table == fk.Child.Name {
			return fk.Deferrable && m.deferred
		}
	}
	return fk.Deferred
}

func (w *Writer) postpone(d *duty, tuples []tuple) error {
	if len(tuples) == 0 {
		return nil
	}
	if err := w.makeComparable(tuples, true); err != nil {
		return err
	}
	w.postponed = append(w.postponed, &duty{fk: d.fk, event: d.event, tuples: tuples})
	return nil
}

// Savepoint follows a statement of kind Savepoint, RollbackTo or Release that has succeeded.
func (s *Session) Savepoint(kind query.Kind, name string) {
	if kind == query.Savepoint {
		s.savepoints = append(s.savepoints, savepoint{name, s.deferral})
		return
	}
	if kind == query.RollbackTo {
		s.own = s.own[:0]
	}
	for i, p := range slices.Backward(s.savepoints) {
		if p.name != name {
			continue
		}
		if s.savepoints = s.savepoints[:i]; kind == query.RollbackTo {
			s.savepoints, s.deferral = append(s.savepoints, p), p.deferral
		}
		return
	}
}

// Postponed reports whether CheckPostponed has anything to do.
func (s *Session) Postponed() bool { return len(s.postponed) > 0 }

// CheckPostponed does the checks that have waited for the commit.
func (w *Writer) CheckPostponed() error {
	return w.checkPostponed(func(*duty) bool { return true })
}

func (w *Writer) checkPostponed(due func(*duty) bool) error {
	w.plan = &router.Plan{Catalog: w.View.Catalog()}
	var merged, left []*duty
	for _, d := range w.postponed {
		switch at := slices.IndexFunc(merged, func(m *duty) bool { return m.fk == d.fk && m.event == d.event }); {
		case !due(d):
			left = append(left, d)
		case at < 0:
			merged = append(merged, &duty{fk: d.fk, event: d.event, tuples: slices.Clone(d.tuples)})
		default:
			merged[at].tuples = append(merged[at].tuples, d.tuples...)
		}
	}
	for _, d := range merged {
		missing, err := w.lockParents(d.fk, distinct(d.tuples))
		if err == nil && len(missing) > 0 {
			err = w.requireChildless(d, missing)
		}
		if err != nil {
			return err
		}
	}
	w.postponed = left
	return nil
}

// AdmitChange returns PostgreSQL's error for a schema change of a table whose checks are waiting.
func (s *Session) AdmitChange(ddl *query.DDL) error {
	if ddl.Action != "ALTER" && ddl.Action != "DROP" && ddl.Action != "TRUNCATE" {
		return nil
	}
	for _, d := range s.postponed {
		for _, name := range ddl.Tables {
			if name.Name == d.fk.Child.Name.Name || name.Name == d.fk.Parent.Name.Name {
				return sqlerr.New(sqlerr.Condition{Code: "55006"}, `cannot %s TABLE "%s" because it has pending trigger events`, ddl.Action, name.Name)
			}
		}
	}
	return nil
}

// SetConstraints runs SET CONSTRAINTS in an open transaction.
func (w *Writer) SetConstraints(plan *router.Plan) error {
	text, span := w.stmt().Text, plan.Tree.Span
	last := span.To - 1
	deferred := text.Is(last, "DEFERRED")
	var others []string // what the shards know
	var to int32
	for from := span.From + 2; from < last; from = to + 1 {
		for to = from; to < last && !text.Is(to, ","); {
			to++
		}
		keys, native := w.namedKeys(plan.Catalog, query.Span{From: from, To: to})
		if text.Is(from, "ALL") {
			w.modes = append(w.modes, mode{deferred: deferred})
		}
		for _, fk := range keys {
			if deferred && !fk.Deferrable {
				return sqlerr.New(sqlerr.Condition{Code: "42809"}, `constraint "%s" is not deferrable`, fk.Name)
			}
			w.modes = append(w.modes, mode{fk.Child.Name, fk.Name, deferred})
		}
		if len(keys) == 0 || native {
			others = append(others, string(text.Bytes(query.Span{From: from, To: to})))
		}
	}
	if len(others) > 0 || last <= span.From+2 || !deferred && !text.Is(last, "IMMEDIATE") {
		sql := "SET CONSTRAINTS " + strings.Join(others, ", ") + " " + string(text.Bytes(query.Span{From: last, To: span.To}))
		if w.Tx.Joined() < 0 && !text.Is(span.From+2, "ALL") { // a shard must check the names now
			if _, err := w.Tx.Run(w.Host.AnyShard(), txn.Lock, shard.Text(sql), nil); err != nil {
				return err
			}
		}
		if err := w.Tx.Broadcast(sql); err != nil {
			return err
		}
	}
	return w.checkPostponed(func(d *duty) bool { return !w.defers(d.fk) })
}

// namedKeys returns the kept keys that a name stands for, and whether it names a shard's own too.
func (w *Writer) namedKeys(catalog *schema.Catalog, name query.Span) (keys []*schema.ForeignKey, native bool) {
	text, path := w.stmt().Text, w.Tx.Settings().SearchPath
	if name.Empty() || text.Is(name.From, "ALL") {
		return nil, false
	}
	if name.To-name.From > 1 {
		path = []string{text.Name(name.To - 3)}
	}
	named := func(fk *schema.ForeignKey) bool { return fk.Name == text.Name(name.To-1) }
	for i := 0; i < len(path) && len(keys) == 0 && !native; i++ {
		for _, t := range catalog.Tables {
			if t.Name.Schema != path[i] {
				continue
			}
			if at := slices.IndexFunc(t.KeptKeys, named); at >= 0 {
				keys = append(keys, t.KeptKeys[at])
			}
			native = native || slices.ContainsFunc(t.ForeignKeys, named)
		}
	}
	return keys, native
}
