package config

import (
	"fmt"
	"strings"
)

// suggest returns the remedy for a word that is not among the known ones.
func suggest(word string, known []string) string {
	if near := nearest(word, known); near != "" {
		return fmt.Sprintf("Did you mean %q?", near)
	}
	return "Use one of: " + strings.Join(known, ", ")
}

// nearest returns the known word that word is most likely a typo of, or nothing.
func nearest(word string, known []string) (best string) {
	least := 4
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) >= least || len(word) > 200 {
			continue
		}
		if d := distance(strings.ToLower(word), strings.ToLower(candidate)); d < least && 2*d <= len(candidate)+1 {
			best, least = candidate, d
		}
	}
	return best
}

// distance returns how many bytes must be added, removed or changed to turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
