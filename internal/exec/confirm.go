package exec

import (
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/rewrite"
)

// A shard that drifts (see txn.Session.Drifts) gives each request a snapshot of its own. Once rows have
// come from it, none of its tables may stay, and one request must find all those rows as they came.

const (
	maxGatherings = 5
	// checksumBits is how much of each row's digest is added up, as in Rules.Checksum.
	checksumBits = 60
)

// errDrifted says that the loads do not show one moment. Nothing has gone to the client.
var errDrifted = errors.New("a commit came between the reads of a shard")

// checksums holds, for each shard that drifts, the sum of the digests of a load's rows.
type checksums map[int]uint64

func (c checksums) add(shardIndex int, row [][]byte) {
	sum, drifts := c[shardIndex]
	if !drifts {
		return
	}
	var digests []byte
	for _, v := range row {
		if digests = append(digests, ','); v != nil {
			digest := md5.Sum(v)
			digests = hex.AppendEncode(digests, digest[:])
		}
	}
	digest := md5.Sum(digests)
	c[shardIndex] = (sum + binary.BigEndian.Uint64(digest[:])>>(64-checksumBits)) % (1 << checksumBits)
}

// newChecksums returns nil if none of the shards drifts.
func (g *gathering) newChecksums(shards []int) (c checksums) {
	for _, at := range shards {
		if !g.Tx.Drifts(at) {
			continue
		}
		if c == nil {
			c = checksums{}
		}
		c[at] = 0
	}
	return c
}

// driftingLoads returns the loads that have read a shard, if that drifts.
func (g *gathering) driftingLoads(at int) (loads []*load) {
	for _, l := range g.loads {
		if _, drifts := l.keys.sums[at]; drifts {
			loads = append(loads, l)
		}
	}
	return loads
}

func (g *gathering) hasDrifted(at int) bool { return len(g.driftingLoads(at)) > 0 }

// mayStay reports whether the tables that have not been moved can be read where they are.
func (g *gathering) mayStay(a *arrangement) bool {
	return !slices.ContainsFunc(a.waiting, func(m *mention) bool { return slices.ContainsFunc(g.shardsOf(m), g.hasDrifted) })
}

// answerAtOneMoment starts again as long as commits come between its reads.
func (g *gathering) answerAtOneMoment() error {
	for range maxGatherings {
		if err := g.answer(); !errors.Is(err, errDrifted) {
			return err
		}
		g.loads, g.tally.spent = nil, spent{}
		clear(g.states)
		clear(g.loadOf)
	}
	return sqlerr.New(sqlerr.Retry, "the rows of %s kept changing while this query read them under READ COMMITTED", g.tablesText()).
		WithHint("Run the transaction again, or use REPEATABLE READ.")
}

// confirm gives errDrifted unless each shard has a moment at which it has the rows of all the loads.
func (g *gathering) confirm() error {
	if at := slices.IndexFunc(g.Tree.Tables, g.isImmovableView); at >= 0 && g.hasDrifted(0) {
		return sqlerr.Refuse("Use REPEATABLE READ, or name the view's tables.",
			"under READ COMMITTED, a transaction that has written or locked on the first shard cannot read view %q at the same moment as sharded tables",
			g.Tree.Tables[at].Table.Name)
	}
	var shards []int
	for at := range g.databases {
		if len(g.driftingLoads(at)) > 1 {
			shards = append(shards, at)
		}
	}
	if len(shards) == 0 {
		return nil
	}
	drifted := false
	err := g.askEach(shards, g.writeChecksums, func(at int, sums shard.Record) {
		for i, l := range g.driftingLoads(at) {
			drifted = drifted || l.keys.sums[at] != uint64(sums.Int(i))
		}
	})
	if err == nil && drifted {
		return errDrifted
	}
	return err
}

func (g *gathering) isImmovableView(s *query.Source) bool {
	return g.Tables[s] != nil && g.Tables[s].View && g.Tables[s].Placement == nil
}

// writeChecksums appends a shard's checksum of each of its driftingLoads.
func (g *gathering) writeChecksums(b *rewrite.Builder, at int) {
	for i, l := range g.driftingLoads(at) {
		b.Comma(i).SQL("(SELECT ").Fill(g.rules.Checksum, func() { l.writeDigest(b) })
		l.rows(b.SQL(" FROM ("))
		b.SQL(") AS shardway_part)")
	}
}

// writeDigest appends what checksums.add makes of a row.
func (l *load) writeDigest(b *rewrite.Builder) {
	b.SQL("MD5(CONCAT(''")
	for i, t := range l.layout.Types {
		writePartColumn(b.SQL(", ',', COALESCE(MD5("), t.Send, i)
		b.SQL("), '')")
	}
	b.SQL("))")
}
