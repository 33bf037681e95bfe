package admin

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/partition"
)

// A chart's coordinates run from 0 to 100 both ways, and from the top down.
const side = 100

// lines is a chart over time.
type lines struct {
	Title, Top string
	Minutes    float64
	Series     []series
}

type series struct{ Name, Latest, Points string }

// scale is how a chart spells and places its values.
type scale struct {
	format func(float64) string
	height func(float64) float64
}

var (
	counts = scale{func(n float64) string { return number(n) }, func(n float64) float64 { return n }}
	// times is logarithmic, so that one slow moment does not flatten the others.
	times = scale{
		func(d float64) string { return duration(time.Duration(d)) },
		func(d float64) float64 { return math.Log1p(d / float64(50*time.Microsecond)) },
	}
)

func newLines(title string, s scale, names []string, all ...[]float64) lines {
	const fewestSteps = 30
	top, steps := roundUp(slices.Max(append(slices.Concat(all...), 0))), max(len(all[0])-1, fewestSteps)
	chart := lines{Title: title, Top: s.format(top), Minutes: (time.Duration(steps) * historyStep).Minutes()}
	for i, values := range all {
		var points strings.Builder
		latest := 0.0
		for at, value := range values {
			fmt.Fprintf(&points, "%.2f,%.2f ", side-side*float64(len(values)-1-at)/float64(steps), side-side*s.height(value)/s.height(top))
			latest = value
		}
		chart.Series = append(chart.Series, series{names[i], s.format(latest), points.String()})
	}
	return chart
}

// roundUp returns a number of one or two digits that is no lower than x, and above 0.
func roundUp(x float64) float64 {
	if x <= 0 {
		return 1
	}
	step := math.Pow(10, math.Floor(math.Log10(x))) / 2
	return math.Ceil(x/step) * step
}

// skew is a chart with a bar for each partition, shard by shard.
type skew struct {
	Title, Note string
	Groups      []group
	// Mean is the height of an even spread, and Fullest the highest partition as a multiple of that.
	Mean, Fullest float64
	FullestID     partition.ID
}

type group struct {
	Shard string
	Share float64 // in percent
	Bars  []bar
}

type bar struct {
	Top, Height float64
	Label       string
}

// newSkew draws a value of the partitions that each shard has. Where they are too many, a bar shows
// the highest of its neighbours.
func newSkew(title, note string, shards []string, owned [][]partition.ID, of func(partition.ID) float64) skew {
	const mostBars = 512
	chart, all := skew{Title: title, Note: note}, slices.Concat(owned...)
	higher := func(a, b partition.ID) int { return cmp.Compare(of(a), of(b)) }
	sum := func(ids []partition.ID) (total float64) {
		for _, id := range ids {
			total += of(id)
		}
		return total
	}
	total := sum(all)
	if total == 0 {
		return chart
	}
	chart.FullestID = slices.MaxFunc(all, higher)
	top, mean := of(chart.FullestID), total/float64(len(all))
	chart.Mean, chart.Fullest = side-side*mean/top, top/mean
	for at, ids := range owned {
		g := group{Shard: shards[at], Share: 100 * sum(ids) / total}
		for neighbours := range slices.Chunk(ids, (len(all)+mostBars-1)/mostBars) {
			id := slices.MaxFunc(neighbours, higher)
			g.Bars = append(g.Bars, bar{side - side*of(id)/top, side * of(id) / top, fmt.Sprintf("partition %d: %s", id, number(of(id)))})
		}
		chart.Groups = append(chart.Groups, g)
	}
	return chart
}
