package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// scatterer sends one message for each stream that it gets, and is slow to take an item.
type scatterer struct{}

func (*scatterer) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case stream:
		return ctx.Send(m.To, item{m.Count, make([]byte, m.Size)})
	case item:
		if time.Sleep(300 * time.Millisecond); m.N == 1 {
			time.Sleep(3 * time.Second) // so that its sender is excused
		}
	}
	return nil
}

var withScatterer = node.WithKinds(kindOf("scatterer", func() *scatterer { return new(scatterer) }))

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
		}, withScatterer)
	}
}

func TestAReceiverThatBlocksBesideASlowOneDoesNotHoldUpAThird(t *testing.T) {
	simulate(t, "a b", func(_ *testing.T, w *world) {
		send := func(to string, from, count int) {
			for i := range count {
				w.post("a", "source", stream{To: to, Count: from + i, Size: 10_000})
			}
		}
		w.Spawn("a", "source", "scatterer")
		w.Spawn("b", "slow", "scatterer")
		w.Spawn("b", "blocked", "worker")
		w.Spawn("b", "live", "worker")
		send("slow", 1, 300)
		time.Sleep(5 * time.Second)
		send("blocked", 1, 1)
		time.Sleep(time.Second)
		w.post("b", "blocked", block{})
		send("blocked", 2, 220)
		send("live", 1, 1)
		time.Sleep(3 * time.Second)
		w.wantWorker("b", "live", "b", 1)
		w.open()
		time.Sleep(2 * time.Minute) // for the slow one
	}, withScatterer)
}
