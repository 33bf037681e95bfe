package proxy

import (
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// maxNamed is how many statements one session may make with PREPARE.
const maxNamed = 16382

var (
	unknownStatement = sqlerr.Condition{Code: "26000", Number: 1243, State: "HY000"}
	wrongArguments   = sqlerr.Condition{Code: "42601", Number: 1210, State: "HY000"}
)

// named is a statement that PREPARE made.
type named struct {
	*prepared
	types []string // of PostgreSQL's parameters
	sql   string   // the PREPARE
	since time.Time
}

// statementName returns a token as the name of a prepared statement.
func statementName(text *query.Text, token int32) string {
	if text.Syntax.MySQL {
		return strings.ToLower(text.Name(token))
	}
	return text.Name(token)
}

// list returns the items between commas from a token on, and the bracket or the end that stops them.
func list(text *query.Text, from int32) (items []query.Span, end int32) {
	depth := 0
	for end = from; end < text.All().To && (depth > 0 || !text.Is(end, ")")); end++ {
		switch {
		case text.IsAny(end, "(", "["):
			depth++
		case text.IsAny(end, ")", "]"):
			depth--
		case depth == 0 && text.Is(end, ","):
			items, from = append(items, query.Span{From: from, To: end}), end+1
		}
	}
	return append(items, query.Span{From: from, To: end}), end
}

// prepareTyped runs PostgreSQL's PREPARE name (types) AS statement.
func (f *frame) prepareTyped() (ours bool, err error) {
	text, at, codec := f.stmt.Text, int32(2), f.server.dialect.Codec
	var declared []query.Span
	if text.Is(at, "(") {
		declared, at = list(text, at+1)
		at++
	}
	if !text.Is(at, "AS") {
		return false, nil
	}
	name := text.Name(1)
	if f.named[name] != nil {
		return true, sqlerr.New(sqlerr.Condition{Code: "42P05"}, "prepared statement %q already exists", name)
	}
	casts := new(rewrite.Builder).Start(&f.stmt, "").SQL("SELECT ")
	for i, span := range declared {
		casts.Comma(i).SQL("$").Int(int64(i + 1)).SQL("::").Copy(span)
	}
	n, on := &named{sql: strings.TrimSpace(string(text.SQL)), since: time.Now()}, f.anyShard()
	f.first = false
	// Describing it checks the kind of statement, which the types below do not.
	d, err := f.describeOn(on, text.SQL, nil)
	if err == nil {
		d, err = f.describeOn(on, casts.Request().SQL, nil)
	}
	if err == nil {
		n.prepared, err = f.prepareAnew(withOwnTypes(text, at+1, declared, d.Params), d.Params, f.cache())
	}
	if err == nil && len(n.Params) > 0 {
		err = f.tx.With(0, txn.Read, func(c shard.Conn) (err error) {
			n.types, err = typeNames(c, codec, n.Params)
			return err
		})
	}
	if err != nil {
		return true, err
	}
	return true, f.keepNamed(name, n)
}

// withOwnTypes returns the statement that starts at a token, with casts for the parameters whose
// declared types have another number on each shard.
func withOwnTypes(text *query.Text, start int32, declared []query.Span, oids []uint32) []byte {
	stmt := &rewrite.Statement{Text: text}
	for i := start; i < text.All().To; i++ {
		if n := int(text.Tokens[i].Param); text.Kind(i) == query.ParamToken && n >= 0 && n < len(declared) && oids[n] >= firstUserOID {
			span := query.At(i)
			stmt.Replace(span, "("+string(text.Bytes(span))+"::"+string(text.Bytes(declared[n]))+")")
		}
	}
	return new(rewrite.Builder).Start(stmt, "").Copy(query.Span{From: start, To: text.All().To}).Request().SQL
}

// prepareFrom runs MySQL's PREPARE name FROM text.
func (f *frame) prepareFrom() (ours bool, err error) {
	text := f.stmt.Text
	if !text.Is(2, "FROM") {
		return false, nil
	}
	name := statementName(text, 1)
	delete(f.named, name)
	p, err := f.prepareValue(query.Span{From: 3, To: text.All().To})
	if err != nil {
		return true, err
	}
	return true, f.keepNamed(name, &named{prepared: p})
}

// prepareValue prepares the statement that an expression gives.
func (f *frame) prepareValue(span query.Span) (*prepared, error) {
	values, err := f.evaluate(func(b *rewrite.Builder) { b.Copy(span) })
	if err != nil {
		return nil, err
	}
	p, err := f.prepare(values[0], nil)
	if err == nil && p.text == nil {
		err = sqlerr.New(sqlerr.Syntax, "the text to prepare has no statement")
	}
	return p, err
}

func (s *Session) keepNamed(name string, n *named) error {
	if len(s.named) >= maxNamed {
		return sqlerr.New(sqlerr.LimitExceeded, "a session can prepare at most %d statements", maxNamed).WithHint("Deallocate those that are no longer needed.")
	}
	if s.named == nil {
		s.named = map[string]*named{}
	}
	s.named[name] = n
	return nil
}

// dropNamed drops one statement that PREPARE made, or with "" all, and reports whether there was one.
func (s *Session) dropNamed(name string) bool {
	had := len(s.named)
	if delete(s.named, name); name == "" {
		s.named = nil
	}
	return len(s.named) < had
}

// evaluate returns the text of the values of a select list.
func (f *frame) evaluate(items func(*rewrite.Builder)) ([][]byte, error) {
	b := new(rewrite.Builder).Start(&f.stmt, f.stmt.Text.Syntax.QuoteName(f.server.Database())).SQL("SELECT ")
	items(b)
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	if _, err := f.Run(b.SQL(" LIMIT 1").Internal(), &rows); err != nil {
		return nil, err
	}
	if len(rows.Values) == 0 {
		return nil, sqlerr.New(wrongArguments, "an argument of EXECUTE has no value")
	}
	return rows.Values[0], nil
}

// becomeExecuted makes the statement that an EXECUTE names the frame's.
func (f *frame) becomeExecuted(more bool) (err error) {
	const at = int32(1)
	text := f.stmt.Text
	n, rest := f.named[statementName(text, at)], at+1
	f.first = false
	if text.Syntax.MariaDB && text.Is(at, "IMMEDIATE") && rest < text.All().To && !text.Is(rest, "USING") {
		for rest < text.All().To && !text.Is(rest, "USING") {
			rest++
		}
		n = &named{}
		if n.prepared, err = f.prepareValue(query.Span{From: at + 1, To: rest}); err != nil {
			return err
		}
	}
	if n == nil {
		return sqlerr.New(unknownStatement, "prepared statement %q does not exist", text.Name(at))
	}
	var arguments []query.Span
	if text.Is(rest, "USING") && text.Syntax.MySQL || text.Is(rest, "(") && !text.Syntax.MySQL {
		if arguments, rest = list(text, rest+1); !text.Syntax.MySQL {
			rest++
		}
	}
	switch {
	case rest != text.All().To:
		return sqlerr.New(sqlerr.Syntax, "syntax error in the arguments of EXECUTE")
	case len(arguments) != len(n.Params) && (text.Syntax.MySQL || len(n.Params) > 0):
		return sqlerr.New(wrongArguments, "prepared statement %q takes %d arguments, not %d", text.Name(at), len(n.Params), len(arguments))
	case text.Syntax.MySQL:
		return f.substitute(n.prepared, arguments)
	}
	f.open(f.plan.Tree, more)
	return f.bindArguments(n, arguments)
}

// bindArguments gives a PostgreSQL statement the values of its arguments as parameters.
func (f *frame) bindArguments(n *named, arguments []query.Span) error {
	p, err := f.current(n.prepared)
	if err != nil {
		return err
	}
	r := &shard.Request{Prepared: true, Formats: f.stmt.Formats}
	if len(n.types) > 0 {
		values, err := f.evaluate(func(b *rewrite.Builder) {
			for i, span := range arguments {
				b.Comma(i).SQL("(").Copy(span).SQL(")::", n.types[i])
			}
		})
		if err != nil {
			return err
		}
		for i, data := range values {
			r.Params = append(r.Params, shard.Param{Type: p.Params[i], Data: data})
		}
	}
	f.start(p.text, r)
	return nil
}

// substitute writes a MySQL statement's arguments in the place of its parameters, since with
// parameters its rows would come in binary.
func (f *frame) substitute(p *prepared, arguments []query.Span) error {
	if err := p.checkVariables(f.tx.Settings()); err != nil {
		return err
	}
	stmt := &rewrite.Statement{Text: p.text}
	for i, token := range p.text.Tokens {
		if token.Kind != query.ParamToken {
			continue
		}
		at, span := int32(i), arguments[token.Param]
		sql := "(" + string(f.stmt.Text.Bytes(span)) + ")"
		if p.text.Is(at-1, "LIMIT") || p.text.Is(at-1, "OFFSET") || p.text.Is(at-1, ",") && p.text.Is(at-3, "LIMIT") { // which take only digits
			values, err := f.evaluate(func(b *rewrite.Builder) { b.SQL("CAST(").Copy(span).SQL(" AS SIGNED)") })
			if err != nil {
				return err
			}
			if sql = string(values[0]); sql == "" || sql[0] == '-' {
				return sqlerr.New(wrongArguments, "Incorrect arguments to EXECUTE")
			}
		}
		stmt.Replace(query.At(at), sql)
	}
	if q := p.plan.Tree.Query; q != nil && q.Block != nil {
		keepParamNames(stmt, q.Block.Items)
	}
	text, err := query.Lex(string(new(rewrite.Builder).Start(stmt, "").Whole().Request().SQL), p.text.Syntax)
	if err == nil {
		f.start(text, nil)
	}
	return err
}

// keepParamNames gives the result columns that are named by their text the names that they had.
func keepParamNames(stmt *rewrite.Statement, items []query.Item) {
	text := stmt.Text
	for _, item := range items {
		isParam := func(t query.Token) bool { return t.Kind == query.ParamToken }
		if item.Alias == "" && slices.ContainsFunc(text.Tokens[item.Span.From:item.Span.To], isParam) {
			stmt.KeepTitle(item.Span)
		}
	}
}

// describeOwn describes a statement on the session's cursors or named statements, and reports false
// for any other.
func (s *Session) describeOwn(p *prepared) (ours bool, err error) {
	text := p.text
	if c := s.cursorOf(text); c != nil {
		if text.Is(0, "FETCH") {
			p.Header, err = c.describeFetch()
		}
		return true, err
	}
	if n := s.named[text.Name(1)]; n != nil && text.Is(0, "EXECUTE") && s.server.dialect.Blocks {
		p.Header = n.Header
		return true, nil
	}
	return false, nil
}
