package schema

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// SystemVariables returns those that MySQL code sets for its session.
func (code *Code) SystemVariables(syntax query.Syntax) []string {
	ws, _ := lexCode(code, syntax) // code that cannot be read is refused
	var names []string
	for i := range ws {
		names = append(names, ws.systemVariables(i, code)...)
	}
	return names
}

// systemVariables returns the session's variables that a SET statement at word i assigns. A bare name
// is one, unless the code declares it.
func (ws words) systemVariables(i int, code *Code) (names []string) {
	if !ws[i].is("set") || !ws.starts(i) && !ws.isHandled(i) || ws.at(i+1).is("statement", "password") {
		return nil
	}
	scope := ""
	for _, at := range ws.items(i + 1) {
		if ws.at(at).is("session", "local", "global", "persist", "persist_only") && ws.at(at+1).isName() {
			scope, at = ws[at].text, at+1 // it holds for the later items too
		}
		w := ws.at(at)
		name := strings.ToLower(w.name)
		switch {
		case w.kind == query.VariableToken && strings.HasPrefix(name, "@@"):
			if name = strings.TrimPrefix(strings.TrimPrefix(name[2:], "session."), "local."); !strings.Contains(name, ".") {
				names = append(names, name)
			}
		case !w.isName() || !ws.at(at+1).is("=", ":=") || scope == "global" || strings.HasPrefix(scope, "persist"):
		case ws.at(at-1).is(scope) && scope != "", !ws.declares(name) && !slices.Contains(code.Parameters, name):
			names = append(names, name)
		}
	}
	return names
}

// items returns where each item starts of the list that goes from word i to the end of its statement.
func (ws words) items(i int) []int {
	starts := []int{i}
	for depth := 0; !ws.at(i).is(";"); i++ {
		switch {
		case ws[i].is("("):
			depth++
		case ws[i].is(")"):
			depth--
		case ws[i].is(",") && depth == 0:
			starts = append(starts, i+1)
		}
	}
	return starts
}

// isHandled reports whether word i starts the statement of a handler.
func (ws words) isHandled(i int) bool {
	for i--; !ws.at(i).is(";", "begin", "update", "insert", "replace", "signal", "resignal", "set"); i-- {
		if ws[i].is("handler") && ws.at(i+1).is("for") {
			return true
		}
	}
	return false
}

// declares reports whether the code has a local variable of that name. In MariaDB's packages, and
// under its sql_mode ORACLE, a declaration is just a name and a type.
func (ws words) declares(name string) bool {
	bare := ws.at(0).is("as", "is") || slices.ContainsFunc(ws, func(w word) bool { return w.is("procedure", "function") })
	for i, w := range ws {
		if !w.isName() || !strings.EqualFold(w.name, name) {
			continue
		}
		before := i - 1
		for ws.at(before).is(",") {
			before -= 2
		}
		if ws.at(before).is("declare", "for", ";") || bare && ws.at(i+1).isName() {
			return true
		}
	}
	return false
}

// ComputesSetting reports whether PostgreSQL code may give set_config a name that is not a constant.
func (code *Code) ComputesSetting(syntax query.Syntax) bool {
	if !strings.Contains(strings.ToLower(code.Text), "set_config") {
		return false
	}
	ws, _ := lexCode(code, syntax)
	for i, w := range ws {
		if w.name == "set_config" && (ws.at(i+2).kind != query.StringToken || !ws.at(i+3).is(",")) {
			return true
		}
		if w.kind == query.StringToken && ws.at(i-1).is("do", "plpgsql") && (&Code{Text: w.name}).ComputesSetting(syntax) {
			return true
		}
	}
	return false
}
