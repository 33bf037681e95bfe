// Package config reads and checks the configuration file.
//
// It connects to nothing, so it finds only what is wrong with the file itself. A Config does not
// change after Load, so goroutines may share it.
package config

import (
	"slices"
	"time"

	"github.com/shardway/shardway/partition"
)

// Config is a checked configuration file, with defaults filled in.
type Config struct {
	Path           string
	Listen         string        // a host and a port, or the absolute path of a Unix socket
	Admin          string        // like Listen, or empty
	SlowStatement  time.Duration // 0 logs none
	Database       string
	Users          map[string]string // passwords by name
	Dialect        string            // "postgres" or "mysql", from the shards' URLs
	Shards         []Shard           // in the file's order
	Tables         []Table           // parents before their children
	Within         Within
	Partitions     partition.Range
	TLS            *TLS
	GatherLimit    int64  // bytes
	CursorLimit    int64  // bytes
	Source         string // the URL of the database that feeds the shards, or empty
	MaxConnections int
	Spool          string // the directory of captured changes
}

// Shard is one entry of "shards".
type Shard struct {
	Name string
	URL  string
	Line int
}

// Table is one entry of "tables".
type Table struct {
	Name            string
	Strategy        partition.Strategy
	Parent          string
	Key             []string
	PartitionColumn string
	ReplicationKey  []string
	DuplicateRows   bool
	Partitions      partition.Range // its own, its parent's or the file's
	Line            int
}

// TLS names the certificate that clients see.
type TLS struct {
	Cert, Key string
	Required  bool
}

// DuplicateRows reports whether the file allows identical rows in the table of a label.
func (c *Config) DuplicateRows(label string) bool {
	return slices.ContainsFunc(c.Tables, func(t Table) bool { return t.DuplicateRows && t.Name == label })
}
