package proxy

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
)

// trace is a kind of name by which code shows what it may do to the state of its connection.
type trace byte

const (
	customSettings  trace = iota // of PostgreSQL, which does not list them, or their start up to a dot
	computedSetting              // set_config, where it is given a name that is no constant
	userVariables
	systemVariables // those that MySQL code sets
	releaseAll      // the functions that give up all named locks
)

// patterns finds some traces, as its first group.
var patterns = map[trace]*regexp.Regexp{
	customSettings: regexp.MustCompile(`(?i)(?:'|\bSET\s+(?:LOCAL\s+|SESSION\s+)?)"?([a-z_]\w*\.[\w.]*)`),
	userVariables:  regexp.MustCompile(`(?:^|[^@\w])(@[\w$.]+)`),
	releaseAll:     regexp.MustCompile(`(?i)(pg_advisory_unlock_all|release_all_locks)`),
}

// in returns the names that some code has, sorted and each once. The result is not nil.
func (t trace) in(all []schema.Code, syntax query.Syntax) []string {
	names := []string{}
	for _, code := range all {
		switch t {
		case systemVariables:
			names = append(names, code.SystemVariables(syntax)...)
		case computedSetting:
			if code.ComputesSetting(syntax) {
				names = append(names, "set_config")
			}
		default:
			for _, match := range patterns[t].FindAllStringSubmatch(code.Text, -1) {
				names = append(names, strings.ToLower(match[1]))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// namesInCode returns those in the statement and in the stored code, sorted and each once.
func (f *frame) namesInCode(t trace) []string {
	text := f.stmt.Text
	own := schema.Code{Text: string(text.Bytes(text.All())), ANSIQuotes: text.Syntax.ANSIQuotes, BackslashEscapes: text.Syntax.BackslashEscapes}
	names := append(t.in([]schema.Code{own}, text.Syntax), f.namesInCatalog(t)...)
	slices.Sort(names)
	return slices.Compact(names)
}

// namesInCatalog returns those in the stored code. Sessions share the result, since the code may be megabytes.
func (f *frame) namesInCatalog(t trace) []string {
	catalog, unseen, c := f.plan.Catalog, f.state.asked != nil, f.cache()
	find := func() []string { return t.in(storedCode(catalog, unseen), f.stmt.Text.Syntax) }
	if c == nil || f.cached.catalog != catalog {
		return find()
	}
	key := strconv.AppendBool([]byte{byte(t)}, unseen)
	names := c.traces.get(0, key)
	if names == nil {
		names = find()
		c.traces.put(0, key, names)
	}
	return names
}

// storedCode returns the code that may set something or, with unseen, read what was set under a computed name.
func storedCode(catalog *schema.Catalog, unseen bool) []schema.Code {
	all := slices.Clone(catalog.Routines)
	for _, t := range catalog.Tables {
		if t.ReadPins || t.WritePins || t.RowSecurity || unseen {
			all = append(all, t.Code...)
		}
	}
	return all
}
