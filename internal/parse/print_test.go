package parse_test

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

var (
	kindNames = strings.Fields(`Other Select Insert Update Delete Merge Define Set Show Explain Route Use Begin Commit
		Rollback Savepoint RollbackTo Release SetTransaction SetConstraints Deallocate Discard Lock Unlock Call Copy Kill`)
	exprNames = strings.Fields(`opaque literal param default column star variable call cast tuple array and or not
		equal same isnull in equalany subquery`)
	sourceNames = []string{"", "cte", "query", "function", "join"}
	joinNames   = []string{"", "left", "right", "full"}
)

// printer writes the fields of a tree that are not zero. It shows spans only on request: as their
// text or, if empty, as ^ and the token that follows.
type printer struct {
	t     *query.Text
	spans bool
}

func (p printer) statement(s *query.Statement) string {
	return strings.Join(p.fields(reflect.ValueOf(*s)), "\n") + "\n"
}

func (p printer) fields(v reflect.Value) (parts []string) {
	for field, value := range v.Fields() {
		if text := p.field(field.Name, value); text == "true" && value.Kind() == reflect.Bool {
			parts = append(parts, field.Name)
		} else if text != "" {
			parts = append(parts, field.Name+"="+text)
		}
	}
	return parts
}

func (p printer) field(name string, v reflect.Value) string {
	var parts []string
	switch x := v.Interface().(type) {
	case query.Kind:
		return kindNames[x]
	case *query.CTE: // a reference, which may lead in a circle
		if x != nil {
			return x.Name
		}
	case []int32:
		for _, token := range x {
			parts = append(parts, p.text(query.Span{From: token, To: token + 1}))
		}
	case []*query.Source:
		if name != "Tables" {
			return p.value(v)
		}
		for _, s := range x {
			parts = append(parts, p.value(reflect.ValueOf(s.Table)))
		}
	case []*query.Expr:
		if name != "Calls" && name != "Variables" {
			return p.value(v)
		}
		for _, e := range x {
			parts = append(parts, e.Name)
		}
	case query.Span:
		if p.spans || !x.Empty() && (name == "Distinct" || name == "Locking" || name == "Into") {
			return p.span(x)
		}
	default:
		return p.value(v)
	}
	return strings.Join(parts, ",")
}

func (p printer) value(v reflect.Value) string {
	if v.IsZero() {
		return ""
	}
	switch x := v.Interface().(type) {
	case *query.Expr:
		return p.expr(x)
	case query.Span:
		return p.span(x)
	case query.Name:
		return qualified(x.Schema, x.Name)
	case query.SourceKind:
		return sourceNames[x]
	case query.JoinKind:
		return joinNames[x]
	}
	var parts []string
	switch v.Kind() {
	case reflect.Pointer:
		return p.value(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			parts = append(parts, p.value(v.Index(i)))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case reflect.Struct:
		if parts = p.fields(v); len(parts) == 0 {
			return ""
		}
		if len(parts) == 1 && (strings.HasPrefix(parts[0], "Expr=") || strings.HasPrefix(parts[0], "Table=")) {
			_, only, _ := strings.Cut(parts[0], "=")
			return only
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return fmt.Sprint(v.Interface())
}

func (p printer) expr(e *query.Expr) string {
	parts := []string{exprNames[e.Kind]}
	switch e.Kind {
	case query.Literal, query.Param, query.Default:
		return p.text(e.Span)
	case query.Column:
		return qualified(e.Table, e.Name)
	case query.Star:
		return qualified(e.Table, "*")
	case query.Opaque:
		parts[0] = "<" + e.Name + ">"
	case query.Cast:
		parts = append(parts, p.span(e.Type))
	default:
		parts[0] = strings.TrimSpace(parts[0] + " " + qualified(e.Table, e.Name))
	}
	for _, arg := range e.Args {
		parts = append(parts, p.expr(arg))
	}
	if rest := p.value(reflect.ValueOf(e.Query)) + p.value(reflect.ValueOf(e.Call)); rest != "" {
		parts = append(parts, rest)
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func (p printer) text(s query.Span) string { return string(p.t.Bytes(s)) }

func (p printer) span(s query.Span) string {
	if s.Empty() {
		return "^" + p.text(query.Span{From: s.From, To: min(s.From+1, p.t.All().To)})
	}
	return "«" + p.text(s) + "»"
}

func qualified(qualifier, name string) string {
	if qualifier == "" {
		return name
	}
	return qualifier + "." + name
}
