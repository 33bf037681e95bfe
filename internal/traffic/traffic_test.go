package traffic

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

func TestShapesStayBounded(t *testing.T) {
	m := new(Meter)
	costly, refused := m.Shape("costly", Select), m.Shape("refused", Other)
	m.Count(costly, Done, true, time.Hour)
	m.Count(refused, Refused, false, 0)
	cheap := m.Shape("cheap", Select)
	for i := range 10 * maxShapes {
		m.Count(m.Shape(fmt.Sprint(i), Select), Done, false, time.Millisecond)
	}
	if n := len(m.Shapes()); n > maxShapes || !costly.Counted() || !refused.Counted() || cheap.Counted() {
		t.Errorf("%d shapes; costly, refused and cheap kept: %t, %t, %t", n, costly.Counted(), refused.Counted(), cheap.Counted())
	}
	if got, want := slices.MinFunc(m.Shapes(), ByBusy), (Report{Text: "costly", Calls: 1, Spanning: 1, Busy: time.Hour}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestQuantiles(t *testing.T) {
	m := new(Meter)
	s := m.Shape("", Other)
	m.Count(s, Done, false, time.Minute)
	earlier := m.Totals().Latencies
	for range 98 {
		m.Count(s, Done, false, 1500*time.Microsecond)
	}
	m.Count(s, Done, false, 40*time.Millisecond)
	m.Count(s, Done, false, 50*time.Millisecond)
	h := m.Totals().Latencies.Since(earlier)
	if p50, p99 := h.Quantile(0.5), h.Quantile(0.99); h.Count() != 100 || p50.Round(100*time.Microsecond) != 1500*time.Microsecond || p99 != 48*time.Millisecond {
		t.Errorf("%d statements, p50 %v, p99 %v", h.Count(), p50, p99)
	}
}
