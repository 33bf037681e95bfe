package main

import (
	"fmt"
	"html"
	"strings"
)

// The chart's measures, in pixels.
const (
	panelWidth = 520
	margin     = 16
	labelWidth = 130
	barsWidth  = 270
	barHeight  = 13
	cellGap    = 10
	headHeight = 78
)

// colours are those of the direct clients, the pass-through proxy, shardway, and then the peers.
var colours = []string{"#c3c8cf", "#7d8794", "#1f6feb", "#e69f00", "#009e73", "#cc79a7"}

func colour(target int) string {
	const peers = shardway + 1
	if target >= peers {
		target = peers + (target-peers)%(len(colours)-peers)
	}
	return colours[target]
}

// chart draws each target's throughput as a multiple of the direct one, with a panel for each dialect.
func chart(sections []section) string {
	var body strings.Builder
	height, most := 0, 1.0
	for _, s := range sections {
		for _, c := range s.cells {
			for i := range c.samples {
				most = max(most, c.ratio(i, direct).high)
			}
		}
	}
	for i, s := range sections {
		fmt.Fprintf(&body, `<g transform="translate(%d)">`+"\n", margin+i*panelWidth)
		height = max(height, s.draw(&body, barsWidth/most))
		body.WriteString("</g>\n")
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="11" fill="#24292f">
<title>Throughput, as a multiple of one server reached directly</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s</svg>
`, margin+len(sections)*panelWidth, height+margin, body.String())
}

// draw draws a panel, in which the direct throughput is unit pixels long, and returns its height.
func (s section) draw(out *strings.Builder, unit float64) int {
	put := func(format string, args ...any) { fmt.Fprintf(out, format+"\n", args...) }
	put(`<text y="26" font-size="15" font-weight="bold">%s</text>`, s.title())
	put(`<text y="43">Transactions a second, scaled to direct in each round. Lines span the rounds.</text>`)
	x := 0
	for i, name := range s.targets {
		put(`<rect x="%d" y="53" width="10" height="10" fill="%s"/><text x="%d" y="62">%s</text>`, x, colour(i), x+14, html.EscapeString(name))
		x += 28 + 7*len(name)
	}
	y := headHeight
	for _, c := range s.cells {
		put(`<text y="%d" font-weight="bold">%s</text><text y="%d">%s, %s</text>`, y+10, c.work, y+10+barHeight, c.mode, clients(c.clients))
		for i := range c.samples {
			ratio := c.ratio(i, direct)
			put(`<rect x="%d" y="%d" width="%.1f" height="%d" fill="%s"/>`, labelWidth, y, ratio.median*unit, barHeight-2, colour(i))
			put(`<path d="M%.1f %d.5H%.1f" stroke="#24292f"/>`, labelWidth+ratio.low*unit, y+5, labelWidth+ratio.high*unit)
			put(`<text x="%.1f" y="%d" font-size="10">%s (%s)</text>`, labelWidth+ratio.high*unit+5, y+9, thousands(c.rate(i).median), times(ratio.median))
			y += barHeight
		}
		y += cellGap
	}
	return y
}

func clients(n int) string {
	if n == 1 {
		return "1 client"
	}
	return fmt.Sprint(n, " clients")
}
