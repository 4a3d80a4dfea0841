package mts_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestABlockedLaneDelaysNoOther(t *testing.T) {
	const file = "society: s\nnodes: [{name: a, limits: {blocking: 2}, aspects: [{type: slow}], agents: [{name: stuck, kind: listener, count: 5}]}]"
	var lanes *mts.Lanes
	var gate chan struct{}
	slow := mts.NewPlugin("slow", func(_ struct{}, env mts.Env) (mts.Aspect, error) {
		lanes, gate = env.Lanes, make(chan struct{})
		return mts.Aspect{Pace: mts.Blocks, DestinationLink: func(receiver, _, _ string, next mts.DestinationLink) mts.DestinationLink {
			return mts.Forwarding(next, func(f *mts.Frame) {
				if strings.HasPrefix(receiver, "stuck") {
					<-gate
				}
				next.Forward(f)
			})
		}}, nil
	})
	routed := make(chan struct{}, 100)
	computes := mts.Aspect{Pace: mts.Computes, Router: func(next mts.Router) mts.Router {
		return mts.BatchFunc(func(batch []*mts.Envelope) {
			for range batch {
				routed <- struct{}{}
			}
			next.Route(batch)
		})
	}}
	simulate(t, file, func(t *testing.T, s *nodetest.Society) {
		a, began := s.Node("a"), time.Now()
		for i := range 5 {
			check(t, a.Send(t.Context(), fmt.Sprint("stuck-", i), 0))
			synctest.Wait()
		}
		if u := lanes.Blocking.Usage(); u.Limit != 2 || u.Running != 2 || u.Waiting != 3 {
			t.Errorf("the blocking lane: %+v", u)
		}
		if len(routed) != 5 {
			t.Errorf("the compute lane has routed %d of 5", len(routed))
		}
		lanes.Compute.Do(func() {})
		if _, err := a.Inspect(t.Context(), "stuck-0"); err != nil || time.Since(began) > 0 {
			t.Errorf("the agents' pool answered after %v: %v", time.Since(began), err)
		}

		time.Sleep(time.Second)
		close(gate)
		for i := range 5 {
			awaitHeard(s, fmt.Sprint("stuck-", i), 0)
		}
		status, err := a.Status(t.Context())
		check(t, err)
		if u := status.Transport; u.Blocking.Busy != 2*time.Second || u.Blocking.Waited < 3*time.Second || u.Compute.Waited > 0 || u.Compute.Done < 6 {
			t.Errorf("the lanes' use: %+v and %+v", u.Blocking, u.Compute)
		}
	}, node.WithAspectTypes(slow), node.WithAspects(computes))
}
