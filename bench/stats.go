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
	slices.Sort(values)
	n := len(values)
	return spread{values[0], (values[(n-1)/2] + values[n/2]) / 2, values[n-1]}
}

// rate returns a target's transactions a second.
func (c cell) rate(target int) spread {
	return over(c.samples[target], func(s sample) float64 { return s.rate })
}

// ratio returns a target's median throughput as a multiple of another's.
func (c cell) ratio(target, base int) float64 { return c.rate(target).median / c.rate(base).median }
