package procs

import "testing"

func TestGovernor(t *testing.T) {
	g := governor{most: 6, now: 1}
	for i, step := range []struct {
		used    float64
		periods int
		want    int
	}{
		{0.7, 50, 1},
		{0.9, 1, 2}, {1.9, 1, 4}, {3.9, 1, 6}, {6, 5, 6},
		{2.6, 50, 6}, // enough for five, but not with room
		{2.4, calm - 1, 6}, {2.6, 1, 6}, {2.4, calm - 1, 6}, {2.4, 1, 5},
		{0, 10 * calm, 1},
	} {
		for range step.periods {
			g.observe(step.used)
		}
		if g.now != step.want {
			t.Fatalf("step %d: %d processors, want %d", i, g.now, step.want)
		}
	}
}
