package main

import (
	"fmt"
	"math"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

const method = `# Benchmark

Clients, proxies and servers share one machine with %d CPUs (%s/%s). shardway has two shards on two servers, and
default settings. The direct clients and the pass-through proxy have one server. fsync is on. Rounds: %d of %v for each
target, in turns, after a warm-up. Logging in is not timed, except in the work connect. Tables that are read have %s rows.
After each round, every acknowledged write was counted on the servers.

Figures are medians, with the lowest and highest round in brackets. A ratio is taken within each round. Throughput and
latency are those of a whole transaction. CPU is the proxy's for one statement, and memory is its peak resident size.
`

func markdown(o options, sections []section) string {
	out := fmt.Sprintf(method, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, o.rounds, o.duration, thousands(float64(o.rows)))
	for _, s := range sections {
		out += fmt.Sprintf("\n## %s\n", s.title())
		if len(s.cells) > 0 {
			out += fmt.Sprintf("\nTransactions a second. %s %s.\n\n%s\n%s",
				s.dialect.relay, s.dialect.relayNote, markdownTable(s.summary()), markdownTable(s.details()))
		}
		if len(s.footprint) > 0 {
			out += "\n### Footprint\n\n" + markdownTable(footprintRows(s.footprint))
		}
	}
	return out
}

var versionNumber = regexp.MustCompile(`\d+(\.\d+)*`)

func (s section) title() string { return s.dialect.product + " " + versionNumber.FindString(s.version) }

// summary has a row for each cell, which holds shardway to its goal.
func (s section) summary() [][]string {
	rows := [][]string{slices.Concat([]string{"Work", "Mode", "Clients"}, s.targets,
		[]string{"shardway / direct", "shardway / " + s.dialect.relay, "Goal"})}
	for _, c := range s.cells {
		rates := make([]string, len(s.targets))
		for i := range c.samples {
			rates[i] = thousands(c.rate(i).median)
		}
		rows = append(rows, slices.Concat([]string{c.work.name, c.mode, strconv.Itoa(c.clients)}, rates,
			[]string{c.ratio(shardway, direct).format(times), c.ratio(shardway, relay).format(times), s.verdict(c)}))
	}
	return rows
}

// verdict is empty unless the work has a goal for this many clients.
func (s section) verdict(c cell) string {
	g, ok := c.work.goals[s.dialect.name]
	if !ok || c.clients != c.work.clients {
		return ""
	}
	base := direct
	if g.ofRelay {
		base = relay
	}
	return held(fmt.Sprintf("%gx %s", g.ratio, s.targets[base]), c.ratio(shardway, base).median >= g.ratio)
}

// held says whether a goal was met.
func held(goal string, met bool) string {
	if met {
		return goal + ": met"
	}
	return goal + ": missed"
}

func footprintRows(findings []finding) [][]string {
	rows := [][]string{{"Measure", "shardway", "Direct", "Goal"}}
	for _, f := range findings {
		rows = append(rows, []string{f.what, f.shardway, f.direct, f.verdict})
	}
	return rows
}

// details has a row for each target of each cell.
func (s section) details() [][]string {
	rows := [][]string{{"Work", "Mode", "Target", "A second", "/ direct", "/ " + s.dialect.relay, "p50, ms", "p99, ms", "CPU, µs", "Memory, MB"}}
	for _, c := range s.cells {
		for i, samples := range c.samples {
			var cpu, memory string
			if m := over(samples, func(s sample) float64 { return s.memory }).median; m > 0 {
				cpu, memory = over(samples, cpuOf).format(threeDigits), threeDigits(m)
			}
			rows = append(rows, []string{
				c.work.name, c.mode, s.targets[i], c.rate(i).format(thousands), times(c.ratio(i, direct).median), times(c.ratio(i, relay).median),
				over(samples, func(s sample) float64 { return s.p50 }).format(threeDigits),
				over(samples, func(s sample) float64 { return s.p99 }).format(threeDigits), cpu, memory,
			})
		}
	}
	return rows
}

// markdownTable pads the columns, so that the text reads well too. The first row is the heading.
func markdownTable(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i := range row {
			row[i] = strings.ReplaceAll(row[i], "|", `\|`)
			widths[i] = max(widths[i], len([]rune(row[i])))
		}
	}
	rule := make([]string, len(widths))
	for i, width := range widths {
		rule[i] = strings.Repeat("-", width)
	}
	var out strings.Builder
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, value := range row {
			fmt.Fprintf(&out, "| %-*s ", widths[i], value)
		}
		out.WriteString("|\n")
	}
	return out.String()
}

func (s spread) format(number func(float64) string) string {
	if s.low == s.high {
		return number(s.median)
	}
	return fmt.Sprintf("%s (%s to %s)", number(s.median), number(s.low), number(s.high))
}

func times(ratio float64) string { return fmt.Sprintf("%.2fx", ratio) }

// thousands rounds a number, and groups its digits.
func thousands(x float64) string {
	digits := strconv.Itoa(int(math.Round(x)))
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// threeDigits prints three significant digits, or more if the whole part has more.
func threeDigits(x float64) string {
	if x >= 100 {
		return thousands(x)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}
