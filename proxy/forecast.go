package proxy

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/shardway/shardway/internal/cluster"
	"github.com/shardway/shardway/internal/parse"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/router"
)

// Finding is a shape of statement that the planned placement would refuse, or send to every shard.
type Finding struct {
	Shape   string `json:"shape"`
	Calls   int64  `json:"calls"`
	Refused bool   `json:"refused"`
	Why     string `json:"why"`
}

// Forecast is how the statements that went to the source would fare on the shards.
type Forecast struct {
	Shapes   int       `json:"shapes"`
	Findings []Finding `json:"findings"`
}

// Forecast judges the stored shapes. Refusals come first, and then the most frequent.
func (s *Server) Forecast(ctx context.Context) (*Forecast, error) {
	forecast := &Forecast{Findings: []Finding{}}
	shapes, err := s.cluster.Shapes(ctx)
	if forecast.Shapes = len(shapes); len(shapes) == 0 || err != nil {
		return forecast, err
	}
	catalog, err := s.plannedCatalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, shape := range shapes {
		if finding := s.judge(catalog, shape); finding.Why != "" {
			forecast.Findings = append(forecast.Findings, finding)
		}
	}
	slices.SortFunc(forecast.Findings, func(a, b Finding) int {
		if a.Refused != b.Refused && a.Refused {
			return -1
		} else if a.Refused != b.Refused {
			return 1
		}
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), strings.Compare(a.Shape, b.Shape))
	})
	return forecast, nil
}

// plannedCatalog returns the shards' catalog or, until they have the tables, the source's.
func (s *Server) plannedCatalog(ctx context.Context) (*schema.Catalog, error) {
	catalog, copied := s.cluster.View(nil).Catalog(), true
	for _, t := range catalog.Tables {
		copied = copied && !t.Absent
	}
	if copied {
		return catalog, nil
	}
	connector, err := s.dialect.Connect(s.file.Load().Source, s.Database())
	if err != nil {
		return nil, err
	}
	pool := shard.NewPool("source", connector)
	defer pool.Close()
	err = cluster.Borrow(ctx, pool, func(c shard.Conn) (err error) {
		catalog, err = s.cluster.Planned(c)
		return err
	})
	return catalog, err
}

// ownVerbs start the statements that a session runs by itself, whatever their plan says.
var ownVerbs = []string{"PREPARE", "EXECUTE", "DECLARE", "FETCH", "MOVE", "CLOSE"}

func (s *Server) judge(catalog *schema.Catalog, shape cluster.Shape) Finding {
	text, err := query.Lex(shape.SQL, shape.Syntax)
	if err != nil {
		return Finding{}
	}
	tree := parse.Parse(text)
	if tree.Kind == query.Other && slices.Contains(ownVerbs, tree.Verb) {
		return Finding{}
	}
	p := router.Build(router.Context{Catalog: catalog, Database: s.Database(), SearchPath: shape.SearchPath}, text, tree)
	finding := Finding{Shape: text.Outline(len(text.Tokens)), Calls: shape.Calls, Refused: true}
	switch {
	case p.Refusal != nil:
		finding.Why = sqlerr.From(p.Refusal).Message
	case slices.ContainsFunc(tree.Settings, func(s query.Setting) bool { return s.Global }):
		finding.Why = globalRefusal
	case p.Unbounded() != nil && len(catalog.Shards) > 1:
		finding.Refused, finding.Why = false, "no condition on a key of "+p.Unbounded().Label
	}
	return finding
}
