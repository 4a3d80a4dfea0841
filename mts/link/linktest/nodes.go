package linktest

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

const societyFile = `
society: %s
nodes:
  - {name: a, links: [{type: tested}]}
  - {name: b, links: [{type: tested}]}
`

// checkNodes has two whole nodes, with no other link, keep the order of messages
// while their receiver moves away and back.
func checkNodes(r *rig) {
	// Nodes have goroutines that are not the link's.
	r.labelled = context.Background()
	pprof.SetGoroutineLabels(r.labelled)
	options := []node.Option{node.WithLinkTypes(mts.NewPlugin("tested", func(_ struct{}, env mts.Env) (mts.Link, error) {
		return r.create(env)
	}))}
	if r.Secret {
		options = append(options, node.WithSecret(secret))
	}
	s := nodetest.FromFile(r, fmt.Sprintf(societyFile, r.society), options...)
	s.Timeout = r.Timeout
	sender, receiver := s.Probe("a", "sender"), s.Probe("b", "receiver")
	s.AwaitAgent("receiver", "b")
	var sent []any
	for _, to := range []string{"a", "b"} {
		for range 100 {
			sent = append(sent, len(sent))
			sender.Send("receiver", len(sent)-1)
		}
		s.Move("receiver", to)
		s.AwaitAgent("receiver", to)
	}
	sender.Send("receiver", "the last")
	receiver.Expect(append(sent, "the last")...)
	if ways := s.Node("a").Ways(); !slices.ContainsFunc(ways, func(w mts.Way) bool { return w.Link == "tested" && w.Messages > 0 }) {
		r.Fatalf("the link has carried nothing: %+v", ways)
	}
}
