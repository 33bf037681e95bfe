package txn

import (
	"cmp"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// ExportSnapshots runs a query that exports a snapshot on every shard, so that together they see
// all or none of each multi-shard commit. It returns each shard's value.
func (s *Session) ExportSnapshots(r *shard.Request) (names []string, err error) {
	all := s.m.all()
	if err := s.admit(all, Read, r); err != nil {
		return nil, err
	}
	if !s.repeatable() {
		g, failure := s.enter(all, false)
		if failure != nil {
			return nil, failure
		}
		defer func() { err = cmp.Or(err, g.leave()) }()
	}
	for _, i := range all {
		rows := shard.Rows{Codec: s.m.codec}
		if _, err := s.Run(i, Read, r, &rows); err != nil {
			return nil, err
		}
		names = append(names, string(rows.Values[0][0]))
	}
	return names, nil
}

// ImportSnapshots gives the transaction exported snapshots, by one statement for each shard.
func (s *Session) ImportSnapshots(statements []string) error {
	t := &s.tx
	switch {
	case t.used || t.depth > 0:
		return sqlerr.New(sqlerr.InTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case t.isolation == query.Serializable && len(statements) > 1:
		return errSerializable()
	}
	s.dropBranches() // reading settings back has given the first shard a snapshot
	missing, err := s.joinAll(nil)
	if err = cmp.Or(err, cmp.Or(missing...)); err != nil {
		return err
	}
	t.missing, t.used = missing, true
	return each(s.branches, func(l *link) {
		l.catchUp()
		l.script.Add(statements[l.shard])
	}, nil)
}
