package value_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
)

var (
	seed    = flag.Uint64("seed", 1, "the seed of the random constants, and of the choice of sessions")
	samples = flag.Int("samples", 12, "how many random constants to try on each type")
)

// cases is one dialect's file under testdata.
type cases struct {
	setup, sessions []string
	groups          []*group
}

// group is column types, and the constants to try on each.
type group struct {
	types     []string
	keyless   bool
	constants []constant
	fast      []constant
}

func readCases(t *testing.T, dialect string, random *rand.Rand) (all cases) {
	t.Helper()
	text, err := os.ReadFile("testdata/" + dialect + ".txt")
	if err != nil {
		t.Fatal(err)
	}
	var g *group
	for line := range strings.SplitSeq(respell(t, dialect, string(text)), "\n") {
		switch word, rest, _ := strings.Cut(line, " "); word {
		case "", "#":
		case "setup":
			all.setup = append(all.setup, rest)
		case "session":
			all.sessions = append(all.sessions, rest)
		case "types", "others":
			g = &group{types: strings.Split(rest, " | "), keyless: word == "others"}
			all.groups = append(all.groups, g)
		case "random":
			for range *samples {
				g.constants = append(g.constants, constant{sql: generators[rest](random)})
			}
		case "fast":
			g.fast = append(g.fast, parseConstant(t, rest))
			g.constants = append(g.constants, parseConstant(t, rest))
		default:
			g.constants = append(g.constants, parseConstant(t, line))
		}
	}
	return all
}

var generators = map[string]func(*rand.Rand) string{
	"number": func(r *rand.Rand) string {
		digits := func(most int) string { return several(r, most, "0", "0", "1", "4", "5", "9", "9") }
		number := pick(r, "", "", "-") + pick(r, "0", "2", "9") + digits(1<<r.IntN(5)+3) +
			pick(r, "", ".5", "."+digits(12)) + pick(r, "", "", "", "e0", "e-2", "E+3")
		return pick(r, number, number, "'"+number+"'")
	},
	"text": func(r *rand.Rand) string {
		return "'" + several(r, 8, "a", "A", " ", " ", "s", "ß", "á", "\u0301", "\u00a0", "\u200b", "\t", "c", "h", "я", "?") + "'"
	},
	"moment": func(r *rand.Rand) string {
		date := fmt.Sprintf("%s-%02d-%02d", pick(r, "0001", "1969", "1999", "2024", "9999"), 1+r.IntN(12), 1+r.IntN(31))
		clock := fmt.Sprintf("%02d:%02d", r.IntN(24), r.IntN(60)) + pick(r, "", ":59", ":59."+several(r, 7, "0", "4", "5", "9"))
		return "'" + pick(r, date, clock, date+" "+clock, date+"T"+clock+pick(r, "", "Z", "+02", "-03:30")) + "'"
	},
}

func pick(r *rand.Rand, choices ...string) string { return choices[r.IntN(len(choices))] }

func several(r *rand.Rand, most int, choices ...string) (text string) {
	for range r.IntN(most + 1) {
		text += pick(r, choices...)
	}
	return text
}
