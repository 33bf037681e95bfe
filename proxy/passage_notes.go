package proxy

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
	"github.com/shardway/shardway/router"
)

const (
	// maxNoted is how many names of each kind a session's notes hold.
	maxNoted = 4096
	// maxScript is how many SETs are kept for the case that the connection is lost in a switch.
	maxScript = 64
)

// notes is what a passage's statements may have left on its connection.
type notes struct {
	// captured is the settings as they were last read, and changed the names that may differ since.
	captured *shard.Settings
	changed  map[string]bool
	// script is the statements that have changed them, unless lossy says that there is more.
	script []string
	lossy  bool

	statements map[string]string // each PREPARE, by name
	temporary  map[string]bool
	channels   []string
	// configured says that MySQL's SET TRANSACTION waits for the next transaction, and locked that
	// LOCK TABLES is in force.
	configured, locked bool
	// abroad and role are state that the shards do not take.
	abroad, role bool
}

// userLocks is the locks that a MySQL session may have, since the server cannot list them.
type userLocks struct {
	names map[string]bool
	// unnamed counts those whose names were computed.
	unnamed int
}

func keep[V any](all *map[string]V, name string, v V) {
	if *all == nil {
		*all = map[string]V{}
	}
	if len(*all) < maxNoted {
		(*all)[name] = v
	}
}

func (f *frame) noteLocks(tree *query.Statement) {
	l := &f.userLocks
	for _, call := range tree.Calls {
		if call.Name == "release_all_locks" {
			*l = userLocks{}
		} else if call.Name != "get_lock" && call.Name != "release_lock" || len(call.Args) == 0 {
			continue
		} else if name, constant := f.text(call.Args[0]); constant && call.Name == "get_lock" {
			keep(&l.names, name, true)
		} else if call.Name == "get_lock" {
			l.unnamed++
		} else if !constant {
			l.unnamed = max(l.unnamed-1, 0)
		}
	}
}

// note keeps what a statement may have left on the connection.
func (p *passage) note(f *frame, shape *shape, succeeded bool) error {
	text, tree, blocks := f.stmt.Text, shape.tree, p.server.dialect.Blocks
	for _, variable := range tree.Variables {
		if !strings.HasPrefix(variable.Name, "@@") {
			keep(&p.changed, variable.Name, true)
			p.lossy = p.lossy || tree.Kind != query.Set
		}
	}
	for _, call := range tree.Calls {
		if call.Name == "set_config" && len(call.Args) > 0 {
			if name, constant := f.text(call.Args[0]); constant {
				keep(&p.changed, name, true)
			}
		}
	}
	f.noteLocks(tree)
	if p.lossy = p.lossy || shape.hides; !succeeded {
		return nil
	}
	switch tree.Kind {
	case query.Set:
		return p.noteSet(f, tree)
	case query.SetTransaction:
		p.configured = !blocks
	case query.Lock, query.Unlock, query.Begin:
		p.locked = !blocks && tree.Kind == query.Lock
	case query.Use:
		p.abroad, p.database = tree.Name != p.server.Database() && tree.Name != p.front.source.Database(), p.server.Database()
		p.conn.Forget()
	case query.Define:
		p.noteTemporary(text, tree.DDL)
	case query.Deallocate:
		p.forget(tree.Name)
	case query.Discard:
		p.forget("")
		p.notes = notes{captured: p.captured}
		return p.restore([]string{"*"}, p.server.cluster.MarkSQL())
	case query.Call:
		p.listens = blocks
	case query.Other:
		return p.noteOther(f, tree)
	}
	return nil
}

func (p *passage) forget(name string) {
	if delete(p.statements, name); name == "" {
		if p.statements = nil; p.deallocate != nil {
			p.deallocate("")
		}
	}
}

// uncaptured are MySQL's variables that the connection must keep as they are.
var uncaptured = []string{"autocommit", "insert_id", "last_insert_id", "identity"}

func (p *passage) noteSet(f *frame, tree *query.Statement) error {
	text := f.stmt.Text
	var names []string
	for _, setting := range tree.Settings {
		if !setting.Global && !setting.Local && !slices.Contains(uncaptured, setting.Name) {
			keep(&p.changed, setting.Name, true)
			names = append(names, setting.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	if text.Syntax.MySQL && slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "@") }) {
		p.conn.Forget() // a text may now mean something else
	}
	if sql := string(text.SQL); p.lossy || len(tree.Calls)+len(tree.Tables)+text.Params > 0 || len(p.script) == maxScript ||
		p.server.dialect.Blocks && p.status() != shard.Idle {
		p.lossy, p.script = true, nil
	} else {
		p.script = append(p.script, sql)
	}
	if resets(text, tree) {
		return p.restore(names)
	}
	return nil
}

// restore gives settings that were reset the values that the client logged in with, and runs more.
func (p *passage) restore(names []string, statements ...string) error {
	if sql := p.restoreSQL(names, p.shown.Syntax); sql != "" {
		statements = append(statements, sql)
	}
	for _, sql := range statements {
		if _, err := p.send(shard.Text(sql), nil); err != nil {
			return err
		}
	}
	return nil
}

func (p *passage) noteTemporary(text *query.Text, ddl *query.DDL) {
	quote := func(name query.Name) string { return text.Syntax.QuoteName(name.Name) }
	for _, name := range ddl.Tables {
		if ddl.Temporary && ddl.Action == "CREATE" {
			keep(&p.temporary, quote(name), true)
			p.lossy = true
		} else if ddl.Action == "DROP" {
			delete(p.temporary, quote(name))
		}
	}
	for _, r := range ddl.Renames {
		if p.temporary[quote(r.From)] {
			keep(&p.temporary, quote(r.To), true)
		}
	}
}

func (p *passage) noteOther(f *frame, tree *query.Statement) error {
	text := f.stmt.Text
	switch {
	case tree.Verb == "LISTEN":
		p.listens, p.lossy = true, true
	case tree.Verb == "DECLARE":
		p.lossy = p.lossy || slices.ContainsFunc(text.Tokens, func(t query.Token) bool { return strings.EqualFold(string(text.SQL[t.Start:t.End]), "HOLD") })
	case tree.Verb == "SET" && text.Is(1, "ROLE"):
		p.role = !text.Is(2, "NONE") && !text.Is(2, "DEFAULT")
	case tree.Verb == "PREPARE" && !text.Syntax.MySQL && !text.Is(1, "TRANSACTION"):
		keep(&p.statements, text.Name(1), string(text.Bytes(text.All())))
	case tree.Verb == "PREPARE" && text.Syntax.MySQL:
		rows := shard.Rows{Codec: p.server.dialect.Codec}
		ask := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT ").Copy(query.Span{From: 3, To: text.All().To}).SQL(" LIMIT 1")
		if _, err := p.send(ask.Internal(), &rows); err != nil || len(rows.Values) == 0 {
			return err
		}
		name := statementName(text, 1)
		keep(&p.statements, name, "PREPARE "+text.Syntax.QuoteName(name)+" FROM "+text.Syntax.QuoteString(string(rows.Values[0][0])))
	}
	return nil
}

// inspect reads all that the connection holds, and describes what of that cannot move.
func (p *passage) inspect() (residue string, err error) {
	c := p.conn
	switch {
	case c == nil || c.Broken():
		return "", nil
	case p.abroad:
		return "another database in use", nil
	case p.role:
		return "a role that SET ROLE gave it", nil
	}
	defer time.AfterFunc(inspectLimit, c.Close).Stop()
	if err = p.readMemory(); err == nil {
		if residue, err = p.residueOf(c, slices.Collect(maps.Keys(p.temporary))); err == nil && residue == "" {
			err = p.capture()
		}
	}
	if c.Broken() {
		return "", nil
	}
	return residue, err
}

// readMemory hands the Session what the inspection is about to make the connection forget.
func (p *passage) readMemory() error {
	memory, err := p.server.dialect.Handover.Memory(p.conn)
	if err != nil {
		return err
	}
	if old := p.memory(); p.recalls || len(memory.Current) == 0 {
		if memory.Current, memory.Last = old.Current, old.Last; p.recalls {
			memory.FoundRows, memory.RowCount = old.FoundRows, old.RowCount
		}
	}
	p.remember(memory)
	p.channels, p.recalls = memory.Channels, p.recalls || !p.server.dialect.Blocks
	return nil
}

func (p *passage) capture() error {
	f := p.bareFrame(&router.Plan{Catalog: p.view.Catalog()})
	defer f.free()
	names := slices.Collect(maps.Keys(p.changed))
	if p.server.dialect.Blocks {
		names = append(append(names, f.namesInCode(customSettings)...), "*")
	} else {
		names = append(append(names, f.namesInCode(userVariables)...), "sql_mode", "time_zone")
	}
	settings, err := p.conn.Capture(p.captured, names)
	if err == nil {
		p.captured, p.script, p.lossy = settings, nil, len(p.channels) > 0
	}
	return err
}

// pack returns the settings to take along, and reports whether nothing is lost. The connection is
// gone if this proxy was fenced.
func (p *passage) pack() (_ *shard.Settings, whole bool) {
	if c := p.conn; c != nil {
		if !p.inspected {
			if residue, err := p.inspect(); residue != "" || err != nil {
				return nil, false
			}
		}
		if locked, _ := p.server.dialect.Handover.Farewell(c); locked || c.Broken() && p.lossy {
			return nil, false
		}
		if p.listener != nil {
			p.deliver(p.listener)
		}
	}
	p.replay = append(p.replay, p.script...)
	for _, name := range slices.Sorted(maps.Keys(p.statements)) {
		p.replay = append(p.replay, p.statements[name])
	}
	settings := *p.captured
	settings.Manual = p.shown.Manual
	return &settings, true
}
