package main

import (
	"os"
	"runtime/debug"
)

// limitMemory has the collector work harder near a heap at which a command that moves rows stays under 256 MB.
func limitMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(180 << 20)
	}
}
