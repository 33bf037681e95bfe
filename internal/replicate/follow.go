package replicate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
)

// surveyEvery is the least time between two looks at the source's tables. PostgreSQL's log shows
// no schema change, and nothing at all of a new table.
const surveyEvery = 2 * time.Second

var errHalted = errors.New("replication has stopped")

// follower is what integrate knows of the source's schema.
type follower struct {
	// followed is a position whose schema changes have all been dealt with.
	followed change.Position
	// due, if set, is a position by which the schema had changed.
	due        change.Position
	nextSurvey time.Time
	// strays is the columns, and the orders of columns, that the log has and the source's tables do not.
	strays map[stray]bool
}

type stray struct {
	table  schema.Name
	column string
}

// survey returns the most that a table needs.
func (in *integrator) survey(ctx context.Context) (most step, err error) {
	began := time.Now()
	tables, err := in.Source.Tables(ctx)
	in.nextSurvey = time.Now().Add(max(surveyEvery, 20*time.Since(began)))
	if err != nil {
		return keep, err
	}
	for _, d := range differences(in.control, tables) {
		most = max(most, d.step)
	}
	return most, nil
}

// differences compares the records with the source's tables.
func differences(c *Control, tables []change.Table) map[schema.Name]difference {
	all, now := map[schema.Name]difference{}, map[schema.Name]*change.Table{}
	for i, t := range tables {
		all[t.Name], now[t.Name] = difference{copyFirst, "it has no copy"}, &tables[i]
	}
	for _, record := range c.Records {
		if all[record.Name] = compare(&record.Table, now[record.Name]); record.Incomplete {
			all[record.Name] = difference{copyFirst, "its refresh was interrupted"}
		}
	}
	return all
}

// look follows the source's schema when that is due, and reports whether it did. It gives errDone at
// the goal. The changes from before a schema change are applied first.
func (in *integrator) look(ctx context.Context) (bool, error) {
	arrived := in.goal != 0 && in.applied.Position >= in.goal
	due := in.control.incomplete() || in.due != 0 && in.applied.Position >= in.due
	if !due && (arrived && in.followed < in.goal || in.due == 0 && time.Now().After(in.nextSurvey)) {
		most, err := in.survey(ctx)
		switch {
		case err != nil && Passes(err) && len(in.control.Records) > 0 && (in.alone || !arrived):
			in.Log.Warn("the source's schema cannot be read", "error", err)
		case err != nil:
			return false, err
		case most == copyFirst, most != keep && arrived:
			due = true
		case most != keep:
			if in.due, err = in.Source.Now(ctx); err != nil {
				return false, err
			}
		}
	}
	if due {
		_, err := in.follow(ctx, nil)
		return true, err
	}
	if arrived {
		return false, errDone
	}
	return false, nil
}

// follow gives the shards the source's present tables. It reports whether a burst that failed is worth
// another try.
func (in *integrator) follow(ctx context.Context, o *obstacle) (again bool, err error) {
	turn, err := in.trySuspend(ctx)
	if err != nil {
		return false, err
	} else if turn == nil {
		return true, Pause(ctx, poll)
	}
	defer turn.Release()
	now, err := in.Source.Now(ctx)
	if err != nil {
		return false, err
	}
	if err := turn.Prepare(ctx); err != nil {
		return false, err
	}
	all := differences(turn.Control, turn.Tables)
	if o != nil && o.kind == change.Recopy {
		if d, known := all[o.table]; known && d.step < copyFirst && turn.Control.Record(o.table).Skipped < o.at {
			all[o.table] = difference{recopy, o.cause}
		}
	}
	if again, err = in.adapt(ctx, turn, all); err == nil {
		in.followed, in.due = now, 0
	}
	return again, err
}

func (in *integrator) adapt(ctx context.Context, turn *Turn, all map[schema.Name]difference) (changed bool, err error) {
	var reshaped, copied []schema.Name
	for _, name := range slices.SortedFunc(maps.Keys(all), func(a, b schema.Name) int { return strings.Compare(in.label(a), in.label(b)) }) {
		switch d := all[name]; d.step {
		case keep:
			continue
		case halt:
			return false, in.halted(name, d.cause)
		case reshape:
			reshaped = append(reshaped, name)
		default:
			copied = append(copied, name)
		}
		if len(turn.Control.Records) > 0 {
			in.Log.Info("following the source's schema", "table", in.label(name), "cause", all[name].cause)
		}
	}
	if len(reshaped) > 0 {
		if err := in.reshape(ctx, turn, reshaped); Passes(err) {
			return false, err
		} else if err != nil { // the shards' rows may be too old for a new constraint
			in.Log.Warn("the tables cannot be altered in place, and are refreshed", "error", err)
			copied = append(copied, reshaped...)
		}
	}
	if len(copied) > 0 {
		err = in.Copier.Refresh(ctx, turn, copied)
	}
	return len(reshaped)+len(copied) > 0, err
}

func (in *integrator) reshape(ctx context.Context, turn *Turn, tables []schema.Name) error {
	if err := in.Copier.Reshape(ctx, turn, tables); err != nil {
		return err
	}
	for _, name := range tables {
		turn.Control.Record(name).Table = *turn.Table(name)
	}
	return turn.save(ctx)
}

// halted returns the error of a change that cannot be followed. Without a table, it is about all.
func (r *Replication) halted(table schema.Name, cause string) error {
	if table.Name == "" {
		return fmt.Errorf(`%w: %s. Run "shardway refresh", and then "shardway replicate" again`, errHalted, cause)
	}
	return fmt.Errorf(`%w at table %q: %s. Run "shardway refresh --table %[2]s", and then "shardway replicate" again`, errHalted, r.label(table), cause)
}
