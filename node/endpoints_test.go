package node_test

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func setEndpoint(t *testing.T, n *node.Node, name string, s flow.Settings, nodes ...string) {
	t.Helper()
	if err := n.SetEndpoint(t.Context(), name, s, nodes...); err != nil {
		t.Fatal(err)
	}
}

func beginFlow(t *testing.T, n *node.Node, to string, msg any) {
	t.Helper()
	if err := n.Initiator("test").Send(t.Context(), "t", to, msg); err != nil {
		t.Fatal(err)
	}
}

func TestAStoppedEndpointStaysStoppedAcrossARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		where := nodetest.MockEndpoint("where", func(c *flow.Context, _ int) (string, error) { return c.Node(), nil })
		s := nodetest.FromFile(t, "society: shop\nnodes: [{name: a, endpoints: [{name: where, stopped: true}]}, {name: b}]", node.WithEndpoints(where.Endpoint()))
		if on := nodetest.Call[string](s, "a", "where", 1); on != "b" || where.Expect(s) != 1 {
			t.Errorf("it ran on %s, where the file stops it", on)
		}

		setEndpoint(t, s.Node("a"), "where", flow.Settings{Stopped: new(true)}, "b")
		beginFlow(t, s.Node("b"), "where", 2)
		where.ExpectNothing(s, 5*time.Second)
		s.Restart("b")
		where.ExpectNothing(s, 5*time.Second)

		s.Unset(society.TypeEndpoint, "where", "a")
		if got := where.Expect(s); got != 2 {
			t.Errorf("got %d, not the message that waited", got)
		}
		if on := nodetest.Call[string](s, "b", "where", 3); on != "a" {
			t.Errorf("it ran on %s, where an edit stops it", on)
		}
	})
}

func TestAnEndpointsWorkersFollowTheConfiguration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running atomic.Int64
		release := make(chan struct{})
		slow := flow.Terminator("slow", func(c *flow.Context, _ *struct{}, _ int) error {
			running.Add(1)
			defer running.Add(-1)
			select {
			case <-release:
			case <-c.Done():
			}
			return c.Err()
		})
		s := nodetest.New(t, []string{"a"}, node.WithEndpoints(slow.With(flow.Settings{Workers: 2, Stopped: new(true)})))
		for i := range 20 {
			beginFlow(t, s.Node("a"), "slow", i)
		}
		expect := func(want int64, when string) {
			t.Helper()
			if time.Sleep(5 * time.Second); running.Load() != want {
				t.Fatalf("%s, %d run at once; want %d", when, running.Load(), want)
			}
		}
		s.Set(society.TypeEndpoint, "slow", "") // an entry with no settings changes none
		expect(0, "stopped by the program")
		s.Set(society.TypeEndpoint, "slow", "{stopped: false}")
		expect(2, "started by an entry")
		setEndpoint(t, s.Node("a"), "slow", flow.Settings{Workers: 5, Stopped: new(false)})
		expect(5, "with more workers")
		s.Restart("a")
		expect(5, "after a restart")

		setEndpoint(t, s.Node("a"), "slow", flow.Settings{})
		expect(5, "stopped again, but not finished")
		close(release)
		expect(0, "finished")
	})
}

func TestEndpointsThatABuildLacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		orders := nodetest.MockTerminator[struct{}, int]("orders")
		s := nodetest.New(t, []string{"a"}, node.WithEndpoints(orders.Endpoint()))
		for _, c := range []struct {
			name     string
			settings flow.Settings
			class    error
			want     string
		}{
			{"ordres", flow.Settings{Workers: 1}, society.ErrInvalid, `did you mean "orders"?`},
			{"ordres", flow.Settings{}, society.ErrNotFound, "did you mean orders?"},
			{"orders", flow.Settings{Workers: -1}, society.ErrInvalid, "workers: -1 is out of range"},
		} {
			if err := s.Node("a").SetEndpoint(t.Context(), c.name, c.settings); !errors.Is(err, c.class) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %+v: got %v, want %s", c.name, c.settings, err, c.want)
			}
		}
		setEndpoint(t, s.Node("a"), "orders", flow.Settings{Stopped: new(true)})

		s.Restart("a", func(o *setup.Options) { o.Endpoints = nil })
		s.Set(society.TypeLimits, "", "{grace: 1s}") // the entry is in no other edit's way

		n := s.Restart("a", node.WithEndpoints(orders.Endpoint()))
		beginFlow(t, n, "orders", 1)
		orders.ExpectNothing(s, 5*time.Second)
	})
}
