package exec

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// link says that a row matters only if its columns equal those of some row of leader that matters.
type link struct {
	leader   *mention
	from, to []*schema.Column // of leader, and of the mention that has the link
	// together says that two such rows are in one partition.
	together bool
}

// equality is two columns that a condition makes equal, and so not NULL.
type equality struct{ left, right origin }

func (e equality) reversed() equality { return equality{e.right, e.left} }

// findLinks finds what a condition says of rows by way of other rows.
func (s *surveyor) findLinks(c restriction) {
	equalities := bothWays(append(s.equalities(c.root), s.usingEqualities(c)...))
	addLinks(equalities, c.restricts)
	for _, e := range equalities {
		s.noteJoined(e.left)
	}
	for _, e := range c.root.Conjuncts() {
		switch {
		case e.Kind == query.In:
			members := s.memberships(e)
			addLinks(members, func(o origin) bool { return o.open })
			for i := range members {
				members[i] = members[i].reversed()
			}
			addLinks(members, c.restricts)
		case e.Kind == query.Not && e.Args[0].Kind == query.In:
			// With a NULL on either side, rows that match nothing change the result.
			if members := s.memberships(e.Args[0]); len(members) == 1 && e.Args[0].Args[0].Kind != query.Tuple && members[0].left.level == c.level {
				addLinks(members, func(o origin) bool { return o.open && neverNull(o) && neverNull(members[0].left) })
			}
		case e.Kind == query.Equal:
			addLinks(s.scalarEquality(e.Args[0], e.Args[1]), c.restricts)
			addLinks(s.scalarEquality(e.Args[1], e.Args[0]), c.restricts)
		case e.Kind == query.Subquery && e.Name == "exists":
			s.linkExists(&c, e.Query)
		}
	}
}

// noteJoined leaves out a recursive statement, whose columns are as long as their first values' types.
func (s *surveyor) noteJoined(o origin) {
	if o.mention != nil && !slices.Contains(o.mention.joined, o.column) && !s.recursive {
		o.mention.joined = append(o.mention.joined, o.column)
	}
}

func neverNull(o origin) bool { return o.mention != nil && !o.padded && !o.column.Nullable }

func bothWays(equalities []equality) (all []equality) {
	for _, e := range equalities {
		all = append(all, e, e.reversed())
	}
	return all
}

// linkExists makes the rows that EXISTS tests follow those that it looks for.
func (s *surveyor) linkExists(c *restriction, q *query.Query) {
	p := s.parts[q]
	if p.outline.gather || p.outline.grouped {
		return
	}
	outward := slices.DeleteFunc(bothWays(s.equalities(q.Block.Where)), func(e equality) bool { return e.left.level != p.level })
	addLinks(outward, c.restricts)
}

// equalities returns those that hold wherever e does.
func (s *surveyor) equalities(e *query.Expr) (all []equality) {
	switch {
	case e == nil:
	case e.Kind == query.And:
		for _, arg := range e.Args {
			all = append(all, s.equalities(arg)...)
		}
	case e.Kind == query.Or:
		all = s.equalities(e.Args[0])
		for _, arg := range e.Args[1:] {
			others := bothWays(s.equalities(arg))
			all = slices.DeleteFunc(all, func(e equality) bool { return !slices.Contains(others, e) })
		}
	case e.Kind == query.Equal:
		left, right := members(e.Args[0]), members(e.Args[1])
		for i := 0; i < len(left) && len(left) == len(right); i++ {
			if l, r := s.origins[left[i]], s.origins[right[i]]; l.mention != nil && r.mention != nil {
				all = append(all, equality{l, r})
			}
		}
	}
	return all
}

func members(e *query.Expr) []*query.Expr {
	if e.Kind == query.Tuple {
		return e.Args
	}
	return []*query.Expr{e}
}

func (s *surveyor) usingEqualities(c restriction) (all []equality) {
	if c.using == nil {
		return nil
	}
	for _, name := range c.using.Using {
		var sides [2]origin
		for i, side := range []*query.Source{c.using.Left, c.using.Right} {
			sides[i], _ = s.lookUp(&query.Expr{Kind: query.Column, Name: name}, &level{scope: s.newScope(side)})
			sides[i].level = c.level
		}
		all = append(all, equality{sides[0], sides[1]})
	}
	return all
}

// memberships pairs the columns that an IN tests with those of its subquery, if it has one.
func (s *surveyor) memberships(in *query.Expr) (all []equality) {
	if len(in.Args) != 2 || in.Args[1].Name != "rows" || in.Args[1].Query == nil {
		return nil
	}
	tested, results := members(in.Args[0]), s.results(in.Args[1].Query)
	for i := 0; i < len(tested) && len(tested) == len(results); i++ {
		all = append(all, equality{s.origins[tested[i]], results[i].origin})
	}
	return all
}

// scalarEquality pairs the column of a subquery, if it is one, with the column that it is compared with.
func (s *surveyor) scalarEquality(subquery, column *query.Expr) []equality {
	if subquery.Kind != query.Subquery || subquery.Name != "" || len(s.results(subquery.Query)) != 1 {
		return nil
	}
	return []equality{{s.results(subquery.Query)[0].origin, s.origins[column]}}
}

// addLinks makes the right side of each equality follow the left, if it may. The equalities hold at once.
func addLinks(equalities []equality, mayFollow func(origin) bool) {
	type ends struct {
		leaf             *query.Source
		leader, follower *mention
	}
	links := map[ends]*link{}
	for _, e := range equalities {
		leader, follower := e.left.mention, e.right.mention
		if leader == nil || follower == nil || leader == follower || !mayFollow(e.right) || !value.Alike(e.left.column.Type, e.right.column.Type) {
			continue
		}
		key := ends{e.left.leaf, leader, follower}
		l := links[key]
		if l == nil || e.left.mixed {
			l = &link{leader: leader}
			if follower.links = append(follower.links, l); !e.left.mixed {
				links[key] = l
			}
		}
		if !slices.Contains(l.to, e.right.column) {
			l.from, l.to = append(l.from, e.left.column), append(l.to, e.right.column)
		}
		l.together = leader.table.Sharded() && follower.table.Sharded() && schema.Together(leader.table, follower.table, l.equates)
	}
}

func (l *link) equates(from, to *schema.Column) bool {
	at := slices.Index(l.to, to)
	return at >= 0 && l.from[at] == from
}

// lookup is a column that a correlated subquery compares with a value from outside.
type lookup struct {
	column *schema.Column
	value  *query.Expr
}

// findLookups finds the tables that are searched anew for each row of an outer query.
func (s *surveyor) findLookups() {
	// A planner makes a join of these.
	joins := map[*query.Query]bool{}
	for _, c := range s.clauses {
		for _, e := range c.root.Conjuncts() {
			if e.Kind == query.Not {
				e = e.Args[0]
			}
			joins[e.Query] = e.Name == "exists"
		}
	}
	for _, c := range s.clauses {
		for _, e := range c.root.Conjuncts() {
			if e.Kind == query.Equal {
				s.addLookup(&c, e.Args[0], e.Args[1], joins[c.level.query])
				s.addLookup(&c, e.Args[1], e.Args[0], joins[c.level.query])
			}
		}
	}
}

func (s *surveyor) addLookup(c *restriction, column, e *query.Expr, joinable bool) {
	o := s.origins[column]
	if !c.restricts(o) || !o.direct() || !e.Any(isColumn) || e.Any(func(x *query.Expr) bool {
		from := s.origins[x]
		return s.isImpure(x) || (isColumn(x) && (from.leaf == nil || from.level == c.level || hasSchema(x) || (joinable && from.level == c.level.outer)))
	}) {
		return
	}
	t, other := o.column.Type, s.origins[e].column
	if t.Family == value.Number || (other != nil && t.Family != value.Printed && t.Family != value.Float && value.Alike(t, other.Type)) {
		o.mention.lookups = append(o.mention.lookups, lookup{o.column, e})
	}
}
