package traffic

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"
)

// maxShapes is how many shapes are kept. The half that matter least make room for new ones.
const maxShapes = 1000

// Shape counts the statements that differ only in their values.
type Shape struct {
	kind                     Kind
	calls, spanning, refused atomic.Uint64
	busy                     atomic.Int64
	reason, refusal          atomic.Pointer[string]
	dropped                  atomic.Bool
}

// Shape returns the shape with a text. The caller may keep it for as long as it is Counted.
func (m *Meter) Shape(text string, kind Kind) *Shape {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shapes[text]; s != nil {
		return s
	}
	if m.shapes == nil {
		m.shapes = map[string]*Shape{}
	} else if len(m.shapes) == maxShapes {
		m.makeRoom()
	}
	s := &Shape{kind: kind}
	m.shapes[text] = s
	return s
}

// makeRoom keeps the costliest shapes, and those that were refused most often.
func (m *Meter) makeRoom() {
	all := m.reports()
	slices.SortFunc(all, ByRefused)
	rest := all[maxShapes/10:]
	slices.SortFunc(rest, ByBusy)
	for _, r := range rest[len(rest)-maxShapes/2:] {
		m.shapes[r.Text].dropped.Store(true)
		delete(m.shapes, r.Text)
	}
}

// Counted reports whether the meter still has s, which may be nil.
func (s *Shape) Counted() bool { return s != nil && !s.dropped.Load() }

// Explained reports whether s has a reason.
func (s *Shape) Explained() bool { return s.reason.Load() != nil }

// Explain gives the reason why statements of the shape span shards.
func (s *Shape) Explain(reason string) { s.reason.Store(&reason) }

// Refuse says why the latest one was refused.
func (s *Shape) Refuse(cause string) { s.refusal.Store(&cause) }

// Report is a shape's counters at one moment.
type Report struct {
	Text, Reason, Refusal    string
	Calls, Spanning, Refused uint64
	Busy                     time.Duration
}

// ByBusy orders reports, the costliest first.
func ByBusy(a, b Report) int { return cmp.Compare(b.Busy, a.Busy) }

// ByRefused orders reports, the most often refused first.
func ByRefused(a, b Report) int { return cmp.Or(cmp.Compare(b.Refused, a.Refused), ByBusy(a, b)) }

// Shapes reads the counters of all shapes.
func (m *Meter) Shapes() []Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.reports()
}

func (m *Meter) reports() []Report {
	all, none := make([]Report, 0, len(m.shapes)), new(string)
	for text, s := range m.shapes {
		all = append(all, Report{
			Text: text, Reason: *cmp.Or(s.reason.Load(), none), Refusal: *cmp.Or(s.refusal.Load(), none),
			Calls: s.calls.Load(), Spanning: s.spanning.Load(), Refused: s.refused.Load(), Busy: time.Duration(s.busy.Load()),
		})
	}
	return all
}
