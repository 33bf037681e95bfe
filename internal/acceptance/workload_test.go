package acceptance

import (
	"fmt"
	"strings"
	"testing"
)

const (
	workloadSteps = 120
	idPool        = 14 // few, so that keys collide
	allColumns    = "id, code, up, n, v"
)

// TestRandomWorkloads runs random writes and reads on random schemas. For a long run:
//
//	go test ./internal/acceptance -run RandomWorkloads -seed 1000 -seeds 300
func TestRandomWorkloads(t *testing.T) {
	eachSeedGroup(t, func(t *testing.T, dialect string, seeds []uint64) {
		settings := "partitions: {start: 100, count: 16}\ntables:\n"
		var workloads []*workload
		for _, seed := range seeds {
			w := &workload{dice: newDice(seed, dialect), trial: trial{seed: seed}}
			w.tables = randomSchema(w.dice, fmt.Sprint("t", seed))
			for _, table := range w.tables {
				settings += table.entry()
			}
			workloads = append(workloads, w)
		}
		r := Start(t, dialect, settings)
		second := r.StartProxy()
		for _, w := range workloads {
			w.Pair = r.Pair()
			w.subject.clients["second"] = Connect(t, second.Database)
			w.run()
			w.Disconnect()
		}
		r.Check()
	})
}

type workload struct {
	*dice
	trial
	tables     []*randomTable
	connection string
	open       bool
	savepoints int
}

func (w *workload) run() {
	for _, t := range w.tables {
		w.history = append(w.history, "-- table"+strings.TrimRight(t.entry(), "\n"))
		if got, same := w.try(Step{SQL: t.create}); !same || got.Err != nil {
			w.t.Errorf("seed %d: %s: %v", w.seed, t.create, got)
			return
		}
	}
	same := w.fill()
	for i := 0; i < workloadSteps && same; i++ {
		same = w.next()
	}
	same = same && w.plain("COMMIT")
	for _, t := range w.tables {
		same = same && w.plain("SELECT "+allColumns+" FROM "+t.name)
	}
	w.checkRefusals(15)
}

// fill gives children some parents to meet.
func (w *workload) fill() bool {
	for _, t := range w.tables {
		if !w.plain("INSERT INTO " + t.name + " (id, code, v) VALUES " + each(idPool/2, func(i int) string { return fmt.Sprintf("(%d, 'c%d', 0)", 2*i, 2*i-1) })) {
			return false
		}
	}
	return true
}

func (w *workload) plain(sql string) bool {
	_, same := w.try(Step{SQL: sql, Connection: w.connection, Expect: Either})
	return same
}

func (w *workload) next() bool {
	switch {
	case !w.open && w.oneIn(10):
		w.connection = pick(w.dice, "", "second")
	case !w.open && w.oneIn(10):
		w.open, w.savepoints = true, 0
		return w.plain("BEGIN")
	case w.open && w.oneIn(5):
		return w.control()
	}
	t := pick(w.dice, w.tables...)
	s := w.step(func() string {
		return pick(w.dice, w.insert, w.insert, w.insert, w.upsert, w.update, w.update, w.delete, w.read, w.read, w.join)(t)
	})
	s.Connection = w.connection
	got, same := w.try(s)
	if same && got.Status == "E" {
		return w.undo()
	}
	return same
}

func (w *workload) control() bool {
	switch w.IntN(5) {
	case 0, 1:
		w.savepoints++
		return w.plain(fmt.Sprint("SAVEPOINT s", w.savepoints))
	case 2:
		return w.undo()
	}
	w.open = false
	return w.plain("COMMIT")
}

func (w *workload) undo() bool {
	if w.savepoints == 0 {
		w.open = false
		return w.plain("ROLLBACK")
	}
	w.savepoints = 1 + w.IntN(w.savepoints)
	return w.plain(fmt.Sprint("ROLLBACK TO SAVEPOINT s", w.savepoints))
}

func (w *workload) value(t *randomTable, column string) string {
	switch {
	case column != "id" && w.oneIn(7):
		return w.constant(nil)
	case column == "code" || column == "up" && t.byCode:
		return w.constant(fmt.Sprint(pick(w.dice, "c", "c", "c", "C"), w.IntN(idPool)))
	case column == "n":
		return w.constant(w.IntN(4))
	}
	return w.constant(1 + w.IntN(idPool))
}

func (w *workload) values(t *randomTable) string {
	return " INTO " + t.name + " (" + allColumns + ") VALUES " + w.list(pick(w.dice, 1, 1, 3), ", ", func() string {
		var cells []string
		for column := range strings.SplitSeq(allColumns, ", ") {
			cells = append(cells, w.value(t, column))
		}
		return "(" + strings.Join(cells, ", ") + ")"
	})
}

func (w *workload) returning() string {
	if !w.mysql && w.oneIn(3) {
		return " RETURNING " + allColumns
	}
	return ""
}

func (w *workload) insert(t *randomTable) string {
	if w.oneIn(10) {
		return "INSERT INTO " + t.name + " (id, up, n, v) SELECT id + 1, up, n, v FROM " + t.name + w.where(t, "")
	}
	return "INSERT" + w.values(t) + w.returning()
}

func (w *workload) upsert(t *randomTable) string {
	column := pick(w.dice, "v", "v", "v", "n", "code", "up", "id")
	if w.mysql {
		form := pick(w.dice, "INSERT IGNORE%s", "REPLACE%s", "INSERT%s ON DUPLICATE KEY UPDATE v = v + 1",
			"INSERT%s ON DUPLICATE KEY UPDATE "+column+" = VALUES("+column+")")
		return fmt.Sprintf(form, w.values(t))
	}
	target := "id"
	if t.hasPart {
		target = "part, id"
	}
	if t.unique != "" && w.oneIn(2) {
		target = t.unique
	}
	return "INSERT" + w.values(t) + " ON CONFLICT " + pick(w.dice, "DO NOTHING", "("+target+") DO NOTHING",
		"("+target+") DO UPDATE SET v = "+t.name+".v + 1", "("+target+") DO UPDATE SET "+column+" = excluded."+column) + w.returning()
}

func (w *workload) where(t *randomTable, qualifier string) string {
	column := pick(w.dice, "id", "id", "id", "code", "code", "up", "up", "n")
	test := func(column string) string { return qualifier + column + " = " + w.value(t, column) }
	switch w.IntN(10) {
	case 0:
		return " WHERE " + qualifier + column + " IS NULL"
	case 1, 2:
		return " WHERE " + qualifier + column + " IN (" + w.list(4, ", ", func() string { return w.value(t, column) }) + ")"
	case 3:
		return " WHERE " + test(column) + " OR " + test(pick(w.dice, "id", "code", "up"))
	case 4:
		return " WHERE " + test("code") + " AND " + test("n")
	}
	return " WHERE " + test(column)
}

// update assigns constants to keys, so that whether it meets a duplicate depends on no order of rows.
func (w *workload) update(t *randomTable) string {
	columns := pick(w.dice, []string{"v"}, []string{"id"}, []string{"code"}, []string{"up"}, []string{"n"}, []string{"up", "code"}, []string{"id", "up", "v"})
	var set []string
	for _, column := range columns {
		set = append(set, column+" = "+w.value(t, column))
	}
	if w.oneIn(6) { // no key that it makes can be one that it gives up
		set = append(set[:0], pick(w.dice, "v = v + 1", "id = id + "+fmt.Sprint(1000*len(w.history)), "v = n, n = NULL"))
		w.args = nil
	}
	return "UPDATE " + t.name + " SET " + strings.Join(set, ", ") + w.where(t, "") + w.returning()
}

func (w *workload) delete(t *randomTable) string {
	return "DELETE FROM " + t.name + w.where(t, "") + w.returning()
}

func (w *workload) read(t *randomTable) string {
	if w.oneIn(4) {
		return "SELECT " + allColumns + " FROM " + t.name + " ORDER BY id"
	}
	return "SELECT " + pick(w.dice, allColumns, allColumns, "count(*), max(v)") + " FROM " + t.name + w.where(t, "")
}

func (w *workload) join(t *randomTable) string {
	if t.parent == nil {
		return w.read(t)
	}
	key := "id"
	if t.byCode {
		key = "code"
	}
	sql := fmt.Sprintf("SELECT c.id, c.v, p.id, p.v FROM %s c %s JOIN %s p ON p.%s = c.up", t.name, pick(w.dice, "INNER", "LEFT", "RIGHT"), t.parent.name, key)
	switch w.IntN(3) {
	case 0:
		sql += w.where(t, "c.")
	case 1:
		sql += w.where(t.parent, "p.")
	}
	return sql
}
