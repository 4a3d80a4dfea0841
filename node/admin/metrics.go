package admin

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
)

const metricsPath = "/metrics"

// Lane is how one of a node's lanes is used. The fields are those of mts.LaneUsage.
type Lane struct {
	// Name is blocking or compute.
	Name    string  `json:"name"`
	Limit   int     `json:"limit"`
	Running int     `json:"running"`
	Waiting int     `json:"waiting"`
	Done    uint64  `json:"done"`
	Busy    float64 `json:"busySeconds"`
	Waited  float64 `json:"waitedSeconds"`
}

func lanesOf(n *node.Node) []Lane {
	lane := func(name string, u mts.LaneUsage) Lane {
		return Lane{name, u.Limit, u.Running, u.Waiting, u.Done, u.Busy.Seconds(), u.Waited.Seconds()}
	}
	blocking, compute := n.Lanes()
	return []Lane{lane("blocking", blocking), lane("compute", compute)}
}

func laneMetrics(lanes []Lane) prometheus.Collector {
	return prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		for _, l := range lanes {
			add := func(name, help string, kind prometheus.ValueType, value float64) {
				to <- prometheus.MustNewConstMetric(prometheus.NewDesc("rove_lane_"+name, help, []string{"lane"}, nil), kind, value, l.Name)
			}
			add("limit", "How many functions the lane runs at once.", prometheus.GaugeValue, float64(l.Limit))
			add("running", "Functions that run in the lane.", prometheus.GaugeValue, float64(l.Running))
			add("waiting", "Functions that wait for a place in the lane.", prometheus.GaugeValue, float64(l.Waiting))
			add("done_total", "Functions that have run in the lane.", prometheus.CounterValue, float64(l.Done))
			add("busy_seconds_total", "The time that they have run.", prometheus.CounterValue, l.Busy)
			add("waited_seconds_total", "The time that functions have waited for a place.", prometheus.CounterValue, l.Waited)
		}
	})
}

// metrics leaves out what one plug-in gets wrong, and counts that, so that the rest still shows.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	n, err := s.running()
	if err != nil {
		fail(w, err)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout)) // the caller has gone
	added, err := n.Metrics().Gather()
	faulty := prometheus.NewGauge(prometheus.GaugeOpts{Name: "rove_plugin_metrics_faulty", Help: "1 if metrics of a link or an aspect had to be left out."})
	if err != nil {
		faulty.Set(1)
	}
	own := prometheus.NewRegistry()
	own.MustRegister(laneMetrics(lanesOf(n)), flowMetrics(n.ServedFlows()), faulty)
	all := prometheus.Gatherers{own, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return added, nil })}
	promhttp.HandlerFor(all, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}
