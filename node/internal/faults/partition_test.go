package faults

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// ticking has a worker run a handler ten times a second, for the ledger to see.
var ticking = agent.Params(map[string]any{"Every": "100ms"})

// awaitAgreement waits until all running nodes see each other alive, and the same agents.
func awaitAgreement(w *world) {
	w.t.Helper()
	nodes := w.Running()
	for _, name := range nodes {
		w.AwaitMember(name, cluster.Alive)
	}
	w.Await(func() error {
		first := w.Node(nodes[0]).Agents("")
		for _, name := range nodes[1:] {
			if other := w.Node(name).Agents(""); !slices.Equal(first, other) {
				return fmt.Errorf("%s lists %.400s, and %s %.400s", nodes[0], fmt.Sprint(first), name, fmt.Sprint(other))
			}
		}
		return nil
	})
}

func TestTheMajorityRestartsAnAgentOfAFailedNode(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("a", "x", "worker", agent.Restart(), ticking)
		w.Spawn("a", "ordinary", "worker")
		p := w.Probe("b", "p")
		w.AwaitAgent("ordinary", "a")
		w.Kill("a")
		p.Send("x", bump{})
		p.Send("x", bump{})
		w.Timeout = 15 * time.Second
		p.Expect(1, 2)
		if a, _ := w.Node("c").Lookup("ordinary"); a.Node != "a" {
			t.Errorf("an ordinary agent failed over: %+v", a)
		}

		heir := w.tally("b", "x").Node
		w.Restart("a")
		time.Sleep(time.Minute)
		w.wantWorker("a", "x", heir, 2)
	})
}

func TestWithoutAMajorityNobodyRestartsAnAgent(t *testing.T) {
	simulate(t, "a b c d", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("a", "x", "worker", agent.Restart(), ticking)
		bumpAll(w, "c", []string{"x"}, 1)
		w.AwaitAgent("x", "a")
		w.Partition("a", "b")
		time.Sleep(time.Minute)
		w.Restart("c") // the roster on its disk still has four nodes
		time.Sleep(time.Minute)
		for _, name := range []string{"c", "d"} {
			if a, _ := w.Node(name).Lookup("x"); a.Node != "a" || a.Status != node.Unreachable {
				t.Errorf("%s lists %+v", name, a)
			}
		}

		w.Kill("a")
		w.Heal()
		w.wantWorker("c", "x", w.tally("c", "x").Node, 0)
	})
}

func TestOneOfTwoRivalsSurvivesAHeal(t *testing.T) {
	simulateCase(t, "after a false alarm", "a b c", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("a", "x", "worker", agent.Restart(), ticking)
		w.AwaitAgent("x", "a")
		w.Partition("a")
		w.AwaitMember("a", cluster.Failed)
		bumpAll(w, "b", []string{"x"}, 1)
		heir := w.tally("b", "x").Node
		wantOneSurvivor(t, w)
		w.wantWorker("a", "x", heir, 1)
	})
	simulateCase(t, "spawned on both sides", "a b c", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Partition("a")
		time.Sleep(time.Minute)
		w.Spawn("a", "x", "worker", ticking)
		w.Spawn("b", "x", "worker", ticking)
		wantOneSurvivor(t, w)
	})
}

// wantOneSurvivor heals a society in which two copies of x run.
func wantOneSurvivor(t *testing.T, w *world) {
	t.Helper()
	time.Sleep(time.Second)
	if len(w.ledger.pardon()) == 0 {
		t.Error("the ledger does not show the two copies")
	}
	w.Heal()
	awaitAgreement(w)
	time.Sleep(time.Second)
	w.ledger.pardon()
	time.Sleep(5 * time.Second)
	holders := 0
	for _, name := range w.Running() {
		holders += w.Node(name).Count(name)
	}
	if on := w.tally("a", "x").Node; holders != 1 || on != w.tally("b", "x").Node {
		t.Errorf("%d nodes hold the name", holders)
	}
}

func TestALongPartitionHealsUnaided(t *testing.T) {
	simulate(t, crowd(2, 2), func(t *testing.T, w *world) {
		p := w.Probe("c", "p")
		p.Send("x-0", bump{})
		p.Expect(1)
		w.Partition("a", "b")
		p.Send("x-0", bump{})
		time.Sleep(time.Minute)
		w.Move("x-0", "b")
		must(t, w.Node("b").Stop(t.Context(), "y-0"))
		w.Spawn("a", "left", "worker")
		w.Spawn("d", "right", "worker")
		time.Sleep(size(15*time.Minute, 6*time.Hour))

		w.Heal()
		p.Expect(2)
		awaitAgreement(w)
		var names []string
		for _, a := range w.Node("d").Agents("") {
			names = append(names, a.Name+"@"+a.Node)
		}
		if want := []string{"left@a", "p@c", "right@d", "x-0@b", "x-1@a", "y-1@b"}; !slices.Equal(names, want) {
			t.Errorf("the agents are %v, want %v", names, want)
		}
		p.ExpectNothing(time.Minute)
	})
}

// Only c remembers that an earlier run of a took x over. The next one left x to b.
// With d dead there is no majority, whose fail-over would hide a loss.
func TestAnAgentOutlivesAnEndedRunsClaimToItsName(t *testing.T) {
	for _, when := range []string{"while it runs x", "as it starts"} {
		simulateCase(t, "b hears of it "+when, "a b c d", func(_ *testing.T, w *world) {
			w.Restart("c", nodetest.WithoutKinds("worker"))
			w.Restart("d", nodetest.WithoutKinds("worker"))
			w.Spawn("b", "x", "worker", agent.Restart())
			w.AwaitAgent("x", "b")
			w.Partition("b")
			w.AwaitAgent("x", "a", "a", "c")

			w.Kill("d")
			w.Kill("a")
			w.Heal()
			w.Partition("c")
			w.Restart("a")
			w.AwaitAgent("x", "b", "a", "b")

			w.Kill("a")
			w.Kill("b") // which loses what it had heard from a
			if when == "as it starts" {
				w.Heal()
				time.Sleep(time.Minute)
			}
			w.Restart("b")
			w.Heal()
			w.AwaitMember("c", cluster.Alive, "b")
			time.Sleep(time.Second)
			w.Restart("a")
			w.AwaitAgent("x", "b")
			w.wantWorker("c", "x", "b", 0)
		})
	}
}

func TestARestartedNodeLeavesAnAgentToAnHeirThatIsOutOfReach(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Restart("c", nodetest.WithoutKinds("worker"))
		w.Spawn("b", "x", "worker", agent.Restart(), ticking)
		w.AwaitAgent("x", "b")
		w.Kill("b")
		w.AwaitAgent("x", "a")
		w.tell("c", "x", item{N: 1})

		w.Partition("a")
		w.Restart("b", nodetest.WithoutKinds("worker")) // so that it is no heir itself
		time.Sleep(time.Minute)
		w.Heal()
		w.wantWorker("b", "x", "a", 1)
		time.Sleep(5 * time.Second)
		must(t, w.Node("c").Stop(t.Context(), "x"))
		awaitAgreement(w)
		if x, listed := w.Node("b").Lookup("x"); listed {
			t.Errorf("b has kept its claim to x: %+v", x)
		}
	})
}
