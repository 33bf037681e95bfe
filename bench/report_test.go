package main

import (
	"encoding/xml"
	"slices"
	"strings"
	"testing"
	"time"
)

func rates(values ...float64) (samples []sample) {
	for _, rate := range values {
		samples = append(samples, sample{rate: rate, p50: 0.25, p99: 12.345})
	}
	return samples
}

func TestPercentile(t *testing.T) {
	h := histogram{9: 1, 1: 50, 2: 49}
	for p, want := range map[int64]float64{1: 1, 50: 1, 51: 2, 99: 2, 100: 9} {
		if got := h.percentile(p); got != want {
			t.Errorf("p%d is %v, want %v", p, got, want)
		}
	}
}

func TestSpread(t *testing.T) {
	c := cell{samples: [][]sample{rates(7), rates(30, 10, 14), rates(4, 1, 2, 100)}}
	for i, want := range []spread{{7, 7, 7}, {10, 14, 30}, {1, 3, 100}} {
		if got := c.rate(i); got != want {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestRatiosAreTakenWithinARound(t *testing.T) {
	c := cell{samples: [][]sample{rates(10, 100, 40), rates(20, 200, 20)}}
	if got := c.ratio(1, 0); got != (spread{0.5, 2, 2}) {
		t.Errorf("got %v", got)
	}
}

func TestUsageLeavesOutTheLogins(t *testing.T) {
	var u usage
	for second, r := range []reading{{cpu: 0, memory: 5}, {cpu: 900, memory: 8}, {cpu: 910, memory: 7}, {cpu: 930, memory: 7}} {
		r.at = time.Unix(int64(second), 0)
		u = append(u, r)
	}
	for part, want := range map[time.Duration]time.Duration{2 * time.Second: 30, time.Minute: 930} {
		if cpu, memory := u.last(part); cpu != want || memory != 8 {
			t.Errorf("the last %v: got %d and %d", part, cpu, memory)
		}
	}
}

func TestVerify(t *testing.T) {
	transfer := tableWorks[len(tableWorks)-1]
	check(t, verify(transfer, []int64{4, 100}, []int64{10, 100}, 3))
	wantError(t, verify(transfer, []int64{4, 100}, []int64{12, 100}, 3), "sum(writes)")
	wantError(t, verify(transfer, []int64{4, 100}, []int64{10, 99}, 3), "sum(balance)")
}

func TestReport(t *testing.T) {
	proxied := sample{rate: 3000, p50: 1, p99: 1500, cpu: 9.876, memory: 25}
	samples := [][]sample{rates(1000, 750, 1200), rates(2000, 2000, 2000), {proxied, proxied, proxied}, rates(500, 500, 500)}
	s := section{
		dialect: dialects[0], version: "PostgreSQL 15.4 (Debian)", targets: []string{"direct", "PgBouncer", "shardway", "a|<b>"},
		cells:     []cell{{tableWorks[0], text, 64, samples}, {tableWorks[3], prepared, 64, samples}, {tableWorks[3], text, 8, samples[:3]}},
		footprint: []finding{{"Memory", "51", "", held("under 50", false)}},
	}
	var lines []string
	for line := range strings.Lines(markdown(options{}, []section{s})) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	for _, want := range []string{
		"## PostgreSQL 15.4",
		`| Work | Mode | Clients | direct | PgBouncer | shardway | a\|<b> | shardway / direct | shardway / PgBouncer | Goal |`,
		"| insert-hash | text | 64 | 1,000 | 2,000 | 3,000 | 500 | 3.00x (2.50x to 4.00x) | 1.50x | 2.5x direct: met |",
		"| select | prepared | 64 | 1,000 | 2,000 | 3,000 | 500 | 3.00x (2.50x to 4.00x) | 1.50x | 1.7x PgBouncer: missed |",
		"| select | text | 8 | 1,000 | 2,000 | 3,000 | | 3.00x (2.50x to 4.00x) | 1.50x | |",
		"| select | text | direct | 1,000 (750 to 1,200) | 1.00x | 0.50x | 0.25 | 12.3 | | |",
		"| select | text | shardway | 3,000 | 3.00x | 1.50x | 1 | 1,500 | 9.88 | 25 |",
		"| Memory | 51 | | under 50: missed |",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %s in\n%s", want, strings.Join(lines, "\n"))
		}
	}

	var svg struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"g>rect"`
	}
	check(t, xml.Unmarshal([]byte(chart([]section{s})), &svg))
	bars := svg.Bars[len(s.targets):] // after the legend
	if len(bars) != 11 || bars[direct].Width != barsWidth/4.0 || bars[shardway].Width != barsWidth*3/4.0 {
		t.Errorf("the bars are %v", bars)
	}
}
