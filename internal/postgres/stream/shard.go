package stream

import (
	"context"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/replicate"
)

// ShardSource implements replicate.Dialect.
func (Dialect) ShardSource(url string, log *slog.Logger) (replicate.ShardSource, error) {
	s, err := newSource(url, log)
	if err != nil {
		return nil, err
	}
	s.shard = true
	return s, nil
}

// Reveal implements replicate.ShardSource. A shard's stream passes nothing on before it shows.
func (*source) Reveal(context.Context) error { return nil }

// snapshot is which transactions had ended at one moment, by the low halves of their ids.
type snapshot struct {
	taken   bool
	next    uint32
	running []uint32
}

func (s snapshot) shows(xid uint32) bool {
	return s.taken && int32(xid-s.next) < 0 && !slices.Contains(s.running, xid)
}

// parseSnapshot reads xmin:xmax:xip,xip.
func parseSnapshot(text string) snapshot {
	var ids []uint32
	for digits := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ':' || r == ',' }) {
		id, _ := strconv.ParseUint(digits, 10, 64) // the server spelled it
		ids = append(ids, uint32(id))
	}
	return snapshot{true, ids[1], ids[2:]}
}

// awaitShown waits until new snapshots show a transaction whose commit is in the log.
func (d *decoder) awaitShown(ctx context.Context, xid uint32) error {
	for delay := time.Duration(0); !d.shown.shows(xid); delay = min(2*delay+time.Millisecond, retryPause) {
		if err := replicate.Pause(ctx, delay); err != nil {
			return err
		}
		row, err := d.source.Row(ctx, "SELECT pg_current_snapshot()")
		if err != nil {
			return err
		}
		d.shown = parseSnapshot(row.Text(0))
	}
	return nil
}
