package load

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/value"
)

// units has an interval's units from the smallest up, each with PostgreSQL's words for it and for those that count as it.
var units = []unit{
	{"minute", regexp.MustCompile(`^(m|min.*)$`)},
	{"hour", regexp.MustCompile(`^h`)},
	{"day", regexp.MustCompile(`^(d|days?|w.*)$`)},
	{"month", regexp.MustCompile(`^mon`)},
	{"year", regexp.MustCompile(`^(y|dec|c|mils?$|millen)`)},
}

type unit struct {
	name  string
	words *regexp.Regexp
}

var (
	// spellings turn the other ways to write an interval into amounts with units, in this order.
	spellings = []struct {
		form *regexp.Regexp
		as   string
	}{
		{regexp.MustCompile(`^(p[^t]*[0-9.])m`), "${1}mon "},
		{regexp.MustCompile(`([0-9]+)-([0-9]+)(?:-([0-9]+))?`), "${1}y ${2}mon 0${3}d "},
		{regexp.MustCompile(`([0-9]+):([0-9]*\.[0-9]*)`), "${1}m 0${2}s "},
		{regexp.MustCompile(`([0-9]+):([0-9]*)(?::([0-9.]*))?`), "${1}h 0${2}m 0${3}s "},
		{regexp.MustCompile(`^(p.*)t`), "$1 "},
	}
	amount = regexp.MustCompile(`([0-9.]+(?:e[+-]?[0-9]+)?)\s*([a-z]*)`)
)

// wholeUnits checks an interval for a column that drops all below some unit. A bare number counts that unit.
func wholeUnits(t *value.Type) converter {
	kept := units[slices.IndexFunc(units, func(u unit) bool { return strings.HasSuffix(t.Fields, u.name) }):]
	return func(field []byte) ([]byte, error) {
		text := strings.ToLower(string(field))
		for _, s := range spellings {
			text = s.form.ReplaceAllString(text, s.as)
		}
		for _, m := range amount.FindAllStringSubmatch(text, -1) {
			whole, fraction, _ := strings.Cut(m[1], ".")
			fits := m[2] == "" && field[0] != 'P' || slices.ContainsFunc(kept, func(u unit) bool { return u.words.MatchString(m[2]) })
			if strings.Trim(fraction, "0") != "" || !allDigits([]byte(whole)) || !fits && strings.Trim(whole, "0") != "" {
				return nil, fmt.Errorf("may be cut, since %s keeps nothing below a whole %s: write it in whole %[2]ss or larger units", t.SQL, kept[0].name)
			}
		}
		return field, nil
	}
}
