package admin

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/shardway/shardway/internal/traffic"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("shardway_"+name, help, labels, nil)
}

// No label takes its values from what clients send.
var (
	buildMetric       = describe("build_info", "The running version.", "version")
	statementsMetric  = describe("statements_total", "Clients' statements.", "kind", "outcome")
	spanningMetric    = describe("spanning_statements_total", "Statements that used several shards.")
	latencyMetric     = describe("statement_duration_seconds", "The time from a statement's arrival to its last row.")
	clientsMetric     = describe("clients", "Clients that are logged in.")
	shardUpMetric     = describe("shard_up", "Whether a shard answers.", "shard")
	shardUsesMetric   = describe("shard_statements_total", "Statements that used a shard.", "shard")
	connectionsMetric = describe("shard_connections", "Open connections to a shard.", "shard", "state")
	inDoubtMetric     = describe("transactions_in_doubt", "Prepared branches that wait for their outcome.")
	lagMetric         = describe("replication_lag_seconds", "The age of the oldest change that replication has not applied.")
)

func (s *site) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(s, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// Describe implements prometheus.Collector. Which metrics there are depends on the proxy's state.
func (*site) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *site) Collect(out chan<- prometheus.Metric) {
	count := func(d *prometheus.Desc, n uint64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.CounterValue, float64(n), labels...)
	}
	gauge := func(d *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(d, prometheus.GaugeValue, value, labels...)
	}
	gauge(buildMetric, 1, s.Version)
	totals := s.Meter.Totals()
	for kind, outcomes := range totals.Statements {
		for outcome, n := range outcomes {
			count(statementsMetric, n, traffic.Kinds[kind], traffic.Outcomes[outcome])
		}
	}
	count(spanningMetric, totals.Spanning)
	out <- latencies(totals)
	server := s.Server()
	if server == nil {
		return
	}
	gauge(clientsMetric, float64(server.Clients()))
	for _, pool := range server.Cluster().Pools {
		health, up := pool.Health(), 0.0
		if health.Answers {
			up = 1
		}
		gauge(shardUpMetric, up, pool.Name)
		count(shardUsesMetric, s.Meter.Shard(pool.Name).Load(), pool.Name)
		gauge(connectionsMetric, float64(health.Idle), pool.Name, "idle")
		gauge(connectionsMetric, float64(health.Lent), pool.Name, "busy")
	}
	status, _ := s.status.get() // which has what the shards that are up have said
	if gauge(inDoubtMetric, float64(status.InDoubt)); status.Lag != nil {
		gauge(lagMetric, *status.Lag)
	}
}

func latencies(totals traffic.Totals) prometheus.Metric {
	below, sum := map[float64]uint64{}, uint64(0)
	for i, n := range totals.Latencies[:len(totals.Latencies)-1] {
		sum += n
		below[traffic.End(i).Seconds()] = sum
	}
	return prometheus.MustNewConstHistogram(latencyMetric, totals.Latencies.Count(), totals.Busy.Seconds(), below)
}
