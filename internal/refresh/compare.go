package refresh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shardway/shardway/internal/replicate"
	"github.com/shardway/shardway/internal/replicate/change"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

const (
	// MaxNamed is how many rows of one table a comparison names.
	MaxNamed = 100
	// shownLength is how much of a value it shows.
	shownLength = 80
	// patience is how long replicate gets to start.
	patience = time.Second
)

// Verdict is how one table compares.
type Verdict struct {
	Label string
	// Rows is how many the source has.
	Rows                    int64
	Missing, Extra, Changed int64
	// Named describes the first rows that differ.
	Named []string
	// Fault, if set, is why the rows could not be compared.
	Fault string
	// Behind says that the rows which differ may only lag: the source has changes to the table that are
	// not applied, and nothing is applying them.
	Behind bool
}

// Equal reports whether the shards have exactly the source's rows.
func (v *Verdict) Equal() bool { return v.Fault == "" && v.Missing+v.Extra+v.Changed == 0 }

// comparison is the source and the shards, each in a snapshot.
type comparison struct {
	*connections
	source  shard.Conn
	shards  []shard.Conn
	tables  []change.Table
	catalog *schema.Catalog
	// stalled is set if the shards could not be brought to the position of the source's snapshot.
	stalled  bool
	at       change.Position
	throttle *throttle
}

// Compare compares the named tables, or all, and reports on each as it is done. Integrate is stopped
// for a moment at exactly the position of the source's snapshot, so that lag does not show.
func (m *Mirror) Compare(ctx context.Context, labels []string, report func(*Verdict)) error {
	tables, err := m.Source.Tables(ctx)
	if err != nil {
		return err
	}
	names, err := m.pick(labels, namesOf(tables))
	for attempt := 0; err == nil && len(names) > 0; attempt++ {
		if attempt == attempts {
			return fmt.Errorf("table %q could not be compared in %d attempts: %w", m.naming().Label(names[0]), attempts, ErrRewritten)
		}
		names, err = m.compareOnce(ctx, names, attempt == 0, report)
	}
	return cmp.Or(context.Cause(ctx), err)
}

// compareOnce returns the tables to compare again: those that were rewritten before their turn and,
// if it is patient, those that lag, since replicate may be starting or following a schema change.
func (m *Mirror) compareOnce(ctx context.Context, names []schema.Name, patient bool, report func(*Verdict)) (again []schema.Name, err error) {
	c := &comparison{connections: m.connections(ctx)}
	defer c.close()
	if err := c.pin(); err != nil {
		return nil, err
	}
	if c.throttle, err = c.gaugeSource(); err != nil {
		return nil, err
	}
	var pending map[schema.Name]int64
	for _, name := range names {
		verdict, err := c.compare(name)
		if errors.Is(err, ErrRewritten) {
			again = append(again, name)
			continue
		}
		if err == nil && c.stalled && !verdict.Equal() && pending == nil {
			pending, err = m.Pending(ctx, c.at)
		}
		if err != nil {
			return nil, fmt.Errorf("comparing table %q: %w", verdict.Label, err)
		}
		if verdict.Behind = !verdict.Equal() && pending[name] > 0; verdict.Behind && patient {
			again = append(again, name)
		} else {
			report(verdict)
		}
	}
	if patient && len(again) > 0 {
		time.Sleep(patience)
	}
	return again, nil
}

// pin opens the snapshots.
func (c *comparison) pin() error {
	turn, err := c.Suspend(c.ctx)
	if err != nil {
		return err
	}
	defer turn.Release()
	conns, at, err := c.snapshot(1)
	if err != nil {
		return err
	}
	c.source, c.at = conns[0], at
	if c.tables, err = c.Source.Tables(c.ctx); err != nil {
		return err
	}
	if turn.Control.Start != 0 {
		if _, err := c.Source.Now(c.ctx); err != nil { // so that the stream gets that far on a quiet source
			return err
		}
		err := turn.Advance(c.ctx, at)
		if c.stalled = errors.Is(err, replicate.ErrNotRunning); err != nil && !c.stalled {
			return err
		}
	}
	if c.shards, err = c.allShards(); err != nil {
		return err
	}
	if err := execAll(c.shards, c.Dialect.BeginSnapshot()...); err != nil {
		return err
	}
	c.catalog, err = c.currentCatalog(c.ctx)
	return err
}

func (c *comparison) compare(name schema.Name) (*Verdict, error) {
	v := &Verdict{Label: c.naming().Label(name)}
	t, lacking := c.newTable(c.catalog, name, c.tables)
	if lacking != nil {
		v.Fault = lacking.Error()
		return v, nil //nolint:nilerr // it is a difference
	}
	var named places
	for _, pool := range c.Server.Cluster().Pools {
		named.each, named.all = append(named.each, "shard "+pool.Name), "the shards"
	}
	return v, c.judge(v, t, []shard.Conn{c.source}, c.shards[:t.Holders(len(c.shards))], named, c.throttle)
}

// places is what a verdict calls the databases that should have the rows.
type places struct {
	each []string
	all  string
}

// judge fills in a verdict, from connections that are in their snapshots.
func (m *Mirror) judge(v *Verdict, t *table, sources, shards []shard.Conn, named places, pace *throttle) error {
	return m.holding(t, slices.Concat(sources, shards), func() error {
		rows, differing, err := m.pair(t, sources, shards, pace)
		v.Rows = rows
		items := m.values(t.columns)
		if t.keyed {
			items = append(m.values(t.key), items...)
		}
		for _, p := range differing {
			if err == nil {
				err = p.walk(items, items, func(theirs, ours *side) error {
					p.count(v, theirs, ours, named)
					return nil
				})
			}
		}
		return err
	})
}

// count adds a row that differs to a verdict.
func (p *pairing) count(v *Verdict, theirs, ours *side, named places) {
	switch {
	case ours == nil:
		v.Missing++
	case theirs == nil:
		v.Extra++
	default:
		v.Changed++
	}
	if len(v.Named) < MaxNamed {
		v.Named = append(v.Named, p.describe(theirs, ours, named))
	}
}

func (p *pairing) describe(theirs, ours *side, named places) string {
	t := p.table
	row := showRow(t.key, cmp.Or(theirs, ours).values())
	switch {
	case ours == nil && t.Replicated():
		return fmt.Sprintf("missing from %s: %s", named.each[p.shards[0]], row)
	case ours == nil:
		return "missing from " + named.all + ": " + row
	case theirs == nil:
		return fmt.Sprintf("extra on %s: %s", named.each[ours.shard], row)
	}
	var columns []string
	first := len(ours.values()) - len(t.columns)
	for i, c := range t.columns {
		if !change.Same(theirs.values()[first+i], ours.values()[first+i]) {
			columns = append(columns, showName(c.Name))
		}
	}
	which := cmp.Or(strings.Join(columns, ", "), "bytes that stand for the same character")
	return fmt.Sprintf("changed on %s: %s (in %s)", named.each[ours.shard], row, which)
}

func showRow(columns []*schema.Column, values [][]byte) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = showName(c.Name) + " = " + showValue(c, values[i])
	}
	return strings.Join(parts, ", ")
}

// showName quotes a name that could be taken for more than one, or that a terminal would act on.
func showName(name string) string {
	if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name || strings.ContainsAny(name, " ,=") {
		return quoted
	}
	return name
}

func showValue(c *schema.Column, text []byte) string {
	switch {
	case text == nil:
		return "NULL"
	case !utf8.Valid(text):
		return fmt.Sprintf("0x%.*x", shownLength/2, text)
	case c.Type.Family == value.Number && c.Type.Name != "bit":
		return fmt.Sprintf("%.*s", shownLength, text)
	case utf8.RuneCount(text) > shownLength:
		return fmt.Sprintf("%.*q...", shownLength, text)
	}
	return strconv.Quote(string(text))
}
