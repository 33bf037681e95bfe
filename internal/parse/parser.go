package parse

import (
	"fmt"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// maxDepth limits both the parser's recursion and the height of a tree.
const maxDepth = 1000

type parser struct {
	t       *query.Text
	mysql   bool
	grammar *grammar
	pos     int32
	end     int32

	brackets []bracket // by token
	depth    int       // of the recursion
	peak     int       // the depth of the deepest node under the one being built

	mentions
	ctes map[string][]*query.CTE // those in scope, innermost last
	into query.Span

	exprs    slab[query.Expr]
	pointers slab[*query.Expr]
	stack    []*query.Expr // the unfinished lists
}

// bracket describes an opening bracket.
type bracket struct {
	close int32 // zero if there is none
	query bool  // all that it holds is a query
}

// problem is what the parser panics with to give up. It never leaves the package.
type problem string

// attempt runs parse, and returns its problem if it gave up.
func (p *parser) attempt(parse func()) (message string) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case problem:
			message = string(r)
		default:
			panic(r)
		}
	}()
	parse()
	return ""
}

// unexpected gives up at the current token. It quotes no literal, since a tree serves a whole shape.
func (p *parser) unexpected() {
	switch kind := p.kind(); {
	case kind == 0:
		panic(problem("unexpected end of statement"))
	case kind >= query.IntegerToken:
		panic(problem("unexpected constant"))
	}
	panic(problem(fmt.Sprintf("unexpected %.64q", p.text(p.pos))))
}

// enter starts a nested node, and returns what to pass to leave.
func (p *parser) enter() (outer int) {
	outer, p.peak = p.peak, p.depth
	p.depth++
	p.deepen()
	return outer
}

func (p *parser) leave(outer int) {
	p.depth--
	p.peak = max(p.peak, outer)
}

// deepen notes that all that was built since enter has moved one level down.
func (p *parser) deepen() {
	if p.peak++; p.peak > maxDepth {
		panic(problem(fmt.Sprintf("nested more than %d levels deep", maxDepth)))
	}
}

// matchBrackets settles in one pass what would otherwise take backtracking: whether "((SELECT"
// opens a query, or an expression or a join that starts with one.
func (p *parser) matchBrackets() {
	p.brackets = make([]bracket, p.end+1)
	var open []int32
	upsert := false
	for i, token := range p.t.Tokens {
		i := int32(i)
		switch c := p.t.SQL[token.Start]; {
		case token.Kind != query.SymbolToken:
			upsert = upsert || p.mysql && p.t.Is(i, "DUPLICATE") && p.t.Is(i+1, "KEY")
		case c == '(' || c == '[':
			open = append(open, i)
		case (c == ')' || c == ']') && len(open) > 0:
			first := open[len(open)-1]
			open = open[:len(open)-1]
			p.brackets[first] = bracket{close: i, query: c == ')' && p.startsQuery(first+1, upsert)}
		}
	}
}

// startsQuery reports whether the bracket before token i holds a query. After ON DUPLICATE KEY,
// VALUES is a function.
func (p *parser) startsQuery(i int32, upsert bool) bool {
	if inner := p.brackets[i]; inner.query {
		return p.t.IsAny(inner.close+1, ")", "UNION", "EXCEPT", "INTERSECT", "ORDER", "LIMIT", "OFFSET", "FETCH", "FOR", "LOCK")
	}
	return p.t.Kind(i) == query.WordToken && (p.t.IsAny(i, "SELECT", "WITH", "TABLE") ||
		p.t.Is(i, "VALUES") && (p.t.Is(i+1, "ROW") || p.t.Is(i+1, "(") && !upsert))
}

func (p *parser) atSubquery() bool { return p.brackets[p.pos].query }

// after returns the token that follows token i, or the bracket that i opens.
func (p *parser) after(i int32) int32 {
	if i >= p.end {
		return p.end
	}
	return max(i, p.brackets[i].close) + 1
}

func (p *parser) skip() { p.pos = p.after(p.pos) }

// skipBrackets skips a bracket that must be there.
func (p *parser) skipBrackets() {
	if !p.is("(") || p.brackets[p.pos].close == 0 {
		p.unexpected()
	}
	p.skip()
}

// skipTo skips to the first of the words outside brackets, or to the end, and reports which.
func (p *parser) skipTo(words ...string) bool {
	for p.pos < p.end && !p.is(words...) {
		p.skip()
	}
	return p.pos < p.end
}

func (p *parser) kind() query.TokenKind { return p.t.Kind(p.pos) }

func (p *parser) text(i int32) []byte { return p.t.Bytes(query.At(i)) }

// upper returns a word in upper case, and nothing for any other token.
func (p *parser) upper(i int32) string {
	if p.t.Kind(i) != query.WordToken {
		return ""
	}
	return strings.ToUpper(string(p.text(i)))
}

// span returns the tokens from start to the current one.
func (p *parser) span(start int32) query.Span { return query.Span{From: start, To: p.pos} }

func (p *parser) here() query.Span { return p.span(p.pos) }

// is reports whether the current token is one of the words.
func (p *parser) is(words ...string) bool { return p.t.IsAny(p.pos, words...) }

// sees reports whether the words come next, in order.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if !p.t.Is(p.pos+int32(i), word) {
			return false
		}
	}
	return true
}

// accept takes the words if they come next, in order.
func (p *parser) accept(words ...string) bool {
	if !p.sees(words...) {
		return false
	}
	p.pos += int32(len(words))
	return true
}

// acceptAny takes one of the words if it comes next.
func (p *parser) acceptAny(words ...string) bool {
	if !p.is(words...) {
		return false
	}
	p.pos++
	return true
}

func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.unexpected()
		}
	}
}

func (p *parser) expectAny(words ...string) {
	if !p.acceptAny(words...) {
		p.unexpected()
	}
}

func (p *parser) expectKind(kind query.TokenKind) {
	if p.kind() != kind {
		p.unexpected()
	}
	p.pos++
}

// each parses a list with commas between its items.
func (p *parser) each(item func()) {
	for item(); p.accept(","); {
		item()
	}
}

// slab hands out values from blocks of growing size.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) take(n int) []T {
	if len(s.free) < n {
		s.size = min(max(2*s.size, 8), 2048)
		s.free = make([]T, max(n, s.size))
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// node returns an expression that runs from start to the current token.
func (p *parser) node(kind query.ExprKind, start int32, name string, args ...*query.Expr) *query.Expr {
	e := &p.exprs.take(1)[0]
	e.Kind, e.Span, e.Name, e.Args = kind, p.span(start), name, p.keep(args)
	return e
}

func (p *parser) keep(list []*query.Expr) []*query.Expr {
	if len(list) == 0 {
		return nil
	}
	kept := p.pointers.take(len(list))
	copy(kept, list)
	return kept
}
