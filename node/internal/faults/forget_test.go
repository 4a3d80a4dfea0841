package faults

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/nodetest"
)

// commitUnstored kills a after a commit that the others have heard of, and that it has not stored.
func commitUnstored(w *world) {
	w.t.Helper()
	result := moveUntil(w, steps[committed-1])
	w.hooks.Store("disk", func() error { return errors.New("the disk is full") })
	w.AwaitAgent("x", "b")
	w.Kill("a")
	w.hooks.Delete("disk")
	w.setLinks(nodetest.Link{})
	_ = result() // it may have ended either way
}

// restartInDoubt kills b, and starts a again.
func restartInDoubt(w *world) {
	w.t.Helper()
	w.Kill("b")
	w.Restart("a")
	w.AwaitMember("b", cluster.Failed)
	w.awaitStep("a", "b to say whether it took the agent")
}

func TestASourceInDoubtLeavesAnAgentThatItsForgottenTargetPassedOn(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		commitUnstored(w)
		must(t, w.Node("b").Move(t.Context(), "x", "c"))
		restartInDoubt(w)
		must(t, w.Node("c").Forget(t.Context(), "b"))
		time.Sleep(5 * time.Second) // for a second copy to show itself
		w.wantWorker("a", "x", "c", 1)
	})
}

func TestASourceInDoubtNeedsOnlyItsTargetsWord(t *testing.T) {
	simulate(t, "a b c", func(_ *testing.T, w *world) {
		result := moveUntil(w, step{"a", "b to restore it"})
		w.Kill("a")
		_ = result() // it has failed with a
		w.Sever("a", "c")
		w.Restart("a")
		w.AwaitAgent("x", "a", "a", "b")
		w.wantWorker("b", "x", "a", 0)
	})
}

// Whichever of c and d starts x afresh, in one case a hears of the forgetting first.
func TestASourceInDoubtLeavesItsAgentToAForgottenTargetsHeir(t *testing.T) {
	for _, nodes := range [][2]string{{"c", "d"}, {"d", "c"}} {
		near, far := nodes[0], nodes[1]
		simulateCase(t, far+" is far from a", "a b c d", func(t *testing.T, w *world) {
			commitUnstored(w)
			restartInDoubt(w)
			w.SetLink("a", near, nodetest.Link{})
			w.SetLink("a", far, nodetest.Link{Delay: 200 * time.Millisecond})
			must(t, w.Node(near).Forget(t.Context(), "b"))
			w.awaitNoMoves()
			time.Sleep(5 * time.Second) // for a second copy to show itself
			if got := w.tally("a", "x"); got.Node == "a" {
				t.Error("x is on a, so the case no longer has an heir that is another node")
			}
		})
	}
}

// commitUnheard kills a after a commit that c has heard of, and b has not.
func commitUnheard(w *world) {
	w.t.Helper()
	result := moveUntil(w, steps[committed])
	w.SetLink("a", "c", nodetest.Link{})
	w.Partition("b")
	w.AwaitAgent("x", "b", "c")
	w.Kill("a")
	w.t.Cleanup(func() { _ = result() })
}

func TestAForgottenSourcesLastCommitReachesItsTarget(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		commitUnheard(w)
		w.AwaitMember("a", cluster.Failed)
		w.AwaitMember("b", cluster.Failed, "c")
		wantError(t, w.Node("c").Forget(t.Context(), "a"), agent.ErrRefused, "x was on its way to b", "forget b first")
		w.Heal()
		w.AwaitMember("b", cluster.Alive, "c")
		must(t, w.Node("c").Forget(t.Context(), "a"))
		w.wantWorker("c", "x", "b", 1)
	})
}

func TestBothEndsOfACommittedMoveAreForgotten(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		commitUnheard(w)
		w.Kill("b")
		w.AwaitMember("a", cluster.Failed)
		w.AwaitMember("b", cluster.Failed)
		wantError(t, w.Node("c").Forget(t.Context(), "a"), agent.ErrRefused, "forget b first")
		must(t, w.Node("c").Forget(t.Context(), "b"))
		must(t, w.Node("c").Forget(t.Context(), "a"))
		w.wantWorker("c", "x", "c", 0)
	})
}

func TestNodesThatDiedSwappingAgentsAreForgotten(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.Spawn("a", "x", "worker")
		w.Spawn("b", "y", "worker")
		w.tell("a", "y", item{N: 1}) // to have the nodes connected
		w.tell("b", "x", item{N: 1})
		w.SetLink("a", "b", nodetest.Link{Delay: 100 * time.Millisecond})
		c := w.Node("c")
		there := background(func() error { return c.Move(t.Context(), "x", "b") })
		back := background(func() error { return c.Move(t.Context(), "y", "a") })
		w.AwaitAgent("x", "b", "c")
		w.AwaitAgent("y", "a", "c")
		w.Kill("a")
		w.Kill("b")
		_, _ = there(), back() // neither is confirmed
		w.AwaitMember("a", cluster.Failed)
		w.AwaitMember("b", cluster.Failed)
		must(t, c.Forget(t.Context(), "a"))
		must(t, c.Forget(t.Context(), "b"))
		w.wantWorker("c", "x", "c", 0)
		w.wantWorker("c", "y", "c", 0)
	})
}

func TestAChainOfDeadNodesIsForgottenFromItsEnd(t *testing.T) {
	simulate(t, "a b c d", func(t *testing.T, w *world) {
		w.Spawn("a", "x", "worker")
		w.Spawn("b", "y", "worker")
		w.Spawn("c", "z", "worker")
		w.tell("a", "y", item{N: 1}) // to have the nodes connected
		w.tell("b", "z", item{N: 1})
		w.SetLink("a", "b", nodetest.Link{Delay: 100 * time.Millisecond})
		w.SetLink("b", "c", nodetest.Link{Delay: 100 * time.Millisecond})
		d := w.Node("d")
		first := background(func() error { return d.Move(t.Context(), "x", "b") })
		second := background(func() error { return d.Move(t.Context(), "y", "c") })
		w.AwaitAgent("x", "b", "d")
		w.AwaitAgent("y", "c", "d")
		for _, name := range []string{"a", "b", "c"} {
			w.Kill(name)
		}
		_, _ = first(), second() // neither is confirmed
		for _, name := range []string{"a", "b", "c"} {
			w.AwaitMember(name, cluster.Failed)
		}
		wantError(t, d.Forget(t.Context(), "a"), agent.ErrRefused, "forget b first")
		wantError(t, d.Forget(t.Context(), "b"), agent.ErrRefused, "forget c first")
		for _, name := range []string{"c", "b", "a"} {
			must(t, d.Forget(t.Context(), name))
		}
		for _, name := range []string{"x", "y", "z"} {
			w.wantWorker("d", name, "d", 0)
		}
	})
}

func TestASourceInDoubtDoesNotOutrankAHolderThatIsCutOff(t *testing.T) {
	simulate(t, "a b c d", func(t *testing.T, w *world) {
		commitUnstored(w)
		must(t, w.Node("b").Move(t.Context(), "x", "c"))
		restartInDoubt(w)
		w.wantWorker("d", "x", "c", 1)
		w.Partition("c")
		w.AwaitMember("c", cluster.Failed, "a", "d")
		must(t, w.Node("d").Forget(t.Context(), "b"))
		for range 2 { // no number of restarts may raise its rank
			time.Sleep(15 * time.Second)
			w.Restart("a")
		}
		w.Heal()
		w.AwaitMember("c", cluster.Alive)
		time.Sleep(5 * time.Second)
		w.wantWorker("d", "x", "c", 1)
	})
}

// Node a dies before it has settled its hand-off to b, which so stays in the white pages.
func TestASourceInDoubtDoesNotTakeAnEarlierHandOffForACopy(t *testing.T) {
	simulate(t, "a b c d", func(t *testing.T, w *world) {
		commitUnstored(w)
		must(t, w.Node("b").Move(t.Context(), "x", "c"))
		beginSlowMove(w, "c", "d")
		w.Kill("c")
		w.setLinks(nodetest.Link{})
		w.Restart("c")
		time.Sleep(10 * time.Second)
		w.wantWorker("d", "x", "c", 0)
	})
}

func TestTheNameOfAStoppedAgentIsFreeBehindAnUnsettledHandOff(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		commitUnstored(w)
		must(t, w.Node("b").Stop(t.Context(), "x"))
		wantStopped(w, "b", "c")
		w.Spawn("c", "x", "worker")
		w.tell("b", "x", item{N: 1})
		w.Restart("a")
		time.Sleep(10 * time.Second)
		w.wantWorker("a", "x", "c", 1)
	})
}
