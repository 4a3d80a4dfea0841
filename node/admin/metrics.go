package admin

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
)

const (
	metricsPath = "/metrics"
	// scrapeTime is half of what Prometheus waits by default.
	scrapeTime = 5 * time.Second
)

// Lane is how one of a node's lanes is used. The fields are those of mts.LaneUsage.
type Lane struct {
	// Name is blocking or compute.
	Name          string  `json:"name"`
	Limit         int     `json:"limit"`
	Running       int     `json:"running"`
	Waiting       int     `json:"waiting"`
	Done          uint64  `json:"done"`
	BusySeconds   float64 `json:"busySeconds"`
	WaitedSeconds float64 `json:"waitedSeconds"`
}

func lanesOf(n *node.Node) []Lane {
	lane := func(name string, u mts.LaneUsage) Lane {
		return Lane{name, u.Limit, u.Running, u.Waiting, u.Done, u.Busy.Seconds(), u.Waited.Seconds()}
	}
	blocking, compute := n.Lanes()
	return []Lane{lane("blocking", blocking), lane("compute", compute)}
}

// metrics leaves out what one part of the node fails to give, and says so, so that the rest still shows.
func (s *Server) metrics(w http.ResponseWriter, r *http.Request) {
	n, err := s.running()
	if err != nil {
		fail(w, err)
		return
	}
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout)) // the caller has gone
	all := ownSeries(r.Context(), n)
	added, err := n.Metrics().Gather()
	all.add("plugin_metrics_faulty", "1 if metrics of a link or an aspect had to be left out.", flag(err != nil))
	own := prometheus.NewRegistry()
	own.MustRegister(all, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	both := prometheus.Gatherers{own, prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) { return added, nil })}
	promhttp.HandlerFor(both, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(w, r)
}

// ownSeries asks the parts at once, so that a slow one costs the others nothing.
func ownSeries(ctx context.Context, n *node.Node) (all series) {
	ctx, cancel := context.WithTimeout(ctx, scrapeTime)
	defer cancel()
	all.addStanding(n)
	var mu sync.Mutex
	var asking sync.WaitGroup
	for part, add := range map[string]func(*series, context.Context, *node.Node) error{
		"load": (*series).addLoad, "database": (*series).addDatabase, "queues": (*series).addQueues, "flows": (*series).addFlows,
	} {
		asking.Go(func() {
			var found series
			err := add(&found, ctx, n)
			found.add("metrics_incomplete", "1 if a part of the node gave no figures in time.", flag(err != nil), "part", part)
			mu.Lock()
			defer mu.Unlock()
			all = append(all, found...)
		})
	}
	asking.Wait()
	return all
}
