package main

import (
	"maps"
	"slices"
)

// histogram counts transactions by their milliseconds.
type histogram map[float64]int64

// percentile returns the least value that p percent of the transactions did not exceed.
func (h histogram) percentile(p int64) float64 {
	var total, seen int64
	for _, n := range h {
		total += n
	}
	for _, value := range slices.Sorted(maps.Keys(h)) {
		if seen += h[value]; seen*100 >= total*p {
			return value
		}
	}
	return 0
}

// spread sums up one figure over the rounds.
type spread struct{ low, median, high float64 }

// over takes a figure from each of the samples, of which there must be some.
func over(samples []sample, figure func(sample) float64) spread {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = figure(s)
	}
	return summarize(values)
}

// summarize sorts values, of which there must be some.
func summarize(values []float64) spread {
	slices.Sort(values)
	n := len(values)
	return spread{values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]}
}

// ratios divides within each round, so that a slow spell of the machine bears on both sides.
func ratios(samples, base []sample, figure func(sample) float64) spread {
	values := make([]float64, len(samples))
	for i, s := range samples {
		values[i] = figure(s) / figure(base[i])
	}
	return summarize(values)
}

func rateOf(s sample) float64 { return s.rate }

func cpuOf(s sample) float64 { return s.cpu }

// rate returns a target's transactions a second.
func (c cell) rate(target int) spread {
	return over(c.samples[target], rateOf)
}

// ratio returns a target's throughput as a multiple of another's in the same round.
func (c cell) ratio(target, base int) spread {
	return ratios(c.samples[target], c.samples[base], rateOf)
}
