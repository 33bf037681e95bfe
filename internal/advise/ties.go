package advise

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// link gives the tables their ties: the foreign keys, and then what the names of other columns suggest.
func link(nodes []*node) {
	nodes = slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return n.unlisted != "" })
	byTable, byColumn := map[*schema.Table]*node{}, map[string][]*node{}
	for _, n := range nodes {
		byTable[n.Table] = n
		for _, name := range n.referringNames() {
			byColumn[name] = append(byColumn[name], n)
		}
	}
	for _, child := range nodes {
		for _, fk := range child.ForeignKeys {
			if parent := byTable[fk.Parent]; parent != nil {
				child.tie(&tie{key: key{columns: fk.Columns}, parent: parent, refers: fk.Refers, declared: true, cascades: fk.OnDelete == schema.Cascade})
			}
		}
		for _, c := range child.Columns {
			if slices.ContainsFunc(child.ForeignKeys, func(fk *schema.ForeignKey) bool { return fk.Columns[len(fk.Columns)-1] == c }) {
				continue
			}
			for _, parent := range byColumn[strings.Join(wordsOf(c.Name), "")] {
				child.guess(parent, c)
			}
		}
		slices.SortStableFunc(child.ties, func(a, b *tie) int { return cmp.Compare(b.score, a.score) })
	}
}

// referringNames returns how a column of another table may be named that refers to the last column of
// n's primary key: customer_id for customer.id, and for customer.customer_id.
func (n *node) referringNames() []string {
	pk := primaryKey(n.Table)
	if pk == nil {
		return nil
	}
	table, column := strings.Join(n.words, ""), wordsOf(pk[len(pk)-1].Name)
	own := strings.Join(column, "")
	if len(column) > 1 && (strings.HasPrefix(table, column[0]) || strings.HasSuffix(table, strings.Join(column[:len(column)-1], ""))) {
		return []string{own}
	}
	return []string{table + own}
}

// guess ties n to a parent by a column, and by those that are named as the rest of the parent's key.
func (n *node) guess(parent *node, last *schema.Column) {
	refers := primaryKey(parent.Table)
	columns := make([]*schema.Column, len(refers))
	for i, c := range refers {
		columns[i] = n.Column(c.Folded)
	}
	if columns[len(columns)-1] = last; !slices.Contains(columns, nil) && !slices.Contains(columns[:len(columns)-1], last) &&
		n.Name.Schema == parent.Name.Schema && !parent.Keys[0].Inexact && !parent.Keys[0].Deferrable && last.Sequence == nil {
		n.tie(&tie{key: key{columns: columns}, parent: parent, refers: refers})
	}
}

func (n *node) tie(t *tie) {
	alike := slices.EqualFunc(t.columns, t.refers, func(a, b *schema.Column) bool {
		return placeable(a) && placeable(b) && value.Alike(a.Type, b.Type)
	})
	unique := slices.ContainsFunc(t.parent.Keys, func(k *schema.Key) bool { // MySQL lets a key refer to any index
		return !k.Inexact && len(k.Columns) == len(t.refers) && all(t.refers, func(c *schema.Column) bool { return slices.Contains(k.Columns, c) })
	})
	if t.child = n; alike && unique && t.parent != n {
		t.score = t.rate()
		n.ties, t.parent.users = append(n.ties, t), append(t.parent.users, t)
	}
}

// owns reports whether the schema says that the child's rows are parts of the parent's.
func (t *tie) owns() bool { return t.cascades || t.namedAfter() || t.leads() }

// namedAfter holds for invoice_line and invoice.
func (t *tie) namedAfter() bool {
	child, parent := strings.Join(t.child.words, ""), strings.Join(t.parent.words, "")
	return parent != "" && len(child) > len(parent) && strings.HasPrefix(child, parent)
}

// leads reports whether the child's primary key begins with the tie.
func (t *tie) leads() bool {
	pk := primaryKey(t.child.Table)
	return len(pk) >= len(t.columns) && all(t.columns, func(c *schema.Column) bool { return slices.Contains(pk[:len(t.columns)], c) })
}

// rate returns a score that is the higher, the more likely the child's rows are read and written with the parent's.
func (t *tie) rate() (score int) {
	for _, sign := range []struct {
		holds  bool
		weight int
	}{
		{t.namedAfter(), 8}, {t.leads(), 6}, {t.cascades, 5}, {t.parent.isOwner(), 2}, {t.declared, 1},
		{all(t.columns, func(c *schema.Column) bool { return !c.Nullable }), 4},
		{slices.Contains(wordsOf(t.columns[len(t.columns)-1].Name), "by"), -4}, // created_by
	} {
		if sign.holds {
			score += sign.weight
		}
	}
	return score
}

// What tables are called whose rows own others, and those that only give names to codes.
var (
	ownerWords = strings.Fields(`account business buyer client company customer device member merchant org organisation organization
		patient player shop site store subscriber team tenant user warehouse workspace`)
	lookupWords = strings.Fields(`brand category city code colour color country currency genre kind language locale method nation
		permission plan priority reason region role state status tag type unit zone`)
)

func (n *node) isCalled(words []string) bool {
	return len(n.words) > 0 && slices.Contains(words, n.words[len(n.words)-1])
}

func (n *node) isOwner() bool { return n.isCalled(ownerWords) }

// wordsOf cuts order_lines or OrderLines into "order" and "line".
func wordsOf(name string) []string {
	var spaced []rune
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced = append(spaced, ' ')
		}
		spaced, previous = append(spaced, unicode.ToLower(r)), r
	}
	words := strings.FieldsFunc(string(spaced), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for i, word := range words {
		words[i] = singular(word)
	}
	return words
}

func singular(word string) string {
	for _, ending := range [][2]string{{"ies", "y"}, {"sses", "ss"}, {"tuses", "tus"}, {"xes", "x"}, {"ches", "ch"}, {"ss", "ss"}, {"us", "us"}, {"s", ""}} {
		if stem, ok := strings.CutSuffix(word, ending[0]); ok && stem != "" {
			return stem + ending[1]
		}
	}
	return word
}

func (n *node) isOwned() bool {
	return slices.ContainsFunc(n.ties, func(t *tie) bool { return t.owns() && t.parent.isOwner() })
}
