package proxy

import (
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/router"
)

// ambiguousName is the warning about a name in GROUP BY or HAVING that has two meanings.
const ambiguousName = 1052

var comparisons = []string{"<", "<=", ">", ">=", "<>", "!="}

// warningOnce runs a MySQL query that spans shards. A server converts a string that it compares,
// and resolves a name, once for each request, so of the warnings about those only one request's count.
func (f *frame) warningOnce(route *router.Route, out shard.Sink) (shard.Result, error) {
	var requests [][]shard.Record
	warned := f.tx.Warned
	f.tx.Warned = func(c shard.Conn) {
		before := len(f.state.raised)
		warned(c)
		requests = append(requests, f.state.raised[before:])
	}
	defer func() { f.tx.Warned = warned }()
	result, err := f.execute(route, out)
	if all := slices.Concat(requests...); err == nil && len(requests) > 1 && len(all) == len(f.state.raised) {
		f.state.raised = withoutRepeats(requests, f.comparedStrings())
		unread := max(int(result.Warnings)-len(all), 0)
		result.Warnings = min(result.Warnings, uint16(len(f.state.raised)+unread))
	}
	return result, err
}

// comparedStrings returns the constant strings that are one side of a comparison.
func (f *frame) comparedStrings() (found []string) {
	for _, e := range query.PartsOf(f.plan.Tree).Exprs {
		if e.Kind != query.Equal && e.Kind != query.Same && e.Kind != query.In && (e.Kind != query.Opaque || !slices.Contains(comparisons, e.Name)) {
			continue
		}
		for _, side := range e.Args {
			if text, ok := f.text(side); ok && side.Kind != query.Cast {
				found = append(found, text)
			}
		}
	}
	return found
}

// withoutRepeats returns the warnings of all requests, but each about a name or one of some strings
// only as often as any one request has it.
func withoutRepeats(requests [][]shard.Record, texts []string) (kept []shard.Record) {
	most := map[string]int{}
	for _, warnings := range requests {
		own := map[string]int{}
		for _, warning := range warnings {
			message := warning.Text(2)
			isAbout := func(text string) bool { return strings.Contains(message, "value: '"+text+"'") }
			if own[message]++; own[message] > most[message] || warning.Int(1) != ambiguousName && !slices.ContainsFunc(texts, isAbout) {
				most[message], kept = own[message], append(kept, warning)
			}
		}
	}
	return kept
}
