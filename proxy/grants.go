package proxy

import (
	"fmt"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// grant is a sequence that a user may draw from, under settings that include the role.
type grant struct {
	user, settings string
	sequence       int64
	// inserts says that it is only as an identity column of an INSERT.
	inserts bool
}

// MayDraw implements write.Host. shardway draws ids under its own login, so it asks whether the
// client could.
func (f *frame) MayDraw(c *schema.Column) error {
	blocks := f.server.dialect.Blocks
	switch p := f.plan; {
	case blocks && c.Default != "":
		return f.mayUse(c.Sequence)
	case p == nil || p.Tree == nil || p.Tree.Insert == nil || p.Target == nil:
		return nil
	default: // an identity column needs no right but that to insert
		return f.granted(c.Sequence, true, func() error {
			if !blocks { // MySQL checks it as it prepares
				return f.Judge(nil)
			}
			return f.require(f.anyShard(), "has_any_column_privilege("+f.stmt.Text.Syntax.QuoteString(p.Target.SQL)+"::pg_catalog.text, 'INSERT')", "table "+p.Target.Name.Name)
		})
	}
}

func (f *frame) mayUse(s *schema.Sequence) error {
	return f.granted(s, false, func() error {
		return f.require(0, fmt.Sprintf("has_sequence_privilege(%d::pg_catalog.oid, 'USAGE, UPDATE')", s.ID), "sequence "+s.Name.Name)
	})
}

// granted calls ask, unless that has lately let the client draw from a sequence.
func (f *frame) granted(s *schema.Sequence, inserts bool, ask func() error) error {
	key := grant{f.hello.Login.User, f.tx.Settings().Key, s.ID, inserts}
	if _, fresh := f.server.grants.get(key); fresh {
		return nil
	}
	err := ask()
	if err == nil && !f.view.Private() {
		f.server.grants.put(key, struct{}{})
	}
	return err
}

// require returns PostgreSQL's error for an object, unless a call of pg_catalog is true.
func (f *frame) require(at int, call, object string) error {
	rows := shard.Rows{Codec: f.server.dialect.Codec}
	if err := f.tx.Peek(at, shard.Text("SELECT 1 WHERE NOT pg_catalog."+call), &rows); err != nil || len(rows.Values) == 0 {
		return err
	}
	return sqlerr.New(sqlerr.Condition{Code: "42501"}, "permission denied for %s", object)
}
