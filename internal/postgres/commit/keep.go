package commit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
)

// keeper implements txn.Keeper. A cursor keeps its snapshot, and so does what a stable function opens
// for one of its rows. So each step of an endless cursor opens the next query, whose text it takes
// from another cursor. That query can have no parameters, so their values become constants.
type keeper struct{}

// A constant is wrapped in a CASE, since a bare cast would name its column after the type.
var keeperFunctions = []string{
	`CREATE OR REPLACE FUNCTION shardway.constant(anyelement) RETURNS text LANGUAGE sql STABLE
	SET search_path = pg_catalog SET extra_float_digits = 3 SET DateStyle = ISO
	AS $$SELECT format('(CASE WHEN true THEN %L::%s END)', $1, format_type(pg_typeof($1), -1))$$`,
	`CREATE OR REPLACE FUNCTION shardway.open_next() RETURNS void LANGUAGE plpgsql STABLE AS $$
	DECLARE
		source pg_catalog.refcursor := 'shardway_text';
		result pg_catalog.refcursor := 'shardway_rows';
		statement pg_catalog.text;
	BEGIN
		FETCH source INTO statement;
		CLOSE source;
		OPEN result NO SCROLL FOR EXECUTE statement;
	END $$`,
	"GRANT EXECUTE ON FUNCTION shardway.constant, shardway.open_next TO PUBLIC",
}

func (keeper) Keep(s *txn.Script) {
	s.Add("DECLARE shardway_snapshot NO SCROLL CURSOR FOR WITH RECURSIVE steps (n) AS (SELECT 0 UNION ALL SELECT 0 FROM steps) SELECT shardway.open_next() FROM steps")
}

func (keeper) Drop(s *txn.Script) { s.Add("CLOSE shardway_snapshot") }

func (keeper) Within(r *shard.Request, syntax query.Syntax) ([]*shard.Request, error) {
	text, err := query.Lex(string(r.SQL), syntax)
	if err != nil {
		return nil, err
	}
	const declare = "DECLARE shardway_text NO SCROLL CURSOR FOR "
	source := &shard.Request{SQL: []byte(declare + "SELECT $1"), Params: []shard.Param{{Type: pgtype.TextOID, Data: r.SQL}}}
	if template, constants := withConstants(text); len(constants) > 0 {
		// The query itself does not run here. It gives the parameters their types.
		source.SQL = fmt.Appendf(nil, declare+"WITH shardway_unused AS (%s) SELECT pg_catalog.format($%d, VARIADIC ARRAY[%s])",
			text.Bytes(text.All()), len(r.Params)+1, strings.Join(constants, ", "))
		source.Params = append(slices.Clip(r.Params), shard.Param{Type: pgtype.TextOID, Data: template})
	}
	rows := &shard.Request{SQL: []byte("FETCH ALL shardway_rows"), Formats: r.Formats}
	return []*shard.Request{source, shard.Text("MOVE shardway_snapshot"), rows, shard.Text("CLOSE shardway_rows")}, nil
}

// withConstants returns a query as a template for format, and an expression for each parameter in it.
func withConstants(text *query.Text) (template []byte, constants []string) {
	escaped := func(sql []byte) []byte { return bytes.ReplaceAll(sql, []byte("%"), []byte("%%")) }
	at, places := int32(0), map[int32]int{}
	for _, token := range text.Tokens {
		if token.Kind != query.ParamToken {
			continue
		}
		if places[token.Param] == 0 {
			constants = append(constants, fmt.Sprintf("shardway.constant($%d)", token.Param+1))
			places[token.Param] = len(constants)
		}
		template, at = fmt.Appendf(template, "%s%%%d$s", escaped(text.SQL[at:token.Start]), places[token.Param]), token.End
	}
	return append(template, escaped(text.SQL[at:])...), constants
}
