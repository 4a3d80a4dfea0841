package node_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

type adder struct{ Sum int }

func (a *adder) Receive(ctx *agent.Context, msg any) error {
	if n, ok := msg.(int); ok {
		a.Sum += n
		return ctx.Reply(a.Sum)
	}
	return nil
}

func TestASingleNodeNeedsNoNetwork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		panicsIfUsed := func(o *setup.Options) { o.Network = struct{ netx.Network }{} }
		s := nodetest.FromFile(t, `
society: shop
mts: singlenode
secret: a secret that is long enough
nodes:
  - name: a
    agents: [{name: plain, kind: adder}, {name: kept, kind: adder, durable: true}, {name: spare, kind: adder, restart: true}]
`, node.WithKinds(agent.NewKind[adder]("adder")), panicsIfUsed)
		add := func(name string, want int) {
			t.Helper()
			if got := nodetest.Ask[int](s, "a", name, 1); got != want {
				t.Errorf("%s has %d, want %d", name, got, want)
			}
		}
		add("kept", 1)
		add("plain", 1)

		a, zones := s.Node("a"), make(chan string, 16)
		a.WatchMembers(func(m cluster.Member) { zones <- m.Labels["zone"] })
		s.Set(society.TypeNode, "a", "labels: {zone: west}")
		for <-zones != "west" {
			continue
		}
		s.Set(society.TypeAspect, "statistics", "")
		s.Set(society.TypeLimits, "", "{blocking: 3, compute: 5}")
		if status, err := a.Status(t.Context()); err != nil || status.Transport.Blocking.Limit != 3 || status.Transport.Compute.Limit != 5 {
			t.Errorf("the lanes: %+v, %v", status.Transport, err)
		}

		moved := a.Move(t.Context(), "plain", "b")
		for _, err := range []error{moved, a.Drain(t.Context(), "a")} {
			if !errors.Is(moved, agent.ErrUnknownNode) || err == nil || !strings.Contains(err.Error(), "singlenode") {
				t.Errorf("got %v, want the cause", err)
			}
		}
		add("plain", 2)

		s.Restart("a")
		add("kept", 2)
		add("spare", 1)
		s.Shutdown("a")
		s.Restart("a")
		add("kept", 3)
		add("plain", 1)
	})
}

func TestASingleNodeCanGrowIntoASociety(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a"}, node.WithKinds(agent.NewKind[adder]("adder")), node.WithSingleNode())
		s.Spawn("a", "kept", "adder", agent.Durable())
		nodetest.Ask[int](s, "a", "kept", 1)
		s.Shutdown("a")
		full := node.WithFlags(society.Flags{MTS: "full"})
		s.Restart("a", full)
		s.Add("b", full)
		s.Move("kept", "b")
		if got := nodetest.Ask[int](s, "a", "kept", 1); got != 2 {
			t.Errorf("got %d, want 2", got)
		}
	})
}
