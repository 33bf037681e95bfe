package exec

import (
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// fixParamTypes gives each parameter the type that it has in the client's statement, since from a
// part of that statement the server might infer another.
func (r *run) fixParamTypes() error {
	if r.rules.SharedTypes == 0 || !slices.ContainsFunc(r.stmt.Params, func(p shard.Param) bool { return p.Type == 0 }) {
		return nil
	}
	types, err := recall(r.Memo, r.key("params"), r.describeParams)
	if err != nil {
		return err
	}
	stmt := *r.stmt
	stmt.Params = slices.Clone(stmt.Params)
	for i, t := range types {
		if stmt.Params[i].Type == 0 && t < r.rules.SharedTypes {
			stmt.Params[i].Type = t
		}
	}
	r.stmt, r.placed = &stmt, &stmt
	return nil
}

func (r *run) describeParams() ([]uint32, error) {
	// A Builder may renumber parameters, so each carries its position as its value.
	marked := *r.stmt
	marked.Params = slices.Clone(marked.Params)
	for i := range marked.Params {
		marked.Params[i].Data = []byte(strconv.Itoa(i))
	}
	request := r.build(&marked, r.shards[0], func(b *rewrite.Builder) { b.Whole() }).Request()
	given := make([]uint32, len(request.Params))
	for i, p := range request.Params {
		given[i] = p.Type
	}
	types := make([]uint32, len(marked.Params))
	return types, r.Tx.With(r.shards[0], txn.Read, func(c shard.Conn) error {
		description, err := c.Describe(request.SQL, given)
		if err != nil {
			return err
		}
		for i, t := range description.Params[:min(len(given), len(description.Params))] {
			position, _ := strconv.Atoi(string(request.Params[i].Data))
			types[position] = t
		}
		return nil
	})
}
