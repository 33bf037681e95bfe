package proxy

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

const globalRefusal = "SET GLOBAL would reach one shard's server only"

// runSet runs SET or RESET.
func (f *frame) runSet(out shard.Sink) (shard.Result, error) {
	p := f.plan
	var names []string
	for _, setting := range p.Tree.Settings {
		if setting.Global {
			return shard.Result{}, sqlerr.Refuse("Set it on each server.", globalRefusal)
		}
		if setting.Next {
			return shard.Result{Command: "SET"}, f.setNext(setting)
		}
		if setting.Name == "insert_id" {
			return shard.Result{}, sqlerr.Refuse("Give the id in the INSERT.", "%s cannot be set", setting.Name)
		}
		names = append(names, setting.Name)
	}
	if !p.Composite && slices.ContainsFunc(p.Listed, (*schema.Table).Sharded) {
		return shard.Result{}, errSetsState()
	}
	if f.resetsNothing(names) {
		return shard.Result{Command: "RESET"}, nil
	}
	var result shard.Result
	run := func() (err error) {
		result, err = f.setOrRecall(append(names, p.Assigns()...), out)
		return err
	}
	if p.SetsID || slices.Contains(names, "last_insert_id") || slices.Contains(names, "identity") {
		err := f.keepingLastID(run)
		return result, err
	}
	err := run()
	if err == nil && resets(f.stmt.Text, p.Tree) && !p.Tree.Settings[0].Local {
		if sql := f.restoreSQL(names, f.tx.Settings().Syntax); sql != "" {
			_, err = f.tx.Set(shard.Text(sql), f.hello.Names, nil)
		}
	}
	return result, err
}

// nextOptions is what the variables for MySQL's next transaction take, by the last word of their names.
var nextOptions = map[string]query.Transaction{
	"isolation READ-UNCOMMITTED": {Isolation: query.ReadUncommitted}, "isolation READ-COMMITTED": {Isolation: query.ReadCommitted},
	"isolation REPEATABLE-READ": {Isolation: query.RepeatableRead}, "isolation SERIALIZABLE": {Isolation: query.Serializable},
	"only 1": {ReadOnly: true}, "only ON": {ReadOnly: true}, "only TRUE": {ReadOnly: true},
	"only 0": {ReadWrite: true}, "only OFF": {ReadWrite: true}, "only FALSE": {ReadWrite: true},
}

// setNext runs a SET that stands for SET TRANSACTION. On a shard it would hold for the connection's next client.
func (f *frame) setNext(s query.Setting) error {
	word := s.Name[strings.LastIndexByte(s.Name, '_')+1:]
	options, known := nextOptions[word+" "+strings.ToUpper(strings.Trim(string(f.stmt.Text.Bytes(s.Value.Span)), `'"`))]
	if !known || len(f.plan.Tree.Settings) > 1 {
		return sqlerr.Refuse("Use SET TRANSACTION, or SET SESSION for all later transactions.", "@@%s can only be set alone, and to a constant", s.Name)
	}
	f.configured = f.tx.Status() == shard.Idle
	return f.tx.Configure(options)
}

// set runs a statement that changes the named settings.
func (f *frame) set(names []string, out shard.Sink) (shard.Result, error) {
	f.builder.Start(&f.stmt, f.writes.Databases[0]).Copy(f.stmt.Text.All())
	return f.tx.Set(f.builder.Request(), names, out)
}

// restoreSQL returns a statement that gives settings that were reset the values that the client
// logged in with, or nothing.
func (s *Session) restoreSQL(names []string, syntax query.Syntax) string {
	values := slices.DeleteFunc(slices.Clone(s.initial.Values), func(s shard.Setting) bool {
		return !slices.Contains(names, s.Name) && !slices.Contains(names, "*")
	})
	if len(values) == 0 || s.server.dialect.Restore == nil {
		return ""
	}
	return s.server.dialect.Restore(syntax, values)
}

// resets reports whether a Set may give settings their defaults.
func resets(text *query.Text, tree *query.Statement) bool {
	return tree.Verb == "RESET" || text.Is(tree.Span.To-1, "DEFAULT")
}

// underSettings runs MariaDB's SET STATEMENT ... FOR.
func (f *frame) underSettings(more bool, out endpoint.Output) (result shard.Result, err error) {
	text := f.stmt.Text
	word := int32(2)
	for depth := 0; word < text.All().To && (depth > 0 || !text.Is(word, "FOR")); word++ {
		if text.Is(word, "(") {
			depth++
		} else if text.Is(word, ")") {
			depth--
		}
	}
	if word+1 >= text.All().To {
		return result, sqlerr.New(sqlerr.Syntax, "SET STATEMENT needs FOR and a statement")
	}
	own := func() *rewrite.Builder { return new(rewrite.Builder).Start(&f.stmt, f.writes.Database) }
	set, err := f.nest(own().SQL("SET ").Between(2, word).Request())
	defer set.free()
	if err != nil {
		return result, err
	}
	if slices.ContainsFunc(set.plan.Tree.Settings, func(s query.Setting) bool { return s.Name == "autocommit" || s.Name[0] == '@' }) {
		return result, sqlerr.New(sqlerr.Condition{Number: 1971, State: "42000"}, "this variable cannot be set in SET STATEMENT")
	}
	request := own().Between(word+1, text.All().To).Request()
	err = f.tx.Under(func() error {
		if _, err := set.run(nil); err != nil {
			return err
		}
		inner, err := query.Lex(string(request.SQL), text.Syntax)
		if err != nil {
			return err
		}
		f.start(inner, request)
		p := f.Session.plan(inner)
		if p.Sets || p.Tree.Kind == query.Set || p.Tree.Verb == "SET" || p.Tree.Verb == "EXECUTE" || len(p.Assigns()) > 0 {
			return sqlerr.Refuse("Use a plain SET before the statement.", "SET STATEMENT cannot be given a statement that may set variables itself")
		}
		result, err = f.serveInTime(p, more, out)
		return err
	})
	return result, err
}
