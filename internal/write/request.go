package write

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

func (w *Writer) stmt() *rewrite.Statement { return w.Binder.Stmt }

// builder starts the nth of several requests that must exist at once. Number 0 is for single use.
func (w *Writer) builder(n int, database string) *rewrite.Builder {
	for len(w.builders) <= n {
		w.builders = append(w.builders, new(rewrite.Builder))
	}
	return w.builders[n].Start(w.stmt(), database)
}

// on starts a request for a shard, which is valid until the next.
func (w *Writer) on(shardIndex int) *rewrite.Builder { return w.builder(0, w.Databases[shardIndex]) }

// part starts a shard's part of a request for several.
func (w *Writer) part(shardIndex int) *rewrite.Builder {
	return w.builder(1+shardIndex, w.Databases[shardIndex])
}

// logical starts a request for Host.Run.
func (w *Writer) logical() *rewrite.Builder { return w.builder(0, w.Database) }

const noLimit = " LIMIT 9223372036854775807"

// unlimited lifts the session's limit on the rows of a query.
func (s *Session) unlimited() string {
	if s.Tx.Settings().SelectLimit {
		return noLimit
	}
	return ""
}

// pickWord returns what goes before item i of a list.
func pickWord(i int, first, later string) string {
	if i == 0 {
		return first
	}
	return later
}

func columnName(i int) string { return "shardway_" + strconv.Itoa(i) }

// read runs a query of the writer's own on one shard, inside the transaction.
func (w *Writer) read(shardIndex int, access txn.Access, b *rewrite.Builder) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	_, err := w.Tx.Run(shardIndex, access, b.Internal(), &rows)
	return rows.Values, err
}

// readUnlocked is read for a query that takes no locks, by txn.Session.Peek. It gives the transaction no branch.
func (w *Writer) readUnlocked(shardIndex int, r *shard.Request) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	err := w.Tx.Peek(shardIndex, r, &rows)
	return rows.Values, err
}

// readPlanned runs a query of the writer's own as a client's, on the shards that it needs.
func (w *Writer) readPlanned(r *shard.Request) ([][][]byte, error) {
	rows := shard.Rows{Codec: w.Codec}
	_, err := w.Host.Run(r, &rows)
	return rows.Values, err
}

// writeParts runs a write on several shards at once, and adds up their results.
func (w *Writer) writeParts(parts []txn.Part, sink shard.Sink) (total shard.Result, err error) {
	err = w.Tx.RunAll(txn.Write, parts, func(conns []shard.Conn) error {
		for _, c := range conns {
			result, err := shard.Relay(c, sink)
			if err != nil {
				return err
			}
			total.Add(result)
		}
		return nil
	})
	return total, err
}

func partsOf(shards []int, sql string) []txn.Part {
	parts := make([]txn.Part, len(shards))
	for i, at := range shards {
		parts[i] = txn.Part{Shard: at, Request: shard.Text(sql)}
	}
	return parts
}

// matched returns how many rows a write found, changed or not.
func matched(r shard.Result) uint64 {
	if r.Info.Kind == shard.MatchedInfo {
		return r.Info.A
	}
	return r.Rows
}

// underSetting runs steps between two statements on the connections to some shards. The second undoes the first.
func (w *Writer) underSetting(shards []int, enter, leave JobSettings, steps func() error) (err error) {
	set := func(at int, s JobSettings) error {
		return w.Tx.With(at, txn.Lock, func(c shard.Conn) error {
			c.Taint(s.Names)
			return shard.Exec(c, s.Setup)
		})
	}
	for _, at := range shards {
		defer func() { err = cmp.Or(err, set(at, leave)) }()
		if err := set(at, enter); err != nil {
			return err
		}
	}
	return steps()
}

// openOwn returns a session of shardway's own login, that reads constants as the client's does.
func (s *Session) openOwn() *txn.Session {
	settings := *s.Tx.Settings()
	settings.Values = slices.DeleteFunc(slices.Clone(settings.Values), func(v shard.Setting) bool {
		return v.Name == "role" || v.Name == "session_authorization"
	})
	if len(settings.Values) < len(s.Tx.Settings().Values) {
		settings.Key += " without its role"
	}
	return s.Cluster.Manager.Open(shard.Login{}, &settings)
}

// awaitCommits returns once the multi-shard commits that are under way have reached a shard.
func (s *Session) awaitCommits(at int) error {
	return s.Cluster.Manager.Settle(context.Background(), at)
}

// settle lets a locking read on a shard see the commits that have already shown elsewhere.
func (w *Writer) settle(at int) error {
	if w.Dialect.AwaitsInserts {
		return nil
	}
	return w.awaitCommits(at)
}

// chunks calls f for consecutive parts of items, of at most size each.
func chunks[T any](items []T, size int, f func([]T) error) error {
	for part := range slices.Chunk(items, size) {
		if err := f(part); err != nil {
			return err
		}
	}
	return nil
}
