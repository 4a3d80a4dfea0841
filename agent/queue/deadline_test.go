package queue_test

import (
	"context"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node"
)

func TestWorkOutlivesTheWaitOfItsDelivery(t *testing.T) {
	both(t, queue.Settings{}, func(w *world) {
		a := w.Node("a")
		w.must(a.SetRoute(w.t.Context(), "front", route.Settings{Policy: route.RoundRobin, Targets: []string{"jobs"}}))
		ctx, cancel := context.WithTimeout(w.t.Context(), 10*time.Second)
		defer cancel()
		w.must(a.Deliver(ctx, "jobs", Job{N: 1}))
		w.must(a.Deliver(ctx, "front", Job{N: 2}))
		w.must(a.Deliver(ctx, "jobs", Job{N: 3}, agent.Timeout(time.Hour)))
		w.must(a.Deliver(ctx, "jobs", Job{N: 4}, agent.Timeout(30*time.Second)))
		time.Sleep(time.Minute)
		w.await(3, 0, 0, 1)
		for _, m := range w.browse(node.QueueSelection{}) {
			w.equal(m.Attributes[hosting.ExpiryAttribute], "")
		}
		w.hire("c", "x", 1)
		w.await(0, 0, 0, 1)
		w.equal(w.order(), []int{1, 2, 3})
	})
}
