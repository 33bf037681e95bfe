package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// unsupportedVerbs start statements that cannot be left to the first shard, whatever they name.
var unsupportedVerbs = map[string]string{
	"PREPARE":  "Prepare a statement by name, and leave two-phase commit to shardway.",
	"EXECUTE":  "Send EXECUTE as a statement of its own.",
	"XA":       "Use BEGIN and COMMIT; shardway commits in two phases by itself.",
	"GET":      "Use SHOW WARNINGS and ROW_COUNT().",
	"BINLOG":   "Apply the statements as SQL.",
	"SET":      "Use a plain SET before the statement.",
	"COMMIT":   "Use a plain COMMIT.",
	"ROLLBACK": "Use a plain ROLLBACK.",
	"BEGIN":    "Use a plain BEGIN.",
	"START":    "Use a plain START TRANSACTION.",
}

// planOpaque lets a statement without a tree pass to the first shard, if no word in it could name
// something that lives elsewhere too.
func (b *builder) planOpaque() {
	b.First, b.Writes = true, true
	verb := b.Tree.Verb
	if remedy, ok := unsupportedVerbs[verb]; ok {
		b.refuse(remedy, "this %s statement is not supported", verb)
	}
	// Cursors and handlers stay on their connection, and procedures may leave anything there.
	b.Pins = b.Pins || b.Tree.Kind == query.Call || verb == "DECLARE" || verb == "HANDLER"
	b.Sets = b.Sets || b.Tree.Kind == query.Call && b.mysql
	if verb == "NOTIFY" || verb == "LISTEN" || verb == "UNLISTEN" { // a channel is often named after a table
		return
	}
	b.checkWords(b.text, b.Tree.Kind == query.Call && verb != "CALL")
}

// checkWords refuses a text that names a listed table or an unsafe object. In code, strings are
// code too.
func (b *builder) checkWords(text *query.Text, code bool) {
	what := "this " + b.Tree.Verb + " statement"
	if b.Tree.Problem != "" {
		what += " (" + b.Tree.Problem + ")"
	}
	names := b.guardedNames()
	for i := range text.All().To {
		word := lower(text.Name(i))
		if code && b.Catalog.Implies {
			b.imply(schema.ImpliedName(text, i))
		}
		if text == b.text && b.Tree.Verb == "DO" && !b.mysql && text.Is(i-1, "LANGUAGE") && word != "plpgsql" {
			b.refuse("Write it in plpgsql.", "the code of this DO statement is in %s, so what it uses is unknown", word)
		}
		switch text.Kind(i) {
		case query.StringToken:
			if code && !b.mysql && text == b.text {
				b.checkBody(i)
			}
		case query.WordToken, query.QuotedToken:
			if code && slices.Contains([]string{"execute", "prepare", "create", "alter", "drop", "truncate"}, word) && !isTemporary(text, i) {
				b.refuse("Send its statements one by one.", "%s builds SQL or changes the schema, which would reach one shard only", what)
			}
			if code && !b.mysql && (word == "listen" || word == "unlisten") && (i == 0 || text.IsAny(i-1, "BEGIN", "THEN")) {
				b.refuse("Send it as a statement of its own.", "%s cannot run LISTEN or UNLISTEN", what)
			}
			if names[word] || b.Catalog.Functions[word].Unsafe != "" && (text.Is(i+1, "(") || code && (text.Is(i-1, "CALL") || text.Is(i-3, "CALL"))) {
				b.refuse("Use plain SELECT, INSERT, UPDATE and DELETE statements.", "%s is not supported for %q, which spans shards", what, word)
			}
		}
	}
}

// isTemporary reports whether the word at a token is the CREATE or DROP of something temporary.
func isTemporary(text *query.Text, i int32) bool {
	return text.IsAny(i, "CREATE", "DROP") && text.IsAny(i+1, "TEMP", "TEMPORARY")
}

// checkBody checks the words of a block of code in a string.
func (b *builder) checkBody(token int32) {
	body, _ := b.text.Datum(&query.Expr{Kind: query.Literal, Span: query.At(token)}, nil)
	var lexer query.Lexer
	var text query.Text
	for lexer.Start(body.Data, b.text.Syntax); ; {
		more, err := lexer.Next(&text)
		if err != nil || body.Data == nil {
			b.refuse("Send its statements one by one.", "the code of this %s statement cannot be checked", b.Tree.Verb)
		}
		if !more {
			return
		}
		b.checkWords(&text, true)
	}
}

// guardedNames returns, in lower case, the names that a statement without a tree must not hold.
func (b *builder) guardedNames() map[string]bool {
	names := map[string]bool{}
	for name, t := range b.Catalog.Tables {
		if t.Placement != nil || t.Absent || t.Unsafe != "" || slices.ContainsFunc(t.Reaches, (*schema.Table).Replicated) || isGuarded(t) {
			names[lower(name.Name)] = true
		}
	}
	return names
}
