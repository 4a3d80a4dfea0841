package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// scatterer sends one message for each that it gets.
type scatterer struct{}

func (*scatterer) Receive(ctx *agent.Context, msg any) error {
	if m, ok := msg.(stream); ok {
		return ctx.Send(m.To, item{m.Count, make([]byte, m.Size)})
	}
	return nil
}

func TestStuckReceiversHoldUpTheirSenderOnlyBriefly(t *testing.T) {
	for _, stuck := range []struct{ receivers, each, bytes int }{
		{3000, 1, 10_000}, {1, 104, 256 << 10}, // over half of the node
		{2, 4, 260_000}, // just under what pauses a sender
	} {
		file := fmt.Sprintf(`
society: s
nodes:
  - {name: a, agents: [{name: source, kind: scatterer}]}
  - {name: b, agents: [{name: dead, kind: worker, count: %d}]}
  - {name: c, agents: [{name: live, kind: worker}]}`, stuck.receivers+1)
		simulateCase(t, fmt.Sprint(stuck.receivers, " of them"), file, func(t *testing.T, w *world) {
			w.SetLink("a", "c", nodetest.Link{Delay: 10 * time.Millisecond})
			time.Sleep(time.Second)
			w.Kill("b")
			for _, name := range numbered("dead", stuck.receivers+1)[1:] {
				for range stuck.each {
					w.post("a", "source", stream{To: name, Count: 1, Size: stuck.bytes})
				}
			}
			time.Sleep(10 * time.Second)
			for i := range 5000 {
				w.post("a", "source", stream{To: "live", Count: i + 1, Size: 1000})
			}
			time.Sleep(2 * time.Second) // of which it may be paused for one
			w.wantWorker("c", "live", "c", 5000)
		}, node.WithKinds(kindOf("scatterer", func() *scatterer { return new(scatterer) })))
	}
}
