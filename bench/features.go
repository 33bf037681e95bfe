package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

const featureMethod = `# Features

One client, the proxy and the servers share one machine with %d CPUs (%s/%s). shardway has two shards on two servers, and
default settings. Each feature runs in a transaction that is rolled back, after a warm-up that checks shardway's results against
the one server's. A range or a list has a hundredth of the books.

A cell has shardway's milliseconds for the statements, and then their ratio to the one server's, so less is better. Both are
medians of %d rounds in turns, each of which repeats the feature for at least %v.
`

const featureRound = 40 * time.Millisecond

// reportFeatures times the chosen features on a small library, a usual one, and one of ten times that.
func (b *bench) reportFeatures(ctx context.Context, out io.Writer) error {
	method := fmt.Sprintf(featureMethod, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.rounds, featureRound)
	return b.publish(out, "features.md", method, func(d *dialect) ([][]string, error) {
		chosen := slices.DeleteFunc(features(d), func(f feature) bool { return !b.features.MatchString(f.name) })
		rows := [][]string{{"Feature"}}
		for _, f := range chosen {
			rows = append(rows, []string{f.name})
		}
		for _, books := range b.books {
			for _, mode := range b.modes {
				rows[0] = append(rows[0], fmt.Sprintf("%s books, %s", thousands(float64(books)), mode))
			}
			if err := b.measureFeatures(ctx, d, books, chosen, rows[1:]); err != nil {
				return nil, err
			}
		}
		return rows, nil
	})
}

// measureFeatures adds a cell for each mode to each feature's row.
func (b *bench) measureFeatures(ctx context.Context, d *dialect, books int, chosen []feature, rows [][]string) error {
	b.say("Starting three %s servers and shardway, and loading %s books", d.product, thousands(float64(books)))
	r := &rig{}
	defer b.close(r)
	if err := r.startPair(ctx, d); err != nil {
		return err
	}
	plain, proxied := r.targets[0], r.targets[1]
	if err := b.startShardway(ctx, d, proxied, r.servers[1:3]); err != nil {
		return err
	}
	for _, t := range r.targets {
		began := time.Now()
		if err := fillLibrary(ctx, d, t, books); err != nil {
			return t.explain(err)
		}
		b.say("  %s took them in %.1f s", t.name, time.Since(began).Seconds())
	}
	for i, f := range chosen {
		for _, mode := range b.modes {
			cell, err := b.timeFeature(ctx, f, [2]localdb.Endpoint{plain.Endpoint, proxied.Endpoint}, mode, books)
			if err != nil {
				return proxied.explain(fmt.Errorf("%s, %s: %w", f.name, mode, err))
			}
			rows[i] = append(rows[i], cell)
		}
		b.say("  %-44s %s", f.name, strings.Join(rows[i][len(rows[i])-len(b.modes):], "   "))
	}
	return nil
}

// timeFeature compares the second endpoint with the first, and returns the report's cell.
func (b *bench) timeFeature(ctx context.Context, f feature, endpoints [2]localdb.Endpoint, mode string, books int) (string, error) {
	var trials [2]*trial
	var digests [2]uint64
	for i, e := range endpoints {
		t, err := newTrial(ctx, f, e, mode, books)
		if err != nil {
			return "", err
		}
		defer t.close()
		trials[i] = t
		if digests[i], _, err = t.run(ctx); err != nil {
			return givenUp(i, err)
		}
	}
	if digests[0] != digests[1] {
		return "", errors.New("its results are not those of one server")
	}
	var samples [2][]sample
	for turn := range 2 * b.rounds {
		i := (turn + turn/2) % 2
		var total time.Duration
		runs := 0
		for began := time.Now(); runs == 0 || time.Since(began) < featureRound; runs++ {
			_, took, err := trials[i].run(ctx)
			if total += took; err != nil {
				return givenUp(i, err)
			}
		}
		samples[i] = append(samples[i], sample{p50: total.Seconds() * 1000 / float64(runs)})
	}
	milliseconds := func(s sample) float64 { return s.p50 }
	return fmt.Sprintf("%s (%s)", threeDigits(over(samples[1], milliseconds).median), times(ratios(samples[1], samples[0], milliseconds).median)), nil
}

// givenUp returns the cell of a feature that is too slow or too large for an endpoint, or else the error.
func givenUp(endpoint int, err error) (string, error) {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return []string{"one server: ", ""}[endpoint] + formatQueryTime(float64(queryPatience.Milliseconds())), nil
	case endpoint > 0 && strings.Contains(err.Error(), "gather_limit"):
		return "refused", nil
	}
	return "", err
}
