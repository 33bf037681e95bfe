package generate

import (
	"hash/fnv"
	"math/rand/v2"
	"slices"
)

// choices records the decisions behind one part of a statement. Any such tree can be replayed into
// valid SQL, and a decision that is missing or 0 is the simplest, so cutting the tree shrinks the SQL.
type choices struct {
	label string
	draws []int
	parts []*choices
}

// dice makes decisions, at random or by replaying a record, and records them.
type dice struct {
	random *rand.Rand // nil in a replay
	replay choices    // what is left of the current part
	record *choices
	serial int
}

// draw returns the next recorded decision in a replay, and otherwise a fresh one. fit makes it valid.
func (d *dice) draw(fresh func() int, fit func(int) int) int {
	n := 0
	if d.random != nil {
		n = fresh()
	} else if len(d.replay.draws) > 0 {
		n, d.replay.draws = d.replay.draws[0], d.replay.draws[1:]
	}
	n = fit(n)
	d.record.draws = append(d.record.draws, n)
	return n
}

func (d *dice) below(limit int) int {
	return d.draw(func() int { return d.random.IntN(limit) }, func(n int) int { return n % limit })
}

func (d *dice) oneIn(n int) bool { return d.below(n) == n-1 }

// weighted returns the index of a weight that is not 0.
func (d *dice) weighted(weights ...int) int {
	return d.draw(func() int {
		total := 0
		for _, w := range weights {
			total += w
		}
		n := d.random.IntN(total)
		return slices.IndexFunc(weights, func(w int) bool { n -= w; return n < 0 })
	}, func(n int) int {
		if n < len(weights) && weights[n] > 0 {
			return n
		}
		return slices.IndexFunc(weights, func(w int) bool { return w > 0 })
	})
}

// when returns a weight, or 0 for a choice that is not possible.
func when(possible bool, weight int) int {
	if possible {
		return weight
	}
	return 0
}

// number returns a number that the statement has not used, and that shrinking leaves as it is.
func (d *dice) number() int {
	d.serial++
	return d.draw(func() int { return d.serial }, func(n int) int {
		if n == 0 {
			return 900 + d.serial
		}
		return n
	})
}

func pick[T any](d *dice, items ...T) T { return items[d.below(len(items))] }

// pickNamed is pick for a list that may lose other items when the statement shrinks.
func pickNamed[T any](d *dice, items []T, name func(T) string) T {
	id := func(item T) int {
		h := fnv.New32a()
		_, _ = h.Write([]byte(name(item)))
		return int(h.Sum32() >> 1)
	}
	at := 0
	d.draw(func() int { return id(items[d.random.IntN(len(items))]) }, func(n int) int {
		at = max(0, slices.IndexFunc(items, func(item T) bool { return id(item) == n }))
		return id(items[at])
	})
	return items[at]
}

// part runs build with a record of its own. A part can stand in for another of the same label.
func part[T any](d *dice, label string, build func() T) T {
	var own choices
	if i := d.recorded(label); i >= 0 {
		own = *d.replay.parts[i]
		d.replay.parts = slices.Delete(slices.Clone(d.replay.parts), i, i+1)
	}
	replay, record := d.replay, d.record
	d.replay, d.record = own, &choices{label: label}
	record.parts = append(record.parts, d.record)
	defer func() { d.replay, d.record = replay, record }()
	return build()
}

func (d *dice) recorded(label string) int {
	return slices.IndexFunc(d.replay.parts, func(p *choices) bool { return p.label == label })
}

// maybe builds an optional part, in percent of all statements.
func maybe[T any](d *dice, label string, percent int, build func() T) T {
	return part(d, "maybe "+label, func() (none T) {
		if d.random != nil && d.random.IntN(100) < percent || percent > 0 && d.recorded(label) >= 0 {
			return part(d, label, build)
		}
		return none
	})
}

// several builds from least to most parts.
func several[T any](d *dice, label string, least, most int, build func() T) []T {
	return part(d, "several "+label, func() (items []T) {
		count := least
		if d.random != nil {
			count += d.random.IntN(most - least + 1)
		}
		for len(items) < count || len(items) < most && d.recorded(label) >= 0 {
			items = append(items, part(d, label, build))
		}
		return items
	})
}

// simpler lists the trees that are one cut away from c, the largest cuts first.
func (c *choices) simpler() (trees []*choices) {
	with := func(i int, parts ...*choices) *choices {
		return &choices{c.label, c.draws, slices.Concat(c.parts[:i], parts, c.parts[i+1:])}
	}
	for i := range c.parts {
		trees = append(trees, with(i))
	}
	trees = append(trees, c.nested(c.label)...)
	for i, p := range c.parts {
		for _, smaller := range p.simpler() {
			trees = append(trees, with(i, smaller))
		}
	}
	for i, n := range c.draws {
		if n != 0 {
			trees = append(trees, &choices{c.label, slices.Concat(c.draws[:i], []int{0}, c.draws[i+1:]), c.parts})
		}
	}
	return trees
}

// nested returns the outermost parts within c that have a label.
func (c *choices) nested(label string) (found []*choices) {
	for _, p := range c.parts {
		if p.label == label {
			found = append(found, p)
		} else {
			found = append(found, p.nested(label)...)
		}
	}
	return found
}
