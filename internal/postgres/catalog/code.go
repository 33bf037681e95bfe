package catalog

import (
	"encoding/hex"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
)

func (b *builder) addCode(row shard.Record) {
	t, kind := b.tables[row.Int(0)], schema.CodeKind(row.Text(1))
	if t == nil || row.Text(3) == "" {
		return
	}
	t.Code = append(t.Code, schema.Code{Kind: kind, Name: row.Text(2), Text: row.Text(3)})
	if kind == schema.RuleCode {
		t.Triggers, t.SeesMoves = true, true
	}
}

// addView completes a view whose code is known.
func (b *builder) addView(row shard.Record) {
	t := b.tables[row.Int(0)]
	if t == nil {
		return
	}
	at := slices.IndexFunc(t.Code, func(c schema.Code) bool { return c.Kind == schema.ViewCode })
	if at < 0 {
		return
	}
	d := &schema.Definition{Owner: row.Text(1), Invoker: row.Bool(2), Checked: row.Bool(3), Calls: calledIn(row.Text(4)), Barrier: row.Bool(5)}
	if b.catalog.Define(d, t.Code[at].Text, syntax, parse.Parse) {
		t.Definition = d
	}
	t.Code[at].Text += row.Text(4)
}

// calledIn returns the functions in a result of callsOf.
func calledIn(calls string) (names []string) {
	if text, err := query.Lex(strings.ReplaceAll(calls, "();", "()"), syntax); err == nil {
		for i := 0; i < len(text.Tokens); i += 3 {
			names = append(names, strings.ToLower(text.Name(int32(i))))
		}
	}
	return names
}

func (b *builder) addTrigger(row shard.Record) {
	t := b.tables[row.Int(0)]
	if t == nil {
		return
	}
	code := schema.Code{Kind: schema.TriggerCode, Name: row.Text(1), Before: row.Bool(2), SeesAll: row.Bool(11), Inserts: row.Bool(12), Always: row.Bool(13)}
	code.PerStatement = row.Bool(14)
	if row.Bool(4) {
		setSource(&code, row.Text(3), row.Text(5))
	} else {
		code.Text = compiledTrigger(row.Text(6), row.Text(7))
	}
	code.Text = row.Text(8) + code.Text // the calls of its WHEN clause
	t.Code = append(t.Code, code)
	markTriggers(t, row.Bool(9), row.Bool(10) || strings.Contains(strings.ToLower(code.Text), "old") || row.Text(6) == "suppress_redundant_updates_trigger")
}

func markTriggers(t *schema.Table, seesMoves, readsOld bool) {
	t.Triggers, t.SeesMoves, t.ReadsOld = true, t.SeesMoves || seesMoves, t.ReadsOld || readsOld
	for _, parent := range t.Inherits {
		markTriggers(parent, seesMoves, readsOld)
	}
}

// compiledTrigger returns what a trigger function without source is taken to do: assign the
// columns that its arguments name. They come in hex, each with a zero byte after it.
func compiledTrigger(function, hexArguments string) string {
	raw, _ := hex.DecodeString(hexArguments)
	arguments := strings.FieldsFunc(string(raw), func(r rune) bool { return r == 0 })
	if strings.HasPrefix(function, "tsvector_update_trigger") {
		arguments = arguments[:min(1, len(arguments))] // the others are only read
	}
	text := syntax.QuoteName(function) + "();"
	for _, column := range arguments {
		text += "new." + syntax.QuoteName(column) + " := NULL;"
	}
	return text
}

func setSource(code *schema.Code, language, source string) {
	if language == "sql" || language == "plpgsql" {
		code.Text = source
	} else {
		code.Opaque = "is written in " + language
	}
}

func (b *builder) addRoutine(row shard.Record) {
	name, language := strings.ToLower(row.Text(0)), row.Text(4)
	f, code := declared(row), schema.Code{Kind: schema.RoutineCode, Name: row.Text(0), Text: row.Text(7)}
	if row.Bool(5) {
		setSource(&code, language, row.Text(6))
	} else {
		f = f.Merge(correction(name))
	}
	b.catalog.Functions[name] = b.catalog.Functions[name].Merge(f)
	// An immutable function promises to use no table.
	if code.Text != "" || code.Opaque != "" && row.Text(3) != "i" {
		b.catalog.Routines = append(b.catalog.Routines, code)
	}
}

// addCast notes a table, a type or a routine whose values an implicit cast may take or make.
func (b *builder) addCast(row shard.Record) {
	code := schema.Code{Kind: schema.CastCode, Name: row.Text(2), Text: row.Text(3)}
	if t := b.tables[row.Int(0)]; t != nil {
		t.Code = append(t.Code, code)
	}
	if row.Text(1) != "" {
		b.catalog.Routines = append(b.catalog.Routines, schema.Code{Kind: schema.ImpliedCode, Name: row.Text(1), Text: code.Text})
	}
}

func (b *builder) addImplied(row shard.Record) {
	if row.Text(1) != "" {
		b.catalog.Routines = append(b.catalog.Routines, schema.Code{Kind: schema.ImpliedCode, Name: row.Text(0), Text: row.Text(1)})
	}
}
