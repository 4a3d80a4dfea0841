package faults

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/nodetest"
)

// crowd is a society of four nodes, where a has so many workers "x" and b so many "y".
func crowd(x, y int) string {
	return fmt.Sprintf(`
society: crowd
nodes:
  - {name: a, agents: [{name: x, kind: worker, count: %d}]}
  - {name: b, agents: [{name: y, kind: worker, count: %d}]}
  - {name: c}
  - {name: d}`, x, y)
}

// bumpAll checks that each of the workers counts to want.
func bumpAll(w *world, from string, names []string, want int) {
	w.t.Helper()
	for _, name := range names {
		if got := nodetest.Ask[int](w.Society, from, name, bump{}); got != want {
			w.t.Fatalf("%s counted to %d, want %d", name, got, want)
		}
	}
	synctest.Wait() // for the acknowledgements, without which a crash repeats the last one
}

func drainInBackground(w *world, from, name string) (result func() error) {
	n := w.Node(from)
	return background(func() error { return n.Drain(w.t.Context(), name) })
}

func TestTwoNodesDrainAtOnce(t *testing.T) {
	count := size(500, 10_000)
	simulate(t, crowd(count, count), func(t *testing.T, w *world) {
		names := append(numbered("x", count), numbered("y", count)...)
		w.forbidOverlap()
		bumpAll(w, "c", names, 1)
		w.setLinks(nodetest.Link{Delay: time.Millisecond})
		began := time.Now()
		first, second := drainInBackground(w, "c", "a"), drainInBackground(w, "b", "b")
		w.AwaitMember("a", cluster.Draining, "c")
		must(t, errors.Join(first(), second()))
		if took := time.Since(began); took > 2*time.Second {
			t.Errorf("the drains took %v of virtual time, so moves did not overlap", took)
		}
		w.AwaitMember("a", cluster.Left)
		w.AwaitMember("b", cluster.Left)
		w.setLinks(nodetest.Link{})
		bumpAll(w, "d", names, 2)
		must(t, w.Node("d").Sync(t.Context())) // a hand-off, by which d can reach an agent, counts for no node
		if c, d := w.Node("d").Count("c"), w.Node("d").Count("d"); c+d != 2*count || min(c, d) < count*8/10 {
			t.Errorf("c has %d agents and d has %d", c, d)
		}
	})
}

func TestADrainNamesTheAgentThatCannotBeRestored(t *testing.T) {
	count := size(200, 10_000)
	simulate(t, crowd(count, count), func(t *testing.T, w *world) {
		w.Spawn("a", "brittle", "hooked")
		w.tell("c", "brittle", item{N: 1})
		w.hooks.Store("Restore", func() error { return errors.New("bad magic") })
		other := drainInBackground(w, "c", "b")
		wantError(t, w.Node("c").Drain(t.Context(), "a"), agent.ErrRefused, "1 of its agents", "brittle", "bad magic")
		must(t, other())
		w.AwaitMember("a", cluster.Alive)
		w.wantWorker("c", "brittle", "a", 1)
		if left := w.Node("a").Count("a"); left != 1 {
			t.Errorf("%d agents are left on a", left)
		}
		w.hooks.Clear()
		w.Drain("a")
	})
}

func TestStuckHandlersDoNotHoldUpADrain(t *testing.T) {
	simulate(t, crowd(100, 1), func(t *testing.T, w *world) {
		const stuck = 8
		for _, name := range numbered("x", stuck) {
			w.post("a", name, block{})
		}
		time.Sleep(time.Second)
		err := w.Node("c").Drain(within(t, 10*time.Second), "a")
		wantError(t, err, agent.ErrTimeout, fmt.Sprintf("%d of its agents", stuck), "x-0", "its handler")
		if left := w.Node("a").Count("a"); left != stuck {
			t.Errorf("%d agents are left on a, want %d", left, stuck)
		}
	})
}

func TestTheLastNodeRefusesToDrain(t *testing.T) {
	simulate(t, "a", func(t *testing.T, w *world) {
		w.Spawn("a", "x", "worker")
		wantError(t, w.Node("a").Drain(t.Context(), "a"), agent.ErrRefused, "no other node")
		w.Spawn("a", "y", "worker")
		w.wantWorker("a", "x", "a", 0)
	})
}

// drainHalfWay returns once some of a's agents have moved, and others are moving.
func drainHalfWay(w *world, count int) (result func() error) {
	w.t.Helper()
	w.forbidOverlap()
	bumpAll(w, "b", numbered("x", count), 1)
	w.setLinks(nodetest.Link{Delay: 30 * time.Millisecond, Jitter: 30 * time.Millisecond})
	result = drainInBackground(w, "b", "a")
	w.Await(func() error {
		if left := w.Node("a").Count("a"); left > count*2/3 {
			return fmt.Errorf("%d agents are still on a", left)
		}
		return nil
	})
	return result
}

func TestADrainGoesOnWhenATargetDies(t *testing.T) {
	const count = 300
	simulate(t, crowd(count, 1), func(t *testing.T, w *world) {
		drained := drainHalfWay(w, count)
		w.Kill("d")
		w.Timeout = 20 * time.Second
		w.Await(func() error {
			if left := w.Node("a").Count("a"); left > 0 {
				return fmt.Errorf("%d agents are still on a", left)
			}
			return nil
		})
		w.Restart("d") // to confirm the moves that were committed
		must(t, drained())
		w.setLinks(nodetest.Link{})
		for _, name := range numbered("x", count) {
			if got := w.tally("b", name); got.Node != "d" && got.Count != 1 {
				t.Fatalf("%s lost its state on the way to %s", name, got.Node)
			}
		}
	})
}

func TestANodeIsKilledInMidDrain(t *testing.T) {
	const count = 300
	simulate(t, crowd(count, 1), func(t *testing.T, w *world) {
		drained := drainHalfWay(w, count)
		w.Kill("a")
		wantError(t, drained(), agent.ErrUnreachable, "drain a")
		w.Restart("a")
		w.awaitNoMoves()
		w.setLinks(nodetest.Link{})
		for _, name := range numbered("x", count) {
			if got := w.tally("b", name); (got.Node == "a") != (got.Count == 0) {
				t.Fatalf("%s is on %s with a count of %d", name, got.Node, got.Count)
			}
		}
		w.Drain("a")
		if all := len(w.Node("c").Agents("x")); all != count {
			t.Errorf("%d of %d agents are left", all, count)
		}
	})
}
