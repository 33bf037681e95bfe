package proxy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/router"
)

// explainNatively has the database explain the frame's statement, under the words in a span of text.
// It shows the plan of the first shard that the statement needs or, with ANALYZE, those of all.
func (f *frame) explainNatively(text *query.Text, words query.Span, analyze bool, out shard.Sink) (result shard.Result, err error) {
	p := f.plan
	analyze = analyze && !turnsOff(text, words)
	if analyze && p.Unfolding != nil && p.Unfolding.Write {
		err = f.unfolded(p.Unfolding, func(inner *frame) (err error) {
			result, err = inner.explainNatively(text, words, true, out)
			return err
		})
		return result, err
	}
	if err := f.check(); err != nil {
		return result, err
	}
	route, err := f.bind()
	if err != nil {
		return result, err
	}
	request := func(at int) *shard.Request {
		return f.builder.Start(&f.stmt, f.writes.Databases[at]).SQL(string(text.Bytes(words)), " ").Copy(p.Tree.Span).Request()
	}
	shards := route.Shards
	if f.narrow(route); len(shards) == 0 {
		shards = []int{0}
	}
	if !analyze {
		if client, ok := out.(interface{ Warn(code, message string) }); ok && len(shards) > 1 {
			client.Warn("01000", fmt.Sprintf("this is the plan of shard %q alone; EXPLAIN ROUTE shows how the statement spans %d shards", p.Catalog.Shards[shards[0]], len(shards)))
		}
		return f.tx.Run(shards[0], txn.Read, request(shards[0]), out)
	}
	if err := f.vetAnalysis(route); err != nil {
		return result, err
	}
	if err := f.supplyState(); err != nil {
		return result, err
	}
	if p.Pins {
		f.tx.Pin()
		f.noteLocks(p.Tree)
	}
	plans := &planSink{Sink: out, codec: f.server.dialect.Codec, labelled: len(shards) > 1 && f.server.dialect.Blocks && isPlainText(text, words)}
	for _, at := range shards {
		plans.shard = p.Catalog.Shards[at]
		part, err := f.tx.Run(at, f.access(), request(at), plans)
		if result.Add(part); err != nil {
			return result, err
		}
	}
	return result, nil
}

// vetAnalysis refuses to run on its shards a statement that would do something else there.
func (f *frame) vetAnalysis(route *router.Route) error {
	p := f.plan
	const remedy = "Leave out ANALYZE, or use EXPLAIN ROUTE."
	plain := p.Tree.Change != nil && p.Target != nil && p.Target.Sharded() && !p.Rekeys && !p.Guarded && route.Reach <= router.Single
	switch {
	case p.Relays || p.Configures || len(p.Assigns()) > 0:
		return sqlerr.Refuse(remedy, "EXPLAIN ANALYZE cannot run a statement that changes settings or variables, or whose triggers notify")
	case p.Composite || p.Stores || p.Tree.Kind == query.Define || p.Target != nil && !plain || p.Writes && route.Reach > router.Single:
		return sqlerr.Refuse(remedy, "EXPLAIN ANALYZE would run this write as it stands, but it needs several shards or the steps of shardway's writer")
	case route.Reach == router.Apart:
		return sqlerr.Refuse(remedy, "EXPLAIN ANALYZE cannot time a query whose rows are gathered: %s", p.Obstacle())
	}
	return nil
}

// turnsOff reports whether the options of an EXPLAIN end in ANALYZE false.
func turnsOff(text *query.Text, words query.Span) (off bool) {
	for i := words.From; i < words.To; i++ {
		if name := strings.ToLower(text.Name(i)); name == "analyze" || name == "analyse" {
			off = i+1 < words.To && slices.Contains([]string{"false", "off", "0"}, strings.ToLower(text.Name(i+1)))
		}
	}
	return off
}

// isPlainText reports whether the options of an EXPLAIN leave its plan as lines of text.
func isPlainText(text *query.Text, words query.Span) bool {
	for i := words.From; i < words.To; i++ {
		if text.Is(i, "FORMAT") && !strings.EqualFold(text.Name(i+1), "text") {
			return false
		}
	}
	return true
}

// planSink makes one result of several shards' plans.
type planSink struct {
	shard.Sink
	codec             shard.Codec
	shard             string
	labelled, started bool
}

func (s *planSink) Header(h shard.Header) (err error) {
	if !s.started {
		s.started, err = true, s.Sink.Header(h)
	}
	if err != nil || !s.labelled {
		return err
	}
	return s.Row(s.codec.Join(nil, s.codec.Columns(h), [][]byte{[]byte("Shard " + s.shard + ":")}))
}
