package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/shardway/shardway/internal/localdb"
)

// reading is what a process had used at one moment.
type reading struct {
	at     time.Time
	cpu    time.Duration // in user and system mode, since its start
	memory int64         // resident bytes
}

// usage is a process's readings, in order.
type usage []reading

// watch reads a proxy's usage until stop is called. There are no readings without a proxy or /proc.
func watch(p *localdb.Proxy) (stop func() usage) {
	if p == nil {
		return func() usage { return nil }
	}
	var u usage
	read := func() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Pid()))
		if r, ok := parseStat(string(stat)); ok {
			r.at = time.Now()
			u = append(u, r)
		}
	}
	done := make(chan struct{})
	go func() {
		ticker := time.NewTicker(20 * time.Millisecond)
		defer ticker.Stop()
		for {
			read()
			select {
			case <-ticker.C:
			case <-done:
				return
			}
		}
	}()
	return func() usage {
		done <- struct{}{}
		read()
		return u
	}
}

// parseStat reads /proc/PID/stat, whose second field is a name that may hold anything.
func parseStat(stat string) (r reading, ok bool) {
	const (
		first, userTime, systemTime, residentPages = 3, 14, 15, 24 // as proc(5) numbers the fields
		tick                                       = 10 * time.Millisecond
	)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= residentPages-first {
		return r, false
	}
	field := func(n int) int64 {
		value, _ := strconv.ParseInt(fields[n-first], 10, 64)
		return value
	}
	return reading{cpu: time.Duration(field(userTime)+field(systemTime)) * tick, memory: field(residentPages) * int64(os.Getpagesize())}, true
}

// last returns the peak memory, and the CPU time in the last part of the watch. That leaves out the logins.
func (u usage) last(part time.Duration) (cpu time.Duration, memory int64) {
	if len(u) == 0 {
		return 0, 0
	}
	start, end := u[0], u[len(u)-1]
	for _, r := range u {
		if end.at.Sub(r.at) >= part {
			start = r
		}
		memory = max(memory, r.memory)
	}
	return end.cpu - start.cpu, memory
}
