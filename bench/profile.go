package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// record runs one more round on a proxy, which does not count, and writes where its CPU time went:
// perf's data, and a text that ranks the functions. It does nothing without --profile.
func (b *bench) record(ctx context.Context, d *dialect, t *target, c cell) error {
	if b.profile == "" {
		return nil
	}
	if err := os.MkdirAll(b.profile, 0o777); err != nil {
		return err
	}
	name := filepath.Join(b.profile, fmt.Sprintf("%s-%s-%s", d, c.work, c.mode))
	// perf records for as long as cat runs, which is until its input is closed.
	perf := exec.CommandContext(ctx, "perf", "record", "-g", "--freq=999", "--output="+name+".perf", fmt.Sprint("--pid=", t.proxy.Pid()), "--", "cat")
	input, err := perf.StdinPipe()
	if err != nil {
		return err
	}
	driven := make(chan error, 1)
	go func() {
		_, err := b.drive(ctx, d, t, c, 0)
		_ = input.Close()
		driven <- err
	}()
	_, err = output(perf)
	if err := errors.Join(err, <-driven); err != nil {
		return err
	}
	report, err := output(exec.CommandContext(ctx, "perf", "report", "--input="+name+".perf", "--stdio", "--call-graph=none", "--sort=symbol", "--percent-limit=0.5"))
	if err != nil {
		return err
	}
	return os.WriteFile(name+".txt", []byte(report), 0o666)
}
