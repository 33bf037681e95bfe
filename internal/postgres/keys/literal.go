package keys

import "github.com/shardway/shardway/internal/value"

func literal(t *value.Type) string { return "pg_catalog.quote_nullable(" + cast(hole, t.SQL) + ")" }
