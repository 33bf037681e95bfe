package traffic

import "time"

const (
	finest  = time.Millisecond / 16
	buckets = 22
)

// Histogram counts statements by latency. Each bucket ends at twice the one before, and the last has no end.
type Histogram [buckets]uint64

// End returns the latency at which a bucket ends.
func End(bucket int) time.Duration { return finest << bucket }

// Since returns the statements that h has and earlier lacks.
func (h Histogram) Since(earlier Histogram) Histogram {
	for i := range h {
		h[i] -= earlier[i]
	}
	return h
}

// Count returns the number of statements.
func (h Histogram) Count() (count uint64) {
	for _, n := range h {
		count += n
	}
	return count
}

// Quantile estimates the latency that a share of the statements, from 0 to 1, stay below.
func (h Histogram) Quantile(share float64) time.Duration {
	rank, start := share*float64(h.Count()), time.Duration(0)
	for i, n := range h {
		if n > 0 && rank <= float64(n) {
			return start + time.Duration(float64(End(i)-start)*rank/float64(n))
		}
		rank, start = rank-float64(n), End(i)
	}
	return 0
}
