package wire

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

var unknownFunction = sqlerr.Condition{Code: "42883"}

// spellCall makes the query that calls the function with an OID.
const spellCall = `SELECT pg_catalog.format('SELECT %I.%I(%s)', n.nspname, p.proname, pg_catalog.array_to_string(ARRAY(
	SELECT pg_catalog.format('%s$%s::%s', CASE WHEN p.provariadic <> 0 AND a.n = p.pronargs THEN 'VARIADIC ' END, a.n, pg_catalog.format_type(a.type, -1))
	FROM pg_catalog.unnest(p.proargtypes) WITH ORDINALITY a (type, n) ORDER BY a.n), ','))
	FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace WHERE p.oid = $1 AND p.prokind = 'f' AND NOT p.proretset`

// callFunction answers a FunctionCall, by which drivers use large objects. It runs as a query does.
func (c *client) callFunction(body fields) error {
	oid, formats := body.uint32(), body.formats(nil)
	params := make([]shard.Param, body.count(4))
	for i := range params {
		params[i].Data = body.value()
	}
	result := []int16{int16(body.uint16())}
	if !body.complete() || len(formats) > 1 && len(formats) != len(params) || !validFormats(formats) || !validFormats(result) {
		return c.malformed()
	}
	call, err := c.prepareCall(oid)
	if err != nil {
		return err
	}
	if len(params) != len(call.Params) {
		return c.raise(violation("function call message contains %d arguments but function requires %d", len(params), len(call.Params)))
	}
	for i := range params {
		params[i].Type, params[i].Binary = call.Params[i], formatAt(formats, i) == 1
	}
	value, _, err := c.evaluate(call, params, slices.DeleteFunc(result, func(format int16) bool { return format == 0 }))
	if err == nil {
		w := c.output()
		w.begin('V')
		w.value(value)
		w.end()
	}
	return err
}

func (c *client) prepareCall(oid uint32) (*endpoint.Prepared, error) {
	if call := c.calls[oid]; call != nil {
		return call, nil
	}
	lookup, err := c.session.Prepare([]byte(spellCall), nil)
	if err != nil {
		return nil, err
	}
	sql, found, err := c.evaluate(lookup, []shard.Param{{Type: lookup.Params[0], Data: strconv.AppendUint(nil, uint64(oid), 10)}}, nil)
	if err != nil {
		return nil, err
	} else if !found {
		return nil, c.raise(sqlerr.New(unknownFunction, "function with OID %d does not exist", oid))
	}
	call, err := c.session.Prepare(sql, nil)
	if err == nil && portableOID(oid) == oid { // a built-in function never changes
		if c.calls == nil {
			c.calls = map[uint32]*endpoint.Prepared{}
		}
		c.calls[oid] = call
	}
	return call, err
}

// evaluate runs a query of one column, and returns the value in its row if it has one.
func (c *client) evaluate(query *endpoint.Prepared, params []shard.Param, formats []int16) (value []byte, found bool, err error) {
	out := callOutput{client: c, rows: shard.Rows{Codec: Codec{}}}
	if err := c.session.Execute(query, params, formats, true, &out); err != nil || len(out.rows.Values) == 0 {
		return nil, false, err
	}
	return out.rows.Values[0][0], true, nil
}

// callOutput keeps a result, and passes only notices on.
type callOutput struct {
	*client
	rows shard.Rows
}

func (o *callOutput) Header(h shard.Header) error { return o.rows.Header(h) }
func (o *callOutput) Row(row []byte) error        { return o.rows.Row(row) }
func (o *callOutput) Done(shard.Result) error     { return nil }
