package generate

import (
	"regexp"
	"slices"
	"strings"
)

// Shrink returns a smaller script for which fails still holds: fewer episodes, simpler statements,
// fewer rows. It asks at most tries times.
func (s Script) Shrink(tries int, fails func(Script) bool) Script {
	seen := map[string]bool{}
	try := func(smaller Script) bool {
		key := smaller.text() + strings.Join(smaller.Load(), ";")
		if seen[key] || len(seen) >= tries {
			return false
		}
		if seen[key] = true; !fails(smaller) {
			return false
		}
		s = smaller
		return true
	}
	withEpisodes := func(episodes []Episode) bool { return try(Script{s.Schema, episodes, s.rows}) }
	withRows := func(rows []row) bool { return try(Script{s.Schema, s.Episodes, rows}) }

	last := s.Episodes[len(s.Episodes)-1:]
	if !withEpisodes(last) {
		withEpisodes(append(filter(s.Episodes[:len(s.Episodes)-1], Episode.Writes), last...))
		dropSome(s.Episodes, withEpisodes)
	}
	for i := range s.Episodes {
		s.Schema.simplify(s.Episodes[i], func(e Episode) bool {
			return withEpisodes(slices.Concat(s.Episodes[:i], []Episode{e}, s.Episodes[i+1:]))
		})
	}
	used := s.Narrow().Schema.tables
	withRows(filter(s.rows, func(r row) bool { return slices.ContainsFunc(used, func(t *table) bool { return t.name == r.table }) }))
	dropSome(s.rows, withRows)
	return s
}

// dropSome offers the items without ever shorter runs of them, and goes on from each list that is taken.
func dropSome[T any](items []T, take func([]T) bool) {
	for run := (len(items) + 1) / 2; run > 0; run /= 2 {
		for end := len(items); end > 0; end -= run {
			if rest := slices.Concat(items[:max(0, end-run)], items[end:]); take(rest) {
				items = rest
			}
		}
	}
}

// simplify offers shorter forms of an episode, and goes on from each that is taken.
func (s *Schema) simplify(e Episode, take func(Episode) bool) {
	size := func(e Episode) int { return len(Script{Episodes: []Episode{e}}.text()) }
	for progress := true; progress; {
		progress = false
		for i, trees := 0, e.choices.simpler(); i < len(trees); i++ {
			if shorter := s.generator(nil, trees[i]).episode(); size(shorter) < size(e) && take(shorter) {
				e, trees, progress = shorter, shorter.choices.simpler(), true
				i--
			}
		}
	}
}

var (
	word      = regexp.MustCompile(`\w+`)
	wholeRows = regexp.MustCompile(`(?i)select \*|\.\*|natural|whole`)
)

// Narrow returns the script on a schema without the views, tables and fields that it does not name.
// The result cannot be shrunk further.
func (s Script) Narrow() Script {
	narrow, text := *s.Schema, s.text()
	named := func(name string) bool { return slices.Contains(word.FindAllString(text, -1), name) }
	narrow.views, narrow.bodies, narrow.tables = nil, nil, nil
	for i, view := range slices.Backward(s.Schema.views) {
		if named(view.sql) {
			narrow.views, narrow.bodies = slices.Insert(narrow.views, 0, view), slices.Insert(narrow.bodies, 0, s.Schema.bodies[i])
			text += " " + s.Schema.bodies[i]
		}
	}
	all := wholeRows.MatchString(text)
	for _, t := range slices.Backward(s.Schema.tables) {
		if !named(t.name) {
			continue
		}
		if text += " id " + strings.Join(t.key, " ") + " " + t.unique + " " + t.foreignKey; t.strategy == "key_affinity" || t.strategy == "parent_child" {
			text += " " + t.parent.name
		}
		kept := *t
		kept.fields = filter(t.fields, func(f *field) bool { return all || named(f.name) })
		narrow.tables = slices.Insert(narrow.tables, 0, &kept)
	}
	s.Schema = &narrow
	return s
}
