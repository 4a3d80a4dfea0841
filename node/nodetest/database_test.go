package nodetest_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func awaitDatabase(t *testing.T, s *nodetest.Society, state node.DatabaseState) (found node.DatabaseStatus) {
	t.Helper()
	s.Await(func() error {
		status, err := s.Node("a").Status(t.Context())
		if found = status.Database; err == nil && found.State != state {
			err = fmt.Errorf("the database is not %s: %+v", state, found)
		}
		return err
	})
	return found
}

func TestStatusFollowsTheDatabase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a"}, kinds)
		awaitDatabase(t, s, node.DatabaseUnused)
		s.Spawn("a", "counter", "counter", agent.Durable())
		if a, _ := s.Node("a").Lookup("counter"); !a.Durable {
			t.Errorf("listed as %+v", a)
		}

		s.StopDatabase()
		client := s.Probe("a", "client")
		client.Send("counter", Add{1})
		client.Send("counter", Get{})
		if d := awaitDatabase(t, s, node.DatabaseAway); !strings.Contains(d.Err.Error(), "stopped the database") {
			t.Errorf("away for %v", d.Err)
		}
		s.StartDatabase()
		client.Expect(1)
		if d := awaitDatabase(t, s, node.DatabaseInUse); d.Agents != 1 || d.Commits == 0 {
			t.Errorf("got %+v", d)
		}
	})
}

func TestOnDemandAgentsOutlastEveryNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.FromFile(t, `
society: shop
database: postgres://passed.over.invalid/shop
ondemand: [{prefix: cart/, kind: counter, durable: true, params: {Total: 5}}]
nodes: [{name: a}, {name: b, agents: [{name: cart/own, kind: counter}]}]
`, kinds)
		client := s.Probe("a", "client")
		client.Send("cart/1", Add{2})
		client.Send("cart/1", Get{})
		client.Expect(7)
		client.Send("cart/own", Get{})
		client.Expect(0)

		s.Kill("a")
		s.Kill("b")
		s.Restart("a")
		s.Restart("b")
		if total := nodetest.Ask[int](s, "b", "cart/1", Get{}); total != 7 {
			t.Errorf("the total is %d", total)
		}
	})
}

// Unfit is Counter in a build that changed a field's type, and gave no version.
type Unfit struct{ Total string }

func (*Unfit) Receive(*agent.Context, any) error { return nil }

func TestAHaltedAgentIsListedAndCanBeInspected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"a"}, kinds)
		s.Spawn("a", "counter", "counter", agent.Durable(), agent.Params(Counter{4}))
		nodetest.Ask[int](s, "a", "counter", Get{})
		n := s.Restart("a", node.WithKinds(agent.NewKind[Unfit]("counter")))
		s.Await(func() error {
			if a, _ := n.Lookup("counter"); a.Status != node.Halted {
				return fmt.Errorf("listed as %+v", a)
			}
			return nil
		})
		if d := awaitDatabase(t, s, node.DatabaseInUse); len(d.Halted) != 1 || !strings.Contains(d.Halted[0].Err.Error(), "field Total") {
			t.Errorf("got %+v", d)
		}
		if state, err := n.Inspect(t.Context(), "counter"); string(state) != `{"Total":4}` {
			t.Errorf("got %s, %v", state, err)
		}
	})
}
