package main

import (
	"os"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/shardway/shardway/internal/refresh"
)

// rowsBar is the progress of a copy, which mpb draws only on a terminal.
type rowsBar struct {
	progress *mpb.Progress
	bar      *mpb.Bar
}

func newRowsBar(rows int64) refresh.Progress {
	progress := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	bar := progress.AddBar(0, mpb.BarRemoveOnComplete(), mpb.PrependDecorators(decor.Name("refresh ")), mpb.AppendDecorators(
		decor.CountersNoUnit("%d of about %d rows"), decor.AverageSpeed(0, "  %.0f a second"), decor.AverageETA(decor.ET_STYLE_GO, decor.WCSyncSpace)))
	bar.SetTotal(rows, false) // it is an estimate, so reaching it does not end the bar
	return rowsBar{progress, bar}
}

func (b rowsBar) Add(rows int64) { b.bar.IncrInt64(rows) }

func (b rowsBar) End() {
	b.bar.SetTotal(-1, true)
	b.progress.Wait()
}
