package lane

import (
	"fmt"
	"runtime/debug"

	"github.com/shardway/shardway/internal/sqlerr"
)

// runGuarded is runBatch, and survives a panic, so that the members and those who wait are answered.
// The leader is to panic with fault afterwards.
func (l *Lane) runGuarded(jobs []*Job) (outcome Outcome, fault string, err error) {
	defer func() {
		r := recover()
		if r == nil {
			return
		}
		if outcome, fault = Alone, fmt.Sprintf("%v\n%s", r, debug.Stack()); l.key.Write {
			outcome, err = Done, sqlerr.New(sqlerr.OutcomeUnknown, "a fault in shardway has left the outcome of the statement unknown").
				WithHint("It took effect either whole or not at all. Look before you repeat it.")
		}
		if l.conn != nil {
			l.conn.Close()
		}
		l.disconnect()
		l.batch, l.span = batch{Set: l.set, syntax: l.settings.Syntax}, l.span.closed()
	}()
	outcome, err = l.runBatch(jobs)
	return outcome, "", err
}

// closed rolls back what s has open, and returns a span without connections.
func (s *span) closed() span {
	if s.tx != nil {
		s.tx.Close()
	}
	return span{}
}
