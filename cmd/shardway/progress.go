package main

import (
	"io"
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

// track shows on a terminal how much of the input was read. Messages appear above the bar.
func track(input *os.File, label string) (tracked io.Reader, messages io.Writer, done func()) {
	if terminal, err := os.Stderr.Stat(); err != nil || terminal.Mode()&os.ModeCharDevice == 0 {
		return input, os.Stderr, func() {}
	}
	var size int64
	var filler mpb.BarFillerBuilder = mpb.SpinnerStyle()
	after := []decor.Decorator{decor.Current(decor.SizeB1000(0), "% .1f"), decor.AverageSpeed(decor.SizeB1000(0), "  % .1f")}
	if info, err := input.Stat(); err == nil && info.Mode().IsRegular() {
		size, filler = info.Size(), mpb.BarStyle()
		after = append(after, decor.Percentage(decor.WCSyncSpace), decor.AverageETA(decor.ET_STYLE_GO, decor.WCSyncSpace))
	}
	progress := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	bar := progress.New(0, filler, mpb.PrependDecorators(decor.Name(label+" ")), mpb.AppendDecorators(after...), mpb.BarRemoveOnComplete())
	bar.SetTotal(size, false) // it stays until the commit
	return counted{input, bar}, progress, func() {
		bar.SetTotal(-1, true)
		progress.Wait()
	}
}

type counted struct {
	io.Reader
	bar *mpb.Bar
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bar.IncrBy(n)
	return n, err
}
