package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/shardway/shardway/internal/sqlerr"
)

// logFormat is the value of --log-format.
type logFormat string

var logs logFormat = "text"

func (f *logFormat) String() string { return string(*f) }
func (*logFormat) Type() string     { return "format" }

func (f *logFormat) Set(name string) error {
	if name != "text" && name != "json" {
		return errors.New("use text or json")
	}
	*f = logFormat(name)
	return nil
}

func logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level, ReplaceAttr: sqlerr.DiscreetAttr}
	if logs == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}
