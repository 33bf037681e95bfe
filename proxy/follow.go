package proxy

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

const (
	// noted is the setting in which a PostgreSQL statement leaves values for the proxy, the last one first.
	noted = "'shardway.noted'"
	// NoteBefore and NoteAfter go around a text, which keeps its value. The booleq hides them from the router.
	NoteBefore = "pg_catalog.split_part(pg_catalog.set_config(" + noted + ", pg_catalog.left(("
	NoteAfter  = ")::pg_catalog.text || pg_catalog.chr(1) || COALESCE(pg_catalog.current_setting(" + noted + ", true), ''), 250000), " +
		"pg_catalog.booleq(true, true)), pg_catalog.chr(1), 1)"
	// maxGuesses is how many of a statement's constants are tried as names of settings.
	maxGuesses = 100
)

var settingPart = regexp.MustCompile(`^[\w.]{1,63}$`)

// OnNotes sets what is done, once the statement has succeeded, with the texts that it passed between
// NoteBefore and NoteAfter.
func (l Lookup) OnNotes(act func(notes []string) error) { l.frame.onNotes = act }

// withState runs a statement that may use or change the state of the session's connection to the first shard.
func (f *frame) withState(out shard.Sink) (result shard.Result, err error) {
	if f.unlocksNothing() {
		return f.answerVoid(out)
	}
	p, blocks := f.plan, f.server.dialect.Blocks
	dispatch := (*frame).dispatch
	if p.First && blocks {
		dispatch = (*frame).lendSequences
	}
	run := func() (err error) {
		result, err = dispatch(f, out)
		return err
	}
	if f.releasesAllLocks() {
		run = f.keepingMark(run)
	}
	switch {
	case !blocks && p.Sets:
		defer f.followCode()
	case !blocks, f.following, p.Tree.Kind == query.Call:
	case p.Sets, p.Stays, f.onNotes != nil, p.Configures && f.plainSettings() == nil:
		inner := run
		run = func() error { return f.followFirst(inner) }
	}
	if err = run(); err == nil && p.Excludes {
		f.server.cluster.Manager.CatchUp()
	}
	if err == nil && blocks && (p.Sets || p.Tree.Kind == query.Call || p.Tree.Verb == "DISCARD") {
		err = f.view.RereadTemporary()
	}
	return result, err
}

// releasesAllLocks reports whether a statement may give up all the named locks of its connection.
func (f *frame) releasesAllLocks() bool {
	p := f.plan
	runsCode := p.Tree.Kind == query.Call
	for _, call := range p.Tree.Calls {
		if call.Name == "pg_advisory_unlock_all" || call.Name == "release_all_locks" {
			return true
		}
		runsCode = runsCode || p.Catalog.Functions[call.Name].Session && p.Catalog.HasRoutine(call.Name)
	}
	return runsCode && len(f.namesInCode(releaseAll)) > 0
}

// keepingMark makes a statement take again the lock that marks its connection as this proxy's.
func (f *frame) keepingMark(run func() error) func() error {
	return func() error {
		return f.tx.Stay(func() error {
			err := run()
			return cmp.Or(err, f.tx.With(0, txn.Read, f.server.cluster.MarkConnection))
		})
	}
}

// followFirst runs a PostgreSQL statement whose use of the first shard's connection must be on the
// session's own, and lets the settings that it changes there follow the client.
func (f *frame) followFirst(run func() error) error {
	f.following = true
	defer func() { f.following = false }()
	names, computed := f.settingsChanged()
	if len(names) == 0 && f.onNotes == nil {
		return f.tx.Stay(run)
	}
	steps := func() (err error) {
		if len(names) > 0 { // in case it fails
			err = f.tx.With(0, txn.Lock, func(c shard.Conn) error { c.Taint(names); return nil })
		}
		if err != nil {
			return err
		}
		if f.state.asked != nil {
			f.tx.HoldUnseen()
		}
		if err := run(); err != nil {
			return err
		}
		var notes []string
		if computed || f.onNotes != nil {
			if notes, err = f.takeNotes(); err != nil {
				return err
			}
		}
		if len(names) > 0 {
			err = f.readBack(append(names, notes...))
		}
		if err != nil || f.onNotes == nil {
			return err
		}
		return f.onNotes(notes)
	}
	return f.tx.Atomically(func() error { return f.tx.Stay(steps) })
}

func (f *frame) takeNotes() ([]string, error) {
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	_, err := f.tx.Run(0, txn.Lock, shard.Text("SELECT pg_catalog.current_setting("+noted+", true), pg_catalog.set_config("+noted+", '', true)"), &rows)
	if err != nil {
		return nil, err
	}
	notes := strings.FieldsFunc(string(rows.Values[0][0]), func(r rune) bool { return r == 1 })
	slices.Sort(notes)
	return slices.Compact(notes), nil
}

// plainSettings returns what a SELECT sets, if it needs the first shard for nothing but set_config
// with constant names.
func (f *frame) plainSettings() (names []string) {
	p := f.plan
	if p.Tree.Kind != query.Select || len(p.Tree.Tables) > 0 {
		return nil
	}
	for _, call := range p.Tree.Calls {
		if !p.NeedsFirst(call) {
			continue
		} else if !p.SetsSetting(call) {
			return nil
		}
		name, ok := f.text(call.Args[0])
		if !ok {
			return nil
		}
		names = append(names, strings.ToLower(name))
	}
	return names
}

// settingsChanged returns the settings that a statement may change. It has the statement note the
// names that it computes, and reports whether there are any.
func (f *frame) settingsChanged() (names []string, computed bool) {
	p := f.plan
	if p.Sets {
		f.noteComputedNames()
		names = f.settingsInCode()
	}
	for _, call := range p.Tree.Calls {
		if !p.SetsSetting(call) {
			continue
		}
		if name, ok := f.text(call.Args[0]); ok {
			names = append(names, strings.ToLower(name))
			continue
		}
		span := f.lookup().Arguments(call)[0]
		f.stmt.Replace(query.At(span.From-1), "("+NoteBefore)
		f.stmt.Replace(query.At(span.To), NoteAfter+",")
		computed = true
	}
	if p.Sets || p.Configures {
		names = append(names, "*")
	}
	return names, computed
}

// runRoutine runs PostgreSQL's CALL or DO on the first shard, and lets what it sets follow the client.
func (f *frame) runRoutine(out shard.Sink) (shard.Result, error) {
	result, err := f.set(nil, out)
	if f.noteComputedNames(); f.state.asked != nil {
		f.tx.HoldUnseen()
	}
	if names := f.settingsInCode(); len(names) > 0 && (err == nil || f.tx.Status() == shard.Idle) {
		err = cmp.Or(err, f.readBack(names))
	}
	return result, err
}

// settingsInCode returns the custom settings that stored code may set in the statement: those that any
// code names, and those that the statement's constants name, by themselves or after a prefix in the code.
func (f *frame) settingsInCode() (names []string) {
	prefixes := []string{""}
	for _, name := range f.namesInCode(customSettings) {
		if strings.HasSuffix(name, ".") {
			prefixes = append(prefixes, name)
		} else {
			names = append(names, name)
		}
	}
	for _, constant := range f.shortConstants() {
		for _, prefix := range prefixes[:min(len(prefixes), maxGuesses)] {
			if name := prefix + constant; strings.Contains(name, ".") {
				names = append(names, name)
			}
		}
	}
	return names
}

// shortConstants returns the statement's first strings and parameters that could be part of a name.
func (f *frame) shortConstants() (found []string) {
	add := func(text string) {
		if len(found) < maxGuesses && settingPart.MatchString(text) {
			found = append(found, strings.ToLower(text))
		}
	}
	for i, text := int32(0), f.stmt.Text; i < text.All().To; i++ {
		if text.Kind(i) == query.StringToken {
			add(text.Name(i))
		}
	}
	for _, p := range f.stmt.Params {
		add(string(p.Data))
	}
	return found
}

// followCode lets what MySQL's stored code has set on the pinned connection follow the client.
func (f *frame) followCode() {
	names := append(f.namesInCode(userVariables), f.namesInCode(systemVariables)...)
	if names = slices.DeleteFunc(names, func(name string) bool { return name == "autocommit" }); len(names) > 0 {
		f.captureVariables(names)
	}
}

// readBack makes settings that were changed on the session's connection to the first shard follow the
// client to the others.
func (f *frame) readBack(names []string) error {
	_, err := f.tx.Set(shard.Text("SELECT 1"), names, nil)
	return err
}

// captureVariables is readBack after a statement whose outcome must stand.
func (f *frame) captureVariables(names []string) {
	if err := f.readBack(names); err != nil {
		f.server.log.Warn("a client's variables could not be read back", "error", err)
	}
}

// assigning runs a MySQL statement that may assign variables on the first shard.
func (f *frame) assigning(run func(*frame, shard.Sink) (shard.Result, error), out shard.Sink) (result shard.Result, err error) {
	err = f.tx.Stay(func() (err error) {
		if names := f.plan.Assigns(); len(names) > 0 {
			defer f.captureVariables(names)
		}
		result, err = run(f, out)
		return err
	})
	return result, err
}

// keepingLastID runs steps that may read and set LAST_INSERT_ID on the first shard.
func (f *frame) keepingLastID(steps func() error) error {
	return f.tx.Stay(func() error {
		if _, err := f.tx.Run(0, txn.Lock, shard.Text(f.state.lastIDSQL()), nil); err != nil {
			return err
		}
		if err := steps(); err != nil {
			return err
		}
		_, err := f.sendAndAsk(0, txn.Lock, shard.Text("DO 0"), "", "SELECT LAST_INSERT_ID()", &f.state.lastID, nil)
		return err
	})
}
