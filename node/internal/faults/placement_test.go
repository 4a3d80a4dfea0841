package faults

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestRebalanceBringsDeclaredAgentsHomeAndEvensOutTheRest(t *testing.T) {
	simulate(t, crowd(10, 10), func(t *testing.T, w *world) {
		for _, name := range numbered("free", 40) {
			w.Spawn("c", name, "worker")
		}
		all := append(numbered("free", 40), numbered("x", 10)...)
		bumpAll(w, "b", all, 1)
		w.Drain("a")
		a := w.Restart("a")
		time.Sleep(10 * time.Second)
		if back := a.Count("a"); back != 0 {
			t.Errorf("%d agents started at home before the rebalancing", back)
		}

		_, err := w.Node("d").Rebalance(t.Context())
		must(t, err)
		for _, name := range numbered("x", 10) {
			w.AwaitAgent(name, "a")
		}
		must(t, a.Sync(t.Context()))
		for _, name := range w.Running() {
			if count := a.Count(name); count != 15 {
				t.Errorf("%s has %d agents, want 15", name, count)
			}
		}
		bumpAll(w, "b", all, 2)
		if moves, err := a.Rebalance(t.Context()); len(moves) > 0 || err != nil {
			t.Errorf("a second rebalancing gave %v and %v", moves, err)
		}
	})
}

func TestPlacementKeepsToLabelsAndKinds(t *testing.T) {
	gpu := node.WithLabel("gpu", "yes")
	for name, displace := range map[string]func(*testing.T, *world){
		"drain":     func(_ *testing.T, w *world) { w.Drain("first") },
		"fail-over": func(_ *testing.T, w *world) { w.Kill("first") },
		"rebalance": func(t *testing.T, w *world) {
			moves, err := w.Node("plain").Rebalance(t.Context())
			if must(t, err); len(moves) != 5 {
				t.Errorf("the moves were %v", moves)
			}
			w.Drain("first")
		},
	} {
		simulateCase(t, name, "plain", func(t *testing.T, w *world) {
			first := w.Add("first", gpu)
			w.Add("second", gpu)
			w.Add("bare", gpu, nodetest.WithoutKinds("worker"))
			for _, name := range numbered("x", 10) {
				w.Spawn("first", name, "worker", agent.Requires("gpu", "yes"), agent.Restart())
			}
			w.AwaitAgent("x-9", "first")
			wantError(t, first.Move(t.Context(), "x-0", "plain"), agent.ErrRefused, "plain lacks the label gpu=yes")
			wantError(t, first.Spawn(t.Context(), "y", "worker", agent.On("plain"), agent.Requires("gpu", "yes")), agent.ErrRefused, "gpu=yes")
			wantError(t, first.Spawn(t.Context(), "y", "worker", agent.On("bare")), agent.ErrUnknownKind, "bare")

			displace(t, w)
			for _, name := range numbered("x", 10) {
				w.AwaitAgent(name, "second")
			}
		})
	}
}

func TestForgetStartsANodesAgentsElsewhere(t *testing.T) {
	simulate(t, crowd(5, 1), func(t *testing.T, w *world) {
		c, p := w.Node("c"), w.Probe("c", "p")
		w.Restart("a", node.WithLabel("rare", "yes"))
		w.Spawn("a", "picky", "worker", agent.Requires("rare", "yes"))
		bumpAll(w, "c", append(numbered("x", 5), "picky"), 1)
		w.AwaitAgent("picky", "a")
		wantError(t, c.Forget(t.Context(), "a"), agent.ErrRefused, "drain it")
		wantError(t, c.Forget(t.Context(), "z"), agent.ErrUnknownNode)

		w.Kill("a")
		w.AwaitMember("a", cluster.Failed)
		p.Send("x-0", bump{})
		p.Send("x-0", bump{})
		p.ExpectNothing(time.Minute)
		wantError(t, c.Forget(t.Context(), "a"), nil, "picky", "no node to go to")
		p.Expect(1, 2)
		if members := w.Node("d").Members(); len(members) != 3 {
			t.Errorf("the members are %v", members)
		}

		w.forbidOverlap()
		w.Restart("a")
		time.Sleep(time.Minute)
		bumpAll(w, "a", []string{"x-0"}, 3)
		if started := w.Node("a").Count("a"); started != 0 {
			t.Errorf("the forgotten node started %d agents when it came back", started)
		}
	})
}

func TestAForgottenNodeThatWasOnlyCutOffEnds(t *testing.T) {
	simulate(t, crowd(1, 1), func(t *testing.T, w *world) {
		bumpAll(w, "c", []string{"x-0"}, 1)
		w.Partition("a")
		w.AwaitMember("a", cluster.Failed, "b", "c", "d")
		must(t, w.Node("b").Forget(t.Context(), "a"))
		w.Heal()
		select {
		case <-w.Node("a").Done():
		case <-time.After(5 * time.Minute):
			t.Fatal("a runs on beside the heirs of its agents")
		}
		wantError(t, w.Node("a").Err(), agent.ErrRefused, "forgotten")
		bumpAll(w, "c", []string{"x-0"}, 1)
	})
}
