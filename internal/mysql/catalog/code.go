package catalog

import (
	"strings"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

func (b *builder) addView(row shard.Record) {
	if t := b.table(row); t != nil {
		body := withoutRollupCalls(row.Text(1), b.syntax)
		t.Code = append(t.Code, newCode(schema.ViewCode, t.Label, body, ""))
		d := &schema.Definition{Owner: row.Text(2), Invoker: row.Text(3) == "INVOKER", Checked: row.Text(4) != "NONE"}
		if b.catalog.Define(d, body, b.syntax, parse.Parse) {
			t.Definition = d
		}
	}
}

// withoutRollupCalls takes out the inner functions that MySQL shows in a view WITH ROLLUP, and cannot read back.
func withoutRollupCalls(body string, syntax query.Syntax) string {
	text, err := query.Lex(body, syntax)
	if err != nil {
		return body
	}
	sql := []byte(body)
	blank := func(from, to int32) {
		for at := text.Tokens[from].Start; at < text.Tokens[to].End; at++ {
			sql[at] = ' '
		}
	}
	var open []int32
	for i := range text.All().To {
		if text.Is(i, "(") {
			open = append(open, i)
		} else if last := len(open) - 1; text.Is(i, ")") && last >= 0 {
			switch name := open[last] - 1; {
			case name < 0:
			case text.Is(name, "rollup_group_item"): // whose last argument is its level
				blank(i-2, i-1)
				blank(name, name)
			case text.Is(name, "rollup_sum_switcher"):
				blank(name, name)
			}
			open = open[:last]
		}
	}
	return string(sql)
}

func (b *builder) addTrigger(row shard.Record) {
	if t := b.table(row); t != nil && !strings.HasPrefix(row.Text(1), ownPrefix) {
		code := b.original(newCode(schema.TriggerCode, row.Text(1), row.Text(2), row.Text(3)), "TRIGGER")
		code.Before = row.Text(4) == "BEFORE"
		t.Code, t.Triggers = append(t.Code, code), true
		t.SeesMoves = t.SeesMoves || row.Text(5) != "UPDATE"
		t.ReadsOld = t.ReadsOld || strings.Contains(strings.ToLower(code.Text), "old")
	}
}

func (b *builder) addRoutine(row shard.Record) {
	name := strings.ToLower(row.Text(0))
	if !strings.HasPrefix(name, ownPrefix) {
		b.catalog.Functions[name] = b.catalog.Functions[name].Merge(schema.Function{Volatile: row.Text(3) != "YES"})
		b.catalog.Routines = append(b.catalog.Routines, b.original(newCode(schema.RoutineCode, row.Text(0), row.Text(1), row.Text(2)), row.Text(4)))
	}
}

func (b *builder) addParameter(row shard.Record) {
	b.parameters[row.Text(0)] = append(b.parameters[row.Text(0)], strings.ToLower(row.Text(1)))
}

func newCode(kind schema.CodeKind, name, text, sqlMode string) schema.Code {
	// The server shows the strings of routines and triggers with their escapes already decoded.
	code := schema.Code{
		Kind: kind, Name: name, Text: text,
		ANSIQuotes: strings.Contains(sqlMode, "ANSI_QUOTES"), BackslashEscapes: kind == schema.ViewCode,
	}
	if text == "" {
		code.Opaque = "has a definition that the user in the shard's URL may not see"
	}
	return code
}

// original returns a routine or a trigger with its body as it was written, where MySQL's catalog
// has lost the escapes of quotes inside strings. kind is the word for it in SHOW CREATE.
func (b *builder) original(code schema.Code, kind string) schema.Code {
	quote := strings.IndexAny(code.Text, `'"`)
	if b.syntax.MariaDB || b.err != nil || quote <= 0 || code.Readable(b.syntax) {
		return code
	}
	rows, err := b.show("SHOW CREATE " + kind + " " + b.syntax.QuoteName(code.Name))
	if err != nil || len(rows) == 0 {
		if !shard.IsServerError(err) { // it may just have been dropped
			b.err = err
		}
		return code
	}
	row := rows[0]
	if at := strings.Index(row.Text(2), code.Text[:quote]); at >= 0 {
		code.Text, code.BackslashEscapes = row.Text(2)[at:], !strings.Contains(row.Text(1), "NO_BACKSLASH_ESCAPES")
	}
	return code
}
