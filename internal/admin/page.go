package admin

import (
	_ "embed" // the page
	"html/template"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/shardway/shardway/internal/advise"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/traffic"
	"github.com/shardway/shardway/partition"
	"github.com/shardway/shardway/proxy"
)

// shown is the most lines in one of the page's lists.
const shown = 10

//go:embed page.html
var pageText string

var pageTemplate = template.Must(template.New("page").Funcs(template.FuncMap{
	"number": number, "duration": duration,
	"mean":  func(r traffic.Report) time.Duration { return r.Busy / time.Duration(max(r.Calls, 1)) },
	"color": func(shard int) int { return shard % 6 },
}).Parse(pageText))

func number(n any) string {
	if f, ok := n.(float64); ok {
		n = int64(math.Round(f))
	}
	return message.NewPrinter(language.English).Sprintf("%d", n)
}

// duration keeps three digits.
func duration(d time.Duration) string {
	return d.Round(time.Duration(math.Pow(10, math.Floor(math.Log10(float64(max(d, 100))))-2))).String()
}

// view is what the page shows.
type view struct {
	Version, Database, Problem string
	Clients                    int
	Totals                     traffic.Totals
	Shards                     []shardView
	Tables                     []advise.TableRows
	Lines                      []lines
	Skews                      []skew
	Costly, Spanning, Refused  []traffic.Report
	Status                     Status
	Errors                     []string
}

type shardView struct {
	Name string
	shard.Health
	Partitions int
	Rows       int64
	Statements uint64
}

func (s *site) page(w http.ResponseWriter, _ *http.Request) {
	v := &view{Version: s.Version, Problem: s.problem(), Totals: s.Meter.Totals()}
	s.addTraffic(v)
	if server := s.Server(); server != nil {
		s.status.renew() // so that both are read at once
		census, errCensus := s.census.get()
		status, errStatus := s.status.get()
		for _, err := range []error{errCensus, errStatus} {
			if err != nil {
				v.Errors = append(v.Errors, sqlerr.Discreet(err))
			}
		}
		v.Status = status
		s.addShards(v, server, census)
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'")
	w.Header().Set("Cache-Control", "no-store")
	_ = pageTemplate.Execute(w, v) // the browser has gone
}

func (s *site) addTraffic(v *view) {
	h := &s.history
	v.Lines = []lines{
		newLines("Statements a second", counts, []string{"now"}, h.series(func(m moment) float64 { return m.rate })),
		newLines("Latency, on a log scale", times, []string{"p50", "p99"},
			h.series(func(m moment) float64 { return float64(m.p50) }), h.series(func(m moment) float64 { return float64(m.p99) })),
	}
	shapes := s.Meter.Shapes()
	top := func(order func(a, b traffic.Report) int, lacks func(traffic.Report) bool) []traffic.Report {
		some := slices.DeleteFunc(slices.Clone(shapes), lacks)
		slices.SortFunc(some, order)
		return some[:min(len(some), shown)]
	}
	v.Costly = top(traffic.ByBusy, func(r traffic.Report) bool { return r.Calls == r.Refused })
	v.Spanning = top(traffic.ByBusy, func(r traffic.Report) bool { return r.Spanning == 0 })
	v.Refused = top(traffic.ByRefused, func(r traffic.Report) bool { return r.Refused == 0 })
}

// addShards adds the shards and their partitions. The census is nil until the first has ended.
func (s *site) addShards(v *view, server *proxy.Server, census *advise.Census) {
	catalog := server.Catalog()
	v.Database, v.Clients = server.Database(), server.Clients()
	owned := make([][]partition.ID, len(catalog.Shards))
	for i, owner := range catalog.Owners {
		owned[owner] = append(owned[owner], partition.ID(catalog.Partitions.Start+i))
	}
	for at, pool := range server.Cluster().Pools {
		v.Shards = append(v.Shards, shardView{Name: pool.Name, Health: pool.Health(), Partitions: len(owned[at]), Statements: s.Meter.Shard(pool.Name).Load()})
	}
	if census != nil && slices.Equal(census.Shards, catalog.Shards) {
		for _, t := range census.Tables {
			for at, rows := range t.ByShard {
				v.Shards[at].Rows += rows
			}
		}
		v.Tables = census.Tables[:min(len(census.Tables), shown)]
		v.Skews = append(v.Skews, newSkew("Rows by partition", "Sampled from "+strings.Join(census.Sampled, ", "), catalog.Shards, owned,
			func(id partition.ID) float64 { return census.Partitions[id] }))
	}
	v.Skews = append(v.Skews, newSkew("Traffic by partition", "Statements by key and inserted rows, since the start", catalog.Shards, owned,
		func(id partition.ID) float64 { return float64(s.Meter.Partition(id).Load()) }))
}
