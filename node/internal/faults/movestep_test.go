package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/nodetest"
)

// step is a moment in a move from a to b, as one node's Status shows it.
type step struct{ on, waitsFor string }

var steps = []step{
	{"a", "the intent to be stored"},
	{"a", "b to accept it"},
	{"b", "a to send its snapshot"},
	{"a", "its handler or its snapshot to finish"},
	{"a", "b to restore it"},
	{"b", "its state to be restored"},
	{"b", "a to commit or call off the move"},
	{"a", "b to confirm the commit"},
	{"b", "a to store the commit"},
}

// The first steps at which the source has committed, and the target knows it.
const committed, arrived = 7, 8

// movePace is long enough for each step of a move to be seen.
const movePace = 60 * time.Millisecond

// connectSlowly moves x there and back, to have the nodes connected, and then delays every link.
func connectSlowly(w *world, from, to string) {
	w.t.Helper()
	w.Move("x", to)
	w.Move("x", from)
	time.Sleep(time.Second)
	w.setLinks(nodetest.Link{Delay: movePace})
}

// moveUntil starts to move x from a to b, slowly, and returns at a step. By then x
// has counted 1.
func moveUntil(w *world, at step) (result func() error) {
	w.t.Helper()
	w.forbidOverlap()
	w.Spawn("a", "x", "hooked", agent.Declared(), agent.Params(map[string]any{"Every": "50ms"}))
	w.tell("c", "x", item{N: 1})
	connectSlowly(w, "a", "b")
	for _, method := range []string{"Snapshot", "Restore", "disk"} {
		w.hooks.Store(method, func() error { time.Sleep(movePace); return nil })
	}
	c := w.Node("c")
	result = background(func() error { return c.Move(w.t.Context(), "x", "b") })
	w.awaitStep(at.on, at.waitsFor)
	return result
}

// settle waits for the move to end everywhere, and returns what x then says.
func settle(w *world, result func() error) tally {
	w.t.Helper()
	err := result()
	w.awaitNoMoves()
	time.Sleep(5 * time.Second) // for a second copy to show itself
	got := w.tally("c", "x")
	w.AwaitAgent("x", got.Node)
	if err == nil && got.Node != "b" {
		w.t.Errorf("the move succeeded, but x is on %s", got.Node)
	}
	w.Move("x", "c")
	return got
}

func TestEitherNodeIsKilledAtEachStepOfAMove(t *testing.T) {
	for i, at := range steps {
		for _, victims := range [][]string{{"a"}, {"b"}, {"a", "b"}} {
			for _, outage := range size([]time.Duration{time.Duration(i%2) * 10 * time.Second}, []time.Duration{0, 10 * time.Second, 2 * time.Minute}) {
				name := fmt.Sprintf("%v down for %v while %s waits for %s", victims, outage, at.on, at.waitsFor)
				simulateCase(t, name, "a b c", func(t *testing.T, w *world) {
					result := moveUntil(w, at)
					for _, victim := range victims {
						w.Kill(victim)
					}
					time.Sleep(outage)
					for _, victim := range victims {
						w.Restart(victim)
					}
					got := settle(w, result)
					holder := "a"
					if i >= committed {
						holder = "b"
					}
					killed := slices.Contains(victims, holder)
					switch {
					case i == committed && slices.Contains(victims, "a"): // the commit may have died with it
					case killed != (got.Count == 0):
						t.Errorf("x has a count of %d, and %s held it", got.Count, holder)
					case got.Node != holder && (holder == "b" || !killed): // a new run of a may be given the order again
						t.Errorf("x is on %s", got.Node)
					}
				})
			}
		}
	}
}

func TestEitherNodeIsCutOffAtEachStepOfAMove(t *testing.T) {
	faults := map[string]func(*world){
		"a is cut off":                     func(w *world) { w.Partition("a") },
		"b is cut off":                     func(w *world) { w.Partition("b") },
		"a and b lose sight of each other": func(w *world) { w.Sever("a", "b") },
		"their connection is reset":        func(w *world) { w.Cut("a", "b") },
	}
	for i, at := range steps {
		for name, fault := range faults {
			simulateCase(t, fmt.Sprintf("%s while %s waits for %s", name, at.on, at.waitsFor), "a b c", func(t *testing.T, w *world) {
				result := moveUntil(w, at)
				fault(w)
				time.Sleep(w.Node("a").Limits().Move + time.Second)
				if i >= arrived {
					w.wantWorker("b", "x", "b", 1)
				}
				w.Heal()
				if got := settle(w, result); got.Count != 1 || i >= committed && got.Node != "b" {
					t.Errorf("x is on %s with a count of %d", got.Node, got.Count)
				}
			})
		}
	}
}

func TestEitherNodeIsForgottenAtEachStepOfAMove(t *testing.T) {
	for _, at := range steps {
		for _, victim := range []string{"a", "b"} {
			simulateCase(t, fmt.Sprintf("%s while %s waits for %s", victim, at.on, at.waitsFor), "a b c", func(t *testing.T, w *world) {
				result := moveUntil(w, at)
				w.Kill(victim)
				w.AwaitMember(victim, cluster.Failed)
				must(t, w.Node("c").Forget(t.Context(), victim))
				_ = result() // it may have ended either way
				w.awaitNoMoves()
				w.AwaitAgent("x", w.tally("c", "x").Node)
				w.Restart(victim)
				time.Sleep(5 * time.Second)
				w.AwaitAgent("x", w.tally("c", "x").Node)
			})
		}
	}
}
