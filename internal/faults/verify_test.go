package faults

import "strings"

// verify holds the shards against the ledger, once the clients have stopped.
func (b *bank) verify() {
	left := func() string {
		return flat(b.everywhere("SELECT id FROM "+pick(b.rig, "shardway.verdict", "_shardway_verdict"))) + strings.Join(b.prepared(), ",")
	}
	if _, ok := within(patience, func() bool { return left() == "" }); !ok {
		b.problem("verdicts or branches are left: %.200s", left())
		return
	}
	// These wait for a schema change that is being carried to its end. They may meet connections
	// that the last fault has cut.
	for p := range proxyCount {
		s := b.session(p)
		if _, ok := within(patience, func() bool { return s.run("SELECT 1 FROM account, event, member WHERE 1 = 0") == nil }); !ok {
			b.problem("proxy %d does not serve again", p)
		}
	}
	b.verifyRows()
	b.verifySums()
	if out, err := b.command("check", "--rows"); err != nil || !strings.HasSuffix(out, "ok\n") {
		b.problem("check --rows: %v\n%s", err, out)
	}
}

func (b *bank) verifyRows() {
	never := func(int64) bool { return false }
	for table, value := range map[string]string{"transfer": "amount", "member": "badge", "parent": "id", "coin": "place", "event": "id"} {
		b.compare(table, b.everywhere("SELECT token, "+value+" FROM "+table), never)
	}
	parents := b.distinct("id", "parent")
	for _, table := range []string{"child", "friend"} {
		b.compare(table, b.everywhere("SELECT token, parent_id FROM "+table), func(id int64) bool { return id != absent && !parents[id] })
	}
	for _, table := range []string{"member", "child", "event"} {
		b.distinct("id", table)
	}
	b.distinct("badge", "member")
	for i := range shardCount {
		b.compare("columns", b.on(i, "SELECT substr(column_name, 7), 1 FROM information_schema.columns WHERE column_name LIKE 'added%'"+
			" AND table_name IN ('account', 'event', 'member') AND table_schema = "+pick(b.rig, "'public'", "DATABASE()")), never)
	}
}

// distinct returns a column's values, none of which may occur twice.
func (b *bank) distinct(column, table string) map[int64]bool {
	seen := map[int64]bool{}
	for _, r := range b.everywhere("SELECT " + column + " FROM " + table) {
		if seen[number(r[0])] {
			b.problem("%s %s of %s is there twice", column, r[0], table)
		}
		seen[number(r[0])] = true
	}
	return seen
}

// verifySums shows that each transfer, even of unknown outcome, took effect whole or not at all.
func (b *bank) verifySums() {
	moved := map[string]int64{}
	for _, r := range b.everywhere("SELECT source, target, amount FROM transfer") {
		moved[r[0]] -= number(r[2])
		moved[r[1]] += number(r[2])
	}
	for _, r := range b.everywhere("SELECT id, balance FROM account") {
		if want := opening + moved[r[0]]; number(r[1]) != want {
			b.problem("account %s has %s, but its transfers leave %d", r[0], r[1], want)
		}
	}
	hits, least := 0, b.counted("update alone", acknowledged)
	for _, r := range b.everywhere("SELECT hits FROM tally") {
		hits += int(number(r[0]))
	}
	if most := least + b.counted("update alone", unknown); hits < least || hits > most {
		b.problem("%d updates took effect, instead of %d to %d", hits, least, most)
	}
}
