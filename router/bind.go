package router

import (
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// Question asks for the only key of a type that can equal an expression.
type Question struct {
	Expr *query.Expr
	Type *value.Type
	// The answer.
	Key     value.Key
	Verdict value.Verdict
}

// Oracle answers what the router cannot work out alone.
type Oracle interface {
	// Compare fills in the answers. It says value.Many where it cannot tell.
	Compare(questions []Question) error
	// Lookup appends the partition of each key's directory entry, or its home if it has none.
	Lookup(dst []partition.ID, l schema.Locator, keys []value.Key) ([]partition.ID, error)
	// Elements appends the elements of an array constant, or reports false.
	Elements(dst []value.Datum, array value.Datum) ([]value.Datum, bool)
}

// Binder works out the routes of executions. It keeps its buffers, and serves one goroutine.
type Binder struct {
	Constants
	Keys   value.Keys
	Oracle Oracle

	plan  *Plan
	sets  []set // of each source
	route Route
	// mentions holds the sources of each mention, once Shards has needed them.
	mentions map[*query.Source][]*source

	arena     value.Key
	keys      []value.Key
	questions []Question
	elements  []value.Datum
	listed    []int64 // backs the edits of AddPartitions
}

// set is the partitions in which a source's rows can matter.
type set struct {
	bounded    bool
	partitions []partition.ID // sorted, each once; if it is empty, no row matters
	by         *route
}

// Reach is how a statement must run.
type Reach uint8

// The ways to run.
const (
	Anywhere Reach = iota // on any one shard
	Single                // whole, on Shards[0]
	Union                 // on each of Shards, whose results are to be merged
	Apart                 // its tables' rows are not together; Binder.Shards has those of each
)

// Route is where one execution goes. It is valid until the next Bind.
type Route struct {
	Reach  Reach
	Shards []int
	// Looked says that it rests on directory entries, which change when a row moves.
	Looked bool
	// Blind says that the result would not show if such a row was missing.
	Blind bool
}

// Bind returns the route of the statement in b.Stmt, which has p's shape.
func (b *Binder) Bind(p *Plan) (*Route, error) {
	b.plan, b.route, b.listed, b.mentions = p, Route{Shards: b.route.Shards[:0]}, b.listed[:0], nil
	b.sets = slices.Grow(b.sets[:0], len(p.sources))[:len(p.sources)]
	for i := range b.sets {
		b.sets[i] = set{partitions: b.sets[i].partitions[:0]}
	}
	for _, lookups := range [...]bool{false, true} {
		for _, s := range p.sources {
			if err := b.narrow(s, lookups); err != nil {
				return nil, err
			}
		}
	}
	b.conclude()
	return &b.route, b.checkRoute()
}

// narrow tries the routes of s that do, or do not, need the directory.
func (b *Binder) narrow(s *source, lookups bool) error {
	for _, r := range s.routes {
		current := &b.sets[s.index]
		if r.lookups != lookups || current.bounded && (len(current.partitions) <= 1 || lookups && b.route.Looked) {
			continue
		}
		had := len(current.partitions)
		all, ok, err := b.partitions(current.partitions, r)
		if err != nil {
			return err
		}
		b.route.Blind = b.route.Blind || lookups && !s.witness
		if found := all[had:]; ok {
			slices.Sort(found)
			current.partitions = all[:had]
			b.bound(s, slices.Compact(found), r)
		}
	}
	return nil
}

// bound narrows the set of s, and those of its followers, to partitions.
func (b *Binder) bound(s *source, partitions []partition.ID, by *route) {
	current := &b.sets[s.index]
	had := len(current.partitions)
	if current.bounded {
		current.partitions = slices.DeleteFunc(current.partitions, func(id partition.ID) bool {
			_, found := slices.BinarySearch(partitions, id)
			return !found
		})
		if len(current.partitions) == had {
			return
		}
	} else {
		current.partitions = append(current.partitions, partitions...)
	}
	current.bounded, current.by = true, by
	for _, follower := range s.followers {
		b.bound(follower, current.partitions, by)
	}
}

// partitions appends the partitions of a route, or reports false if its constants allow any.
func (b *Binder) partitions(dst []partition.ID, r *route) (_ []partition.ID, ok bool, err error) {
	if r.branches != nil {
		for _, branch := range r.branches {
			if dst, ok, err = b.partitions(dst, branch); !ok || err != nil {
				return dst, false, err
			}
		}
		return dst, true, nil
	}
	if ok, err = b.spell(r); !ok || err != nil {
		return dst, false, err
	}
	if r.locator.Key != nil && len(b.keys) > 0 {
		b.route.Looked = true
		dst, err = b.Oracle.Lookup(dst, r.locator, b.keys)
		return dst, err == nil, err
	}
	for _, key := range b.keys {
		if !r.direct {
			dst = append(dst, r.locator.Compute(key))
		} else if n, ok := key.Int(); ok && r.locator.Table.Placement.Range.Contains(int(n)) {
			dst = append(dst, partition.ID(n))
		}
	}
	return dst, true, nil
}

// spell sets b.keys to the keys of a route that some row could have.
func (b *Binder) spell(r *route) (bool, error) {
	b.arena, b.keys, b.questions = b.arena[:0], b.keys[:0], b.questions[:0]
	if r.isArray() {
		return b.spellArray(r.locator.Columns[0].Type, r.keys[0][0]), nil
	}
	for _, operands := range r.keys {
		for i, o := range operands {
			q := Question{Expr: o.expr, Type: r.locator.Columns[i].Type}
			var d = value.Datum{Kind: value.Null}
			if o.view != nil && o.expr != nil {
				stored := Constants{Stmt: &rewrite.Statement{Text: o.view}}
				d, q.Expr = stored.Datum(o.expr, q.Type), nil
			} else if o.expr != nil {
				d = b.Datum(o.expr, q.Type)
			}
			q.Key, q.Verdict = b.compared(q.Type, d)
			b.questions = append(b.questions, q)
		}
	}
	if slices.ContainsFunc(b.questions, func(q Question) bool { return q.Verdict == value.Ask }) {
		if err := b.Oracle.Compare(b.questions); err != nil {
			return false, err
		}
	}
	for i, operands := range r.keys {
		if !b.join(operands, b.questions[i*len(operands):]) {
			return false, nil
		}
	}
	return true, nil
}

func (b *Binder) compared(t *value.Type, d value.Datum) (_ value.Key, verdict value.Verdict) {
	if d.Kind == value.Unknown {
		return nil, value.Ask
	}
	start := len(b.arena)
	b.arena, verdict = b.Keys.Compared(b.arena, t, d, b.Mode)
	return b.arena[start:len(b.arena):len(b.arena)], verdict
}

// join adds the key that the answers for its columns make, unless no row can have it.
func (b *Binder) join(operands []operand, answers []Question) bool {
	start := len(b.arena)
	for i, o := range operands {
		switch verdict := answers[i].Verdict; {
		case verdict == value.IsNull && !b.Mode.Plain: // some settings let = find NULL
			return false
		case verdict == value.Never, verdict == value.IsNull && !o.nullSafe:
			return true
		case verdict != value.Known && verdict != value.IsNull:
			return false
		}
		b.arena = append(b.arena, answers[i].Key...)
	}
	b.keys = append(b.keys, b.arena[start:len(b.arena):len(b.arena)])
	return true
}

func (b *Binder) spellArray(t *value.Type, o operand) (ok bool) {
	e, text := o.expr, b.Stmt.Text
	// A cast to an array of integers keeps integers, or fails.
	castsToIntegers := e.Kind == query.Cast && t.Bits > 0 && text.IsAny(e.Type.From, integerTypes...)
	if castsToIntegers {
		e = e.Args[0]
	}
	if e.Kind == query.Cast {
		return false
	}
	if b.elements, ok = b.Oracle.Elements(b.elements[:0], b.Datum(e, t)); !ok {
		return false
	}
	for _, d := range b.elements {
		key, verdict := b.compared(t, d)
		if castsToIntegers && verdict == value.Never || !b.join([]operand{{}}, []Question{{Key: key, Verdict: verdict}}) {
			return false
		}
	}
	return true
}

// conclude turns the sources' sets into the route.
func (b *Binder) conclude() {
	p, r := b.plan, &b.route
	if p.First {
		r.Shards = append(r.Shards, 0)
	}
	for _, s := range p.sources {
		r.Shards = b.appendShards(r.Shards, s)
	}
	switch {
	case len(r.Shards) == 0:
		r.Reach = Anywhere
		return
	case len(r.Shards) > 1 && p.anchor == nil:
		r.Reach = Apart
		return
	case len(r.Shards) > 1:
		r.Shards = b.appendAnchors(r.Shards[:0], p.anchor)
	}
	if r.Reach = Single; len(r.Shards) > 1 {
		r.Reach = Union
	}
}

// appendShards adds the shards of a source to a sorted set.
func (b *Binder) appendShards(shards []int, s *source) []int {
	catalog, current := b.plan.Catalog, &b.sets[s.index]
	add := func(id partition.ID) {
		if at, found := slices.BinarySearch(shards, catalog.Shard(id)); !found {
			shards = slices.Insert(shards, at, catalog.Shard(id))
		}
	}
	for _, id := range current.partitions {
		add(id)
	}
	all := s.table.Placement.Range
	for i := 0; !current.bounded && i < all.Count && len(shards) < len(catalog.Shards); i++ {
		add(partition.ID(all.Start + i))
	}
	return shards
}

// appendAnchors adds the shards on which the rows of a source are made.
func (b *Binder) appendAnchors(shards []int, s *source) []int {
	for _, anchor := range s.anchors {
		shards = b.appendShards(shards, anchor)
	}
	return shards
}

// Shards returns the shards, at least one, that hold the rows that matter of a mention of a
// sharded table. For any other mention, and for nil, it returns all.
func (b *Binder) Shards(mention *query.Source) (shards []int) {
	if b.mentions == nil {
		b.mentions = map[*query.Source][]*source{}
		for _, s := range slices.Concat(b.plan.sources, b.plan.parts) {
			b.mentions[s.mention] = append(b.mentions[s.mention], s)
		}
	}
	if b.mentions[mention] == nil {
		for i := range b.plan.Catalog.Shards {
			shards = append(shards, i)
		}
	}
	for _, s := range b.mentions[mention] {
		shards = b.appendAnchors(shards, s)
	}
	if len(shards) == 0 {
		return []int{0}
	}
	return shards
}

// Bound reports whether the last Bind was of p.
func (b *Binder) Bound(p *Plan) bool { return b.plan == p }

// Partitions returns those to which the last Bind has narrowed the first table that it could.
func (b *Binder) Partitions() []partition.ID {
	for i := range b.sets {
		if b.sets[i].bounded {
			return b.sets[i].partitions
		}
	}
	return nil
}
