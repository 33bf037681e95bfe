package write

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/rewrite"
)

// generateOmitted draws ids for the sequence columns that PostgreSQL would fill.
func (in *insertion) generateOmitted() error {
	in.overrides = in.Overriding == "SYSTEM"
	return drawInTurns(in.table, len(in.rows), in.generateOmittedIn)
}

// drawInTurns has draw give ids to all rows at once, or to one at a time if two columns share a sequence.
func drawInTurns(t *schema.Table, rows int, draw func(from, to int) error) error {
	step := rows
	for i, c := range t.Columns {
		if c.Sequence != nil && slices.ContainsFunc(t.Columns[:i], func(o *schema.Column) bool { return o.Sequence != nil && o.Sequence.ID == c.Sequence.ID }) {
			step = 1
		}
	}
	for from := 0; from < rows; from += step {
		if err := draw(from, from+step); err != nil {
			return err
		}
	}
	return nil
}

func (in *insertion) generateOmittedIn(from, to int) error {
	for at, column := range in.columns {
		if column.Sequence == nil {
			continue
		}
		ignoresGiven := in.Overriding == "USER" && column.Default == ""
		in.open = in.open[:0]
		for r := from; r < to; r++ {
			switch c := &in.rows[r].cells[at]; {
			case c.form == omitted || ignoresGiven:
				in.open = append(in.open, r)
			case column.Always && in.Overriding == "":
				return in.malformed()
			}
		}
		if err := in.generate(at, in.open); err != nil {
			return err
		}
	}
	return nil
}

// autoIncrement draws ids for the rows that ask for one, and moves the counter past the others'.
func (in *insertion) autoIncrement(at int) error {
	zeroAsks := !in.Tx.Settings().ZeroIsID
	var highest int64
	in.open = in.open[:0]
	for r := range in.rows {
		key := in.rows[r].cells[at].key
		id, fits := key.Int()
		if key.HasNull() || fits && id == 0 && zeroAsks {
			in.open = append(in.open, r)
			continue
		}
		if len(in.open) > 0 {
			if err := in.passThenGenerate(at, highest); err != nil {
				return err
			}
		}
		highest = max(highest, id)
	}
	// An id that is out of range, or in a row that fails, must not use up the counter.
	if len(in.open) == 0 && highest > in.columns[at].Sequence.Max/2 {
		in.passLater = highest
		return nil
	}
	return in.passThenGenerate(at, highest)
}

func (in *insertion) passThenGenerate(at int, supplied int64) error {
	if supplied > 0 {
		if err := in.View.Supplied(in.columns[at].Sequence, supplied); err != nil {
			return err
		}
	}
	open := in.open
	in.open = in.open[:0]
	return in.generate(at, open)
}

// generate fills one column of some rows with new ids.
func (in *insertion) generate(at int, rows []int) (err error) {
	column := in.columns[at]
	if len(rows) == 0 {
		return nil
	}
	if err := in.Host.MayDraw(column); err != nil {
		return err
	}
	if drawn := in.Drawn[column]; len(drawn) == len(rows) {
		in.ids = append(in.ids[:0], drawn...)
	} else if in.ids, err = in.View.Draw(in.ids[:0], column.Sequence, len(rows)); err != nil {
		return err
	}
	for i, r := range rows {
		in.setNumber(&in.rows[r].cells[at], in.ids[i])
		if column == in.table.Identity {
			in.rows[r].id = in.ids[i]
		}
	}
	in.overrides = in.overrides || column.Always
	if !in.Dialect.AutoIncrement {
		in.Host.Generated(column.Sequence, in.ids[len(rows)-1])
	}
	return nil
}

// countedIDs is how far every table's ids count without a jump.
const countedIDs = 1 << 16

// jumpID gives a placed child the next id whose home is its own partition, so that its row and its
// directory entry are on one shard.
func (in *insertion) jumpID() error {
	t, r := in.table, &in.rows[0]
	if len(in.rows) > 1 || r.id <= countedIDs || r.id > schema.MaxID/2 || !hasJumpingID(t) ||
		in.resolvesConflicts() || in.carrier != nil || in.dry || len(in.Drawn) > 0 {
		return nil
	}
	all := t.Placement.Range
	if len(in.Databases) == 1 || all.Turn(r.id) == r.part {
		return nil
	}
	id, err := in.View.Jump(t.Identity.Sequence, int64(all.Count), int64(int(r.part)-all.Start))
	if id == 0 {
		return err
	}
	r.id = id
	if in.setNumber(cellOf(r.cells, t.Identity), id); !in.Dialect.AutoIncrement {
		in.Host.Generated(t.Identity.Sequence, id)
	}
	return nil
}

// hasJumpingID reports whether t is a child whose 64-bit id is found through the directory, and has no
// part in placing it.
func hasJumpingID(t *schema.Table) bool {
	return t.Placement.Parent != nil && idKey(t) != nil && t.Identity.Type.Bits == 64 && !t.Identity.Feeds && !slices.Contains(t.Placement.Key, t.Identity)
}

// idKey returns the key in the directory that is t's id alone, or nil.
func idKey(t *schema.Table) *schema.Key {
	for _, k := range t.Keys {
		if k.Locates() && len(k.Columns) == 1 && k.Columns[0] == t.Identity {
			return k
		}
	}
	return nil
}

func (in *insertion) setNumber(c *cell, n int64) {
	start := len(in.arena)
	in.arena = value.AppendInt(in.arena, n)
	c.form, c.number, c.key = numbered, n, in.arena[start:]
}

// asksForID reports whether a row has, or will get from its shard, a new AUTO_INCREMENT value.
func (in *insertion) asksForID(r row) bool {
	if !in.Dialect.AutoIncrement || in.table.Identity == nil {
		return false
	}
	key := cellOf(r.cells, in.table.Identity).key
	id, fits := key.Int()
	return r.id != 0 || key.HasNull() || fits && id == 0 && !in.Tx.Settings().ZeroIsID
}

// leaveIDs leaves AUTO_INCREMENT to the one shard of an unlisted table.
func (in *insertion) leaveIDs() error {
	for _, fk := range in.table.KeptKeys {
		if in.enforces() && slices.Contains(fk.Columns, in.table.Identity) && slices.ContainsFunc(in.rows, in.asksForID) {
			return sqlerr.Refuse("Give it a value.", "column %q is part of foreign key %q, which crosses shards", in.table.Identity.Name, fk.Name)
		}
	}
	return nil
}

var errIDTaken = sqlerr.New(sqlerr.Retry, "the ids that were generated had been supplied by other clients; try restarting transaction")

// checkIDsAreFree returns errIDTaken if a generated id was supplied through another proxy, where
// that would not be an error but a collision to resolve. It reads uncommitted rows too.
func (in *insertion) checkIDsAreFree() error {
	t := in.table
	if !in.Dialect.AutoIncrement || !in.resolvesConflicts() || t.Identity == nil {
		return nil
	}
	s := search{Writer: in.Writer, table: t, columns: []*schema.Column{t.Identity}}
	ids := tuplesOf(slices.DeleteFunc(slices.Clone(in.rows), func(r row) bool { return r.id == 0 }), s.columns)
	if err := in.makeComparable(ids, false); err != nil {
		return err
	}
	if k := idKey(t); k != nil {
		entries := make([]*entry, len(ids))
		for i, id := range ids {
			entries[i] = newEntry(in.plan.Catalog, t, k, id[0].key)
		}
		return byHome(entries, false, func(home int, run []*entry) error {
			b := in.on(home).SQL("SELECT 1 FROM ", in.Dialect.Directory, " WHERE ")
			in.appendMatch(b, run)
			return in.requireNone(home, b)
		})
	}
	return s.each(ids, func(at int, ids []tuple) error {
		b := in.on(at).SQL("SELECT 1 FROM ", t.SQL, " WHERE ")
		appendAmong(b, s.columns, ids)
		return in.requireNone(at, b)
	})
}

func (in *insertion) requireNone(at int, b *rewrite.Builder) error {
	own := in.Cluster.Manager.Open(shard.Login{}, nil)
	defer own.Close()
	return own.With(at, txn.Read, func(c shard.Conn) error {
		if err := c.Send(shard.Text("SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED"), b.SQL(" LIMIT 1").Internal()); err != nil {
			return err
		}
		rows := shard.Rows{Codec: in.Codec}
		for c.Pending() > 0 {
			if _, err := shard.Relay(c, &rows); err != nil {
				return err
			}
		}
		if len(rows.Values) > 0 {
			return errIDTaken
		}
		return nil
	})
}

// reportIDs sets MySQL's insert id: the first generated id that was really inserted.
func (in *insertion) reportIDs(result *shard.Result) (err error) {
	identity := in.table.Identity
	if !in.Dialect.AutoIncrement || identity == nil {
		return nil
	}
	if in.table.Placement == nil {
		if result.InsertID != 0 && slices.ContainsFunc(in.rows, in.asksForID) && (in.Conflict == nil || result.Rows == 1 || len(in.rows) > 1) {
			in.Host.Generated(identity.Sequence, int64(result.InsertID))
		}
		return nil
	}
	at := slices.IndexFunc(in.rows, func(r row) bool { return r.id != 0 })
	mayLoseRows := in.Conflict != nil || in.Ignore
	var id int64
	switch {
	case at < 0 && !mayLoseRows:
		last := cellOf(in.rows[len(in.rows)-1].cells, identity).key
		if n, ok := last.Uint(); ok {
			result.InsertID = n
		}
	case at < 0, mayLoseRows && len(in.rows) == 1 && result.InsertID != uint64(in.rows[0].id):
	case mayLoseRows && len(in.rows) > 1:
		id, err = in.firstInserted(identity, in.rows[at].id)
	default:
		id = in.rows[at].id
	}
	if id != 0 {
		result.InsertID = uint64(id)
		in.Host.Generated(identity.Sequence, id)
	}
	return err
}

// firstInserted returns the lowest of the statement's generated ids that a row has, or 0.
func (in *insertion) firstInserted(identity *schema.Column, from int64) (first int64, err error) {
	for at, group := range in.byShard(in.rows) {
		if len(group) == 0 {
			continue
		}
		b := in.on(at).SQL("SELECT MIN(", identity.SQL, ") FROM ", in.table.SQL, " WHERE ", identity.SQL, " IN (").Int(from)
		for _, r := range group {
			if r.id != 0 {
				b.SQL(", ").Int(r.id)
			}
		}
		rows, err := in.readUnlocked(at, b.SQL(")", in.unlimited()).Internal())
		if err != nil {
			return 0, err
		}
		if id, err := strconv.ParseInt(string(rows[0][0]), 10, 64); err == nil && (first == 0 || id < first) {
			first = id
		}
	}
	return first, nil
}
