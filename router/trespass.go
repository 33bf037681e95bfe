package router

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	ownSchema = "shardway"
	ownPrefix = "_shardway_"
	ownRemedy = "Use `shardway status` and `shardway check`."
	// maxCodeDepth is how deep strings in code are read as code.
	maxCodeDepth = 4
)

// Trespass returns what Build would give as Plan.Trespass. It needs no Catalog.
func Trespass(ctx Context, text *query.Text, tree *query.Statement) error {
	b := builder{Plan: &Plan{Tree: tree, mysql: text.Syntax.MySQL}, ctx: ctx, text: text}
	return b.trespass()
}

// trespass returns the refusal of a statement that names shardway's own state, or another database.
// It reads strings only in statements whose plans are not shared by their shape.
func (b *builder) trespass() error {
	if b.mysql {
		if err := b.ownTable(); err != nil {
			return err
		}
		return b.otherDatabase()
	}
	switch kind := b.Tree.Kind; {
	case slices.Contains(b.ctx.SearchPath, ownSchema) && !slices.Contains(pathFree, kind):
		return sqlerr.Refuse(`Take it out with SET search_path. "$user" stands for it if that is the user's name.`,
			"schema %q is shardway's own, and is in the search path", ownSchema)
	case b.namesOwnSchema():
		return errOwnSchema()
	}
	return nil
}

func errOwnSchema() error { return sqlerr.Refuse(ownRemedy, "schema %q is shardway's own", ownSchema) }

// CheckName refuses a PostgreSQL name, given as a value, that is in shardway's schema.
func CheckName(name string, syntax query.Syntax) error {
	if t, err := query.Lex(name, syntax); err == nil && codeNamesOwn(t, maxCodeDepth) {
		return errOwnSchema()
	}
	return nil
}

// pathFree is the kinds of statement that look nothing up in the search path.
var pathFree = []query.Kind{
	query.Set, query.Show, query.Discard, query.Deallocate, query.SetTransaction,
	query.Begin, query.Commit, query.Rollback, query.Savepoint, query.Release, query.RollbackTo,
}

// isUnderstood reports whether a tree lists exactly the databases that its statement names.
func isUnderstood(tree *query.Statement) bool {
	for tree.Inner != nil {
		tree = tree.Inner
	}
	return tree.Kind.IsDML()
}

func (b *builder) namesOwnSchema() bool {
	isOwn := func(i int32) bool { return b.text.Name(i) == ownSchema }
	switch {
	case slices.ContainsFunc(b.Tree.Databases, isOwn):
		return true
	case !isUnderstood(b.Tree):
		return codeNamesOwn(b.text, 0)
	case slices.ContainsFunc(b.Tree.Tables, func(s *query.Source) bool { return s.Label() == ownSchema }):
		return false // the name then qualifies columns
	}
	for i := int32(1); i < b.text.All().To; i++ { // of a type, say
		if b.text.Is(i, ".") && b.text.IsLabel(i-1) && !b.text.Is(i-2, ".") && isOwn(i-1) {
			return true
		}
	}
	return false
}

// codeNamesOwn reports whether PostgreSQL text qualifies a name by shardway's schema, or puts that
// in the search path. It looks into bodies of code, and into strings that are one name.
func codeNamesOwn(t *query.Text, depth int) bool {
	inPath := false
	for i := range t.All().To {
		switch kind := t.Kind(i); {
		case t.IsLabel(i) && t.Name(i) == ownSchema && (inPath || t.Is(i+1, ".")):
			return true
		case kind == query.StringToken && stringNamesOwn(t, i, inPath, depth):
			return true
		case (kind == query.StringToken || t.IsLabel(i)) && strings.EqualFold(t.Name(i), "search_path"), t.Is(i, "SCHEMA") && t.IsAny(i-1, "SET", "LOCAL", "SESSION"):
			inPath = true
		default:
			inPath = inPath && (t.IsAny(i, "=", "TO", ",") || t.IsAny(i-1, "=", "TO", ","))
		}
	}
	return false
}

func stringNamesOwn(t *query.Text, token int32, inPath bool, depth int) bool {
	body, _ := t.Datum(&query.Expr{Kind: query.Literal, Span: query.At(token)}, nil)
	isCode := t.Is(0, "DO") || t.IsAny(token-1, "AS", "EXECUTE") || t.Is(token-2, "format")
	isName := t.IsAny(token-2, "nextval", "setval", "currval") || t.Is(token+2, "regclass") || inPath
	if depth == maxCodeDepth || !isCode && !isName {
		return false
	}
	var lexer query.Lexer
	var text query.Text
	for lexer.Start(body.Data, t.Syntax); ; {
		if more, _ := lexer.Next(&text); !more { // code that cannot be read is refused when it is to run
			return false
		}
		for i := int32(0); inPath && i < text.All().To; i++ {
			if text.Name(i) == ownSchema {
				return true
			}
		}
		if codeNamesOwn(&text, depth+1) {
			return true
		}
	}
}

// ownTable refuses a MySQL statement that has the name of one of shardway's tables or variables.
func (b *builder) ownTable() error {
	t := b.text
	if t.IsAny(0, "GRANT", "REVOKE") { // users with grants on single tables need some on these
		return nil
	}
	for i, token := range t.Tokens {
		if token.Kind != query.VariableToken && !t.IsLabel(int32(i)) || int(token.End-token.Start) < len(ownPrefix) {
			continue
		}
		if name := strings.TrimPrefix(t.Name(int32(i)), "@"); strings.HasPrefix(lower(name), ownPrefix) {
			return sqlerr.Refuse(ownRemedy, "%.64q is shardway's own", name)
		}
	}
	return nil
}
