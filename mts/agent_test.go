package mts_test

import (
	"strconv"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestAnAspectsStateMovesWithItsAgent(t *testing.T) {
	// It tells each receiver the highest number of asks that it has had. Node b lacks it.
	const file = "society: s\nnodes: [{name: a, aspects: [{type: count}]}, {name: b}, {name: c, aspects: [{type: count}]}]"
	count := mts.NewPlugin("count", func(struct{}, mts.Env) (mts.Aspect, error) {
		return mts.Aspect{ReceiveLink: func(receiver mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
			seen := mts.Keep[map[uint64]bool](receiver, "count")
			return mts.FrameFunc(func(f *mts.Frame) {
				for _, e := range f.Envelopes {
					seen.Use(func(requests *map[uint64]bool) {
						if *requests == nil {
							*requests = map[uint64]bool{}
						}
						(*requests)[e.Header().Request] = true
						e.SetAttribute("count", strconv.Itoa(len(*requests)))
					})
				}
				next.Receive(f)
			})
		}}, nil
	})
	for _, options := range [][]agent.SpawnOption{nil, {agent.Durable()}} {
		simulate(t, file, func(t *testing.T, s *nodetest.Society) {
			s.Spawn("a", "m", "mirror", options...)
			for _, stop := range []struct{ node, want string }{{"a", "1"}, {"c", "2"}, {"b", ""}, {"a", "3"}} {
				s.Move("m", stop.node)
				if got := nodetest.Ask[string](s, "b", "m", "count"); got != stop.want {
					t.Errorf("on %s the count is %q, want %q", stop.node, got, stop.want)
				}
			}
		}, node.WithAspectTypes(count))
	}
}
