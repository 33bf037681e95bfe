package keys

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Collations learns collations from a server, once each. The zero value is ready, and it is safe
// for concurrent use.
type Collations struct {
	known sync.Map // by name
}

// Get returns a collation, asking c about it the first time.
func (all *Collations) Get(c shard.Conn, charset, name string) (*value.Collation, error) {
	if known, ok := all.known.Load(name); ok {
		return known.(*value.Collation), nil
	}
	collation, err := probe{c, charset, name}.learn()
	if err != nil {
		return nil, fmt.Errorf("reading collation %s: %w", name, err)
	}
	known, _ := all.known.LoadOrStore(name, collation)
	return known.(*value.Collation), nil
}

var (
	plainName = regexp.MustCompile(`^\w+$`)
	// erratic matches the collations under which text of different weights can be equal.
	erratic = regexp.MustCompile(`^cp1250_czech_cs$|_uca1400_.*nopad_ai_cs$`)
	// levelled matches MariaDB's collations that compare accents or case after the letters.
	levelled = regexp.MustCompile(`_uca1400_.*(as_ci|_cs)$|_w2$`)
	// uncontracted matches the collations in which no two characters weigh as one.
	uncontracted = regexp.MustCompile(`^(utf8(mb[34])?_(general|unicode|unicode_520)|latin1_(swedish|general))(_nopad)?_c[is]$|^(utf8(mb[34])?|latin1)(_nopad|_0900)?_bin$`)
)

// levels is how many levels a levelled collation can have.
const levels = 3

// probe asks a server about one collation.
type probe struct {
	conn          shard.Conn
	charset, name string
}

func (p probe) learn() (*value.Collation, error) {
	c := &value.Collation{Name: p.name}
	if !plainName.MatchString(p.charset) || !plainName.MatchString(p.name) || erratic.MatchString(p.name) {
		c.Opaque = true
		return c, nil
	}
	flavour, err := p.ask("/*M! NULL + */ 1")
	if err != nil {
		return c, err
	}
	c.MySQL = flavour[0] != nil
	if err := p.padding(c); err != nil || len(c.Spaces) > 1 {
		return c, err
	}
	if err := p.ascii(c); err != nil || c.Ends == nil || !uncontracted.MatchString(p.name) {
		return c, err
	}
	return c, p.basicPlane(c)
}

func (p probe) text(s string) string { return collate(utf8Literal(s), p.charset, p.name) }

func (p probe) weight(s string) string { return "WEIGHT_STRING(" + p.text(s) + ")" }

// ask returns the values of expressions, which are binary strings.
func (p probe) ask(expressions ...string) ([][]byte, error) {
	values, err := shard.QueryRow(p.conn, wire.Codec{}, "SELECT "+strings.Join(expressions, " AS w, ")+" AS w LIMIT 1")
	if err == nil && len(values) != len(expressions) {
		err = fmt.Errorf("asked for %d weights and got %d", len(expressions), len(values))
	}
	return values, err
}

// padding finds out whether trailing spaces count, and if not, what they weigh.
func (p probe) padding(c *value.Collation) error {
	pads := "IF(" + p.text("a") + " = " + p.text("a ") + ", x'01', NULL)"
	values, err := p.ask(append(weightStrings(p.text(" "), p.name, true), pads)...)
	if last := len(values) - 1; err == nil && values[last] != nil {
		c.Spaces = values[:last]
	}
	return err
}

// ascii learns the weights of ASCII, if every pair of characters weighs what its two do.
func (p probe) ascii(c *value.Collation) error {
	var asked []string
	var pairs []byte
	for first := range byte(utf8.RuneSelf) {
		asked = append(asked, p.weight(string(rune(first))))
		for second := first; second < utf8.RuneSelf; second++ {
			pairs = append(pairs, first, second, first)
		}
	}
	values, err := p.ask(append(asked, p.weight(string(pairs)))...)
	if err != nil {
		return err
	}
	c.Ends = []uint32{0}
	for _, weight := range values[:utf8.RuneSelf] {
		addWeight(c, weight)
	}
	if sum, _ := c.AppendWeights(nil, pairs); !bytes.Equal(sum, values[utf8.RuneSelf]) {
		c.Weights, c.Ends = nil, nil
	}
	return nil
}

// basicPlane learns the weights of the other characters below U+10000, from one string in which a
// tab follows each. It leaves them out if some weight could be taken for the tab's.
func (p probe) basicPlane(c *value.Collation) error {
	const end = 0x10000
	var text []byte
	for r := rune(utf8.RuneSelf); r < end; r++ {
		if !utf16.IsSurrogate(r) {
			text = utf8.AppendRune(text, r)
		}
		text = append(text, '\t')
	}
	values, err := p.ask(p.weight(string(text)))
	tab, _ := c.AppendWeights(nil, []byte("\t"))
	if err != nil || len(tab) == 0 {
		return err
	}
	wide := *c
	for all, start, at := values[0], 0, 0; at < len(all); at += len(tab) {
		if bytes.HasPrefix(all[at:], tab) {
			addWeight(&wide, all[start:at])
			start = at + len(tab)
		}
	}
	if len(wide.Ends) == end+1 {
		*c = wide
	}
	return nil
}

func addWeight(c *value.Collation, weight []byte) {
	c.Weights = append(c.Weights, weight...)
	c.Ends = append(c.Ends, uint32(len(c.Weights)))
}

// weightStrings returns SQL for the weights of text, level by level where padding needs that.
func weightStrings(text, collation string, pads bool) []string {
	if !pads || !levelled.MatchString(collation) {
		return []string{"WEIGHT_STRING(" + text + ")"}
	}
	all := make([]string, levels)
	for i := range all {
		all[i] = fmt.Sprintf("WEIGHT_STRING(%s LEVEL %d)", text, i+1)
	}
	return all
}

func collate(x, charset, collation string) string {
	return "CONVERT(" + x + " USING `" + charset + "`) COLLATE `" + collation + "`"
}

func utf8Literal(s string) string { return "_utf8mb4 x'" + hex.EncodeToString([]byte(s)) + "'" }
