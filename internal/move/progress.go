package move

import (
	"context"

	"github.com/shardway/shardway/internal/config"
	"github.com/shardway/shardway/internal/refresh"
)

// Progress is how far a reshard has come.
type Progress struct {
	From []string `json:"from"`
	To   []string `json:"to"`
	// Copied is the rows so far, of about Estimate, while TablesLeft is not 0.
	Copied     int64 `json:"rows_copied"`
	Estimate   int64 `json:"rows_expected"`
	TablesLeft int   `json:"tables_left"`
	// Lag is the age of the oldest change that may not be on the new shards.
	Lag float64 `json:"lag_seconds"`
}

// ReadProgress returns nil unless a reshard has begun to copy to one of some shards, and has not switched. It changes nothing.
func ReadProgress(ctx context.Context, m *refresh.Mirror, shards []config.Shard) *Progress {
	for _, entry := range shards {
		var c claim
		standing, err := readStanding(ctx, m, entry.URL, func(l refresh.Ledger) error {
			_, err := l.Get(claimEntry, &c)
			return err
		})
		if err == nil && standing != nil {
			return &Progress{c.From, c.To, standing.Copied, standing.Estimate, len(standing.Pending), standing.Lag()}
		}
	}
	return nil
}

// ReadLag returns the age of the oldest change of the shards that the source may lack.
func ReadLag(ctx context.Context, m *refresh.Mirror, source string) (float64, error) {
	standing, err := readStanding(ctx, m, source, func(refresh.Ledger) error { return nil })
	if standing == nil {
		return 0, err
	}
	return standing.Lag(), nil
}

func readStanding(ctx context.Context, m *refresh.Mirror, url string, also func(refresh.Ledger) error) (*refresh.Standing, error) {
	c, hangUp, err := m.Connect(ctx, url)
	defer hangUp()
	if err == nil {
		err = also(m.Ledger(c))
	}
	if err != nil {
		return nil, err
	}
	return m.Ledger(c).Standing()
}
