package exec_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shardway/shardway/internal/exec"
	mycatalog "github.com/shardway/shardway/internal/mysql/catalog"
	mycommit "github.com/shardway/shardway/internal/mysql/commit"
	mykeys "github.com/shardway/shardway/internal/mysql/keys"
	mymerge "github.com/shardway/shardway/internal/mysql/merge"
	mywire "github.com/shardway/shardway/internal/mysql/wire"
	"github.com/shardway/shardway/internal/parse"
	pgcatalog "github.com/shardway/shardway/internal/postgres/catalog"
	pgcommit "github.com/shardway/shardway/internal/postgres/commit"
	pgkeys "github.com/shardway/shardway/internal/postgres/keys"
	pgmerge "github.com/shardway/shardway/internal/postgres/merge"
	pgwire "github.com/shardway/shardway/internal/postgres/wire"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/testdb"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/internal/value"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/rewrite"
)

// shardKeys is the sharded tables. A row lives on the shard of its key modulo 3.
var shardKeys = map[string]string{"staff": "id", "shift": "staff_id", "sample": "id", "bulk": "id"}

var allShards = []int{0, 1, 2}

// rig is three shards, and one plain database with the same rows.
type rig struct {
	mysql     bool
	codec     shard.Codec
	plain     shard.Conn
	plainName string
	catalog   *schema.Catalog
	tx        *txn.Session
	executor  *exec.Executor
	limit     int64
	// message, if set, is the most that a shard is said to take in a statement.
	message int64
	memos   map[string]*shape
	first   testdb.Database
	// beforeSend, if set, is called before each group of requests to that shard.
	beforeSend atomic.Pointer[func()]
}

// shape is what statements share that differ only in their constants.
type shape struct {
	tree *query.Statement
	memo exec.Memo
}

// smallMessages is a dialect whose servers take no more than the rig says.
type smallMessages struct {
	exec.Dialect
	rig *rig
}

func (d smallMessages) Inspect(ask exec.Ask, r exec.Relation) (*exec.Layout, error) {
	layout, err := d.Dialect.Inspect(ask, r)
	if err == nil && d.rig.message > 0 {
		layout.MaxBytes = d.rig.message
	}
	return layout, err
}

func eachDialect(t *testing.T, test func(*testing.T, *rig)) {
	for _, dialect := range testdb.Dialects {
		t.Run(dialect, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, dialect))
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRig(t *testing.T, dialect string) *rig {
	r := &rig{mysql: dialect == "mysql", codec: pgwire.Codec{}, limit: 1 << 30, memos: map[string]*shape{}}
	connect, read := pgwire.NewConnector, new(pgcatalog.Reader).Read
	var commit txn.Dialect = pgcommit.Dialect{}
	var merge exec.Dialect = pgmerge.Dialect{}
	var keys value.Keys = pgkeys.Keys{}
	if r.mysql {
		keys = mykeys.Keys{}
		r.codec, connect, commit, merge = mywire.Codec{}, mywire.NewConnector, mycommit.Dialect{}, mymerge.Dialect{}
		read = new(mycatalog.Reader).Read
	}
	var pools []*shard.Pool
	var names []string
	for i := range 4 {
		db := testdb.Create(t, dialect, i%3)
		fill(t, db, i)
		connector, err := connect(db.URL(), "shop")
		check(t, err)
		if i == 3 {
			r.plain, err = connector.Connect(t.Context(), shard.Login{})
			check(t, err)
			r.plainName = db.Name
			t.Cleanup(r.plain.Close)
			break
		}
		if i == 0 {
			r.first, connector = db, watched{connector, r}
		}
		pools, names = append(pools, shard.NewPool(db.Name, connector)), append(names, db.Name)
		t.Cleanup(pools[i].Close)
	}
	var err error
	r.catalog, err = read(r.plain)
	check(t, err)
	r.place()
	manager := txn.NewManager(pools, commit, r.codec, slog.New(slog.DiscardHandler))
	check(t, manager.Install(t.Context()))
	r.tx = manager.Open(shard.Login{}, r.plain.Settings())
	t.Cleanup(r.tx.Close)
	r.executor = exec.New(smallMessages{merge, r}, keys, r.codec, names, func() int64 { return r.limit })
	return r
}

// place gives the catalog the placement that fill has made.
func (r *rig) place() {
	c, all := r.catalog, partition.Range{Count: len(allShards)}
	c.Partitions, c.Owners = all, allShards
	find := func(name string) *schema.Table { return c.Find(schema.Name{Name: name}, r.plain.Settings().SearchPath) }
	for name, key := range shardKeys {
		find(name).Placement = &schema.Placement{Strategy: partition.RoundRobin, Range: all, Key: []*schema.Column{find(name).Column(key)}}
	}
	shift, staff := find("shift").Placement, find("staff")
	shift.Strategy, shift.Parent, shift.ParentKey = partition.KeyAffinity, staff, staff.Placement.Key
	find("site").Placement = &schema.Placement{Strategy: partition.Reference}
}

// fill loads the rows of a shard or, past the last shard, all of them.
func fill(t *testing.T, db testdb.Database, index int) {
	script := readFile(t, db.Dialect+"_schema.sql") + readFile(t, "rows.sql")
	for table, key := range shardKeys {
		if index < len(allShards) {
			script += fmt.Sprintf("DELETE FROM %s WHERE %s %% 3 <> %d;", table, key, index)
		}
	}
	_, err := db.Open(t).ExecContext(t.Context(), script)
	check(t, err)
}

func readFile(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	check(t, err)
	return string(data)
}

// set changes a setting on both sides.
func (r *rig) set(t *testing.T, sql string) {
	t.Helper()
	check(t, shard.Exec(r.plain, sql))
	_, err := r.tx.Set(shard.Text(sql), nil, nil)
	check(t, err)
}

// prepare returns a statement as the router would pass it. args are text, or NULL.
func (r *rig) prepare(t *testing.T, sql string, binary bool, args ...string) *exec.Select {
	t.Helper()
	if r.mysql {
		for i := range args {
			sql = strings.Replace(sql, fmt.Sprint("$", i+1), "?", 1)
		}
	}
	text, err := query.Lex(sql, r.tx.Settings().Syntax)
	check(t, err)
	tree := parse.Parse(text)
	if tree.Kind != query.Select {
		t.Fatalf("%s: not parsed: %s", sql, tree.Problem)
	}
	stmt := &rewrite.Statement{Text: text, Prepared: binary || len(args) > 0}
	if r.mysql {
		stmt.Databases = tree.Databases
	} else if binary {
		stmt.Formats = []int16{1}
	}
	for _, arg := range args {
		p := shard.Param{Data: []byte(arg)}
		if arg == "NULL" {
			p.Data = nil
		}
		if r.mysql {
			p.Type = 253 // VAR_STRING
		}
		stmt.Params = append(stmt.Params, p)
	}
	key := string(text.Shape)
	for _, token := range tree.Pinned {
		key += " " + string(text.Bytes(query.Span{From: token, To: token + 1}))
	}
	if r.memos[key] == nil {
		r.memos[key] = &shape{tree: tree}
	}
	tree = r.memos[key].tree
	s := &exec.Select{Tx: r.tx, Catalog: r.catalog, Stmt: stmt, Tree: tree, Memo: &r.memos[key].memo, Tables: map[*query.Source]*schema.Table{}}
	for _, source := range tree.Tables {
		if table := r.catalog.Find(schema.Name{Name: source.Table.Name}, r.tx.Settings().SearchPath); table != nil {
			s.Tables[source] = table
		}
	}
	return s
}

// answer is a result in a form that can be compared.
type answer struct {
	columns, rows []string
	warned        bool
	err           error
}

func (r *rig) answer(s *exec.Select, run func(shard.Sink) (shard.Result, error)) answer {
	rows := &shard.Rows{Codec: r.codec}
	result, err := run(rows)
	if errors.Is(err, exec.ErrGather) && rows.Columns != nil {
		err = errors.New("ErrGather after a header")
	}
	if err != nil {
		return answer{err: err}
	}
	a := answer{warned: result.Warnings > 0}
	if result.Rows != uint64(len(rows.Values)) {
		a.err = fmt.Errorf("counted %d of %d rows", result.Rows, len(rows.Values))
	}
	for _, c := range rows.Columns {
		if !r.mysql {
			c.Type = min(c.Type, 16384) // the application's types have other OIDs in each database
		} else if c.Type == 253 || c.Type == 254 {
			c.Type, c.Modifier = 253, 0 // what kind of string it is depends on the server's plan
		} else if (c.Type&0xff == 3 || c.Type&0xff == 13) && !s.Stmt.Text.Syntax.MariaDB {
			c.Type = c.Type&^0xff | 8 // and on MySQL whether it is INT, YEAR or BIGINT
		}
		a.columns = append(a.columns, fmt.Sprintf("%s/%d/%d/%t", c.Name, c.Type, c.Modifier, c.Binary))
	}
	for _, values := range rows.Values {
		var row strings.Builder
		for i, v := range values {
			if c := rows.Columns[i]; len(v) > 0 && r.mysql && c.Binary && slices.Contains([]uint32{3, 8, 13}, c.Type&0xff) {
				v = widened(v)
			}
			if v == nil {
				row.WriteString("NULL ")
			} else {
				fmt.Fprintf(&row, "%q ", v)
			}
		}
		a.rows = append(a.rows, row.String())
	}
	if q := s.Tree.Query; len(q.OrderBy) == 0 && (!s.Stmt.Text.Syntax.MariaDB || q.Block == nil || len(q.Block.GroupBy) == 0) {
		slices.Sort(a.rows)
	}
	return a
}

func (r *rig) oracle(s *exec.Select) answer {
	return r.answer(s, func(sink shard.Sink) (shard.Result, error) {
		if err := r.plain.Send(new(rewrite.Builder).Start(s.Stmt, r.plainName).Whole().Request()); err != nil {
			return shard.Result{}, err
		}
		return shard.Relay(r.plain, sink)
	})
}

func (r *rig) merge(s *exec.Select) answer {
	return r.answer(s, func(sink shard.Sink) (shard.Result, error) { return r.executor.Merge(s, allShards, sink) })
}

func (r *rig) gather(s *exec.Select) answer {
	return r.answer(s, func(sink shard.Sink) (shard.Result, error) {
		return r.executor.Gather(s, func(*query.Source) []int { return allShards }, sink)
	})
}

// within runs f under another gather_limit.
func (r *rig) within(limit int64, f func(*exec.Select) answer, s *exec.Select) answer {
	defer func(old int64) { r.limit = old }(r.limit)
	r.limit = limit
	return f(s)
}

// differs describes how got differs from want, if it does.
func differs(got, want answer) string {
	switch {
	case got.err != nil && want.err != nil && sqlerr.From(got.err).Condition == sqlerr.From(want.err).Condition:
	case got.err != nil || want.err != nil:
		return fmt.Sprintf("error %v, want %v", got.err, want.err)
	case !slices.Equal(got.columns, want.columns):
		return fmt.Sprintf("columns %v, want %v", got.columns, want.columns)
	case got.warned != want.warned:
		return fmt.Sprintf("warnings: %t, want %t", got.warned, want.warned)
	case !slices.Equal(got.rows, want.rows):
		return fmt.Sprintf("rows\n%.600s\nwant\n%.600s", strings.Join(got.rows, "| "), strings.Join(want.rows, "| "))
	}
	return ""
}

func refused(a answer, naming string) bool {
	return sqlerr.Is(a.err, sqlerr.Unsupported) && strings.Contains(a.err.Error(), naming)
}

// widened returns an integer of MySQL's binary protocol in eight bytes.
func widened(v []byte) []byte {
	fill := byte(int8(v[len(v)-1]) >> 7)
	return append(slices.Clone(v), slices.Repeat([]byte{fill}, 8-len(v))...)
}
