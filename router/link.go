package router

import (
	"slices"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// equality is a condition between columns of two sources.
type equality struct{ left, right reference }

// link says that a row of another source can change the result only beside a row of the link's own
// source, with which it agrees in some columns.
type link struct {
	to    *source
	pairs []pair
}

// pair is two columns that are equal.
type pair struct{ from, to *schema.Column }

// tie links each restricted source to those that the equalities compare it with.
func tie(restricted []*source, equalities []equality) {
	for _, e := range equalities {
		if slices.Contains(restricted, e.right.source) {
			lead(e.left, e.right)
		}
		if slices.Contains(restricted, e.left.source) {
			lead(e.right, e.left)
		}
	}
}

// lead notes that the rows of one source matter only where a column equals that of another.
func lead(leader, follower reference) {
	p, links := pair{leader.column, follower.column}, &leader.source.links
	if p.from.Type == nil || p.to.Type == nil || !value.Alike(p.from.Type, p.to.Type) {
		return
	}
	// The columns that tie two sources are named close together, and a second link does no harm.
	recent := (*links)[max(len(*links)-maxSteps, 0):]
	at := slices.IndexFunc(recent, func(l link) bool { return l.to == follower.source })
	if at < 0 {
		*links = append(*links, link{follower.source, []pair{p}})
	} else if l := &recent[at]; !slices.Contains(l.pairs, p) {
		l.pairs = append(l.pairs, p)
	}
}

// maxPaths is by how many ways one source's columns are followed to another source.
const maxPaths = 4

// maxSteps is how many links of other sources are tried from one source. More could only narrow a route.
const maxSteps = 128

// paths returns the links of s, and those that follow from them through other sources.
func (s *source) paths() []link {
	found, ways := slices.Clone(s.links), map[*source][][]pair{}
	for _, l := range found {
		ways[l.to] = append(ways[l.to], l.pairs)
	}
	for i, steps := 0, maxSteps; i < len(found) && steps > 0; i++ {
		further := found[i].to.links
		further = further[:min(len(further), steps)]
		steps -= len(further)
		for _, next := range further {
			if next.to == s || len(ways[next.to]) >= maxPaths {
				continue
			}
			pairs := compose(found[i].pairs, next.pairs)
			if len(pairs) > 0 && !slices.ContainsFunc(ways[next.to], func(known []pair) bool { return includes(known, pairs) }) {
				found, ways[next.to] = append(found, link{next.to, pairs}), append(ways[next.to], pairs)
			}
		}
	}
	return found
}

func compose(first, second []pair) (both []pair) {
	for _, a := range first {
		for _, b := range second {
			if p := (pair{a.from, b.to}); a.to == b.from && value.Alike(p.from.Type, p.to.Type) && !slices.Contains(both, p) {
				both = append(both, p)
			}
		}
	}
	return both
}

func includes[T comparable](all, some []T) bool {
	return !slices.ContainsFunc(some, func(x T) bool { return !slices.Contains(all, x) })
}

// follow finds the followers of some sharded sources.
func follow(sources []*source) {
	last := map[*source]*source{} // whom each has last come to follow
	for _, s := range sources {
		s.followers = nil
		for _, l := range s.paths() {
			if l.to.sharded() && last[l.to] != s && together(s.table, l.to.table, l.pairs) {
				s.followers, last[l.to] = append(s.followers, l.to), s
			}
		}
	}
}

// settle works out followers and routes from all that is known so far.
func (b *builder) settle() {
	follow(b.sources)
	carried := map[*source][]filter{}
	for _, s := range b.all {
		if len(s.filters) == 0 {
			continue
		}
		for _, l := range s.paths() {
			if l.to.sharded() && len(carried[l.to]) < maxCarried {
				carried[l.to] = carry(carried[l.to], s.filters, l.pairs)
			}
		}
	}
	for _, s := range b.sources {
		s.chooseRoutes(carried[s])
	}
}

// maxCarried is after how many filters a source takes no more from others.
const maxCarried = 32

// together reports whether rows of two tables that agree in some columns share their partition.
func together(a, b *schema.Table, pairs []pair) bool {
	return schema.Together(a, b, func(x, y *schema.Column) bool { return slices.Contains(pairs, pair{x, y}) })
}

// carry appends what filters on some columns say of those that are equal to them.
func carry(dst, filters []filter, pairs []pair) []filter {
	for _, f := range filters {
		if f.branches != nil {
			dst = appendEither(dst, f.branches, func(branch []filter) []filter { return carry(nil, branch, pairs) })
			continue
		}
		next := filter{tuples: make([][]operand, len(f.tuples))}
		for _, p := range pairs {
			at := slices.Index(f.columns, p.from)
			if at < 0 || !comparesAlike(p.from.Type, p.to.Type) || matchesNull(f.tuples) {
				continue
			}
			next.columns = append(next.columns, p.to)
			for i, tuple := range f.tuples {
				next.tuples[i] = append(next.tuples[i], tuple[at])
			}
		}
		if len(next.columns) > 0 {
			dst = append(dst, next)
		}
	}
	return dst
}

// comparesAlike reports whether equal values of two types are equal to the same constants.
func comparesAlike(a, b *value.Type) bool {
	if a == nil || b == nil || !value.Alike(a, b) {
		return false
	}
	return a.Bits > 0 && b.Bits > 0 || isPlainText(a) && isPlainText(b) || a.SQL == b.SQL
}
