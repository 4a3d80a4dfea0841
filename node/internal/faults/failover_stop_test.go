package faults

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/nodetest"
)

// failOverToA has b lose x, which only a can take.
func failOverToA(w *world, lose func(node string)) {
	w.t.Helper()
	w.Restart("c", nodetest.WithoutKinds("worker"))
	w.Spawn("b", "x", "worker", agent.Restart(), ticking)
	w.AwaitAgent("x", "b")
	lose("b")
	w.AwaitAgent("x", "a", "a", "c")
}

// wantStopped outwaits the minute for which a repeal lingers.
func wantStopped(w *world, nodes ...string) {
	w.t.Helper()
	time.Sleep(2 * time.Minute)
	for _, name := range nodes {
		if x, listed := w.Node(name).Lookup("x"); listed {
			w.t.Fatalf("x was stopped, and %s lists %+v", name, x)
		}
	}
}

func TestAnAgentThatHasFailedOverStaysStopped(t *testing.T) {
	for name, then := range map[string]func(*world){
		"while nothing changes":     func(*world) {},
		"when its heir restarts":    func(w *world) { w.Restart("a") },
		"when its heir is drained":  func(w *world) { w.Add("d"); w.Drain("a") },
		"through a rolling restart": func(w *world) { w.Restart("a"); time.Sleep(time.Second); w.Restart("c") },
		"when its heir is forgotten": func(w *world) {
			w.Add("d")
			w.Kill("a")
			w.AwaitMember("a", cluster.Failed)
			must(w.t, w.Node("c").Forget(w.t.Context(), "a"))
		},
	} {
		simulateCase(t, name, "a b c", func(t *testing.T, w *world) {
			failOverToA(w, w.Kill)
			must(t, w.Node("c").Stop(t.Context(), "x"))
			time.Sleep(time.Second)
			then(w)
			wantStopped(w, "c")
			w.Restart("b")
			wantStopped(w, "b", "c")
		})
	}
}

func TestTheNameOfAnAgentThatFailedOverAndStoppedIsFree(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		failOverToA(w, w.Kill)
		must(t, w.Node("c").Stop(t.Context(), "x"))
		w.Spawn("a", "x", "worker")
		w.tell("c", "x", item{N: 1})
		w.Restart("b")
		time.Sleep(5 * time.Second)
		w.wantWorker("b", "x", "a", 1)

		must(t, w.Node("c").Stop(t.Context(), "x"))
		w.Spawn("b", "x", "worker", agent.Restart()) // at the rank of the repealed one
		time.Sleep(time.Second)
		w.Restart("b")
		w.wantWorker("c", "x", "b", 0)
	})
}

func TestAStopReachesTheCopyThatWasCutOff(t *testing.T) {
	for _, heir := range []string{"runs it", "cannot start it"} {
		simulateCase(t, "the heir "+heir, "a b c", func(t *testing.T, w *world) {
			failOverToA(w, func(node string) { w.Partition(node) })
			if heir != "runs it" {
				w.Restart("a", nodetest.WithoutKinds("worker"))
			}
			must(t, w.Node("c").Stop(t.Context(), "x"))
			w.Heal()
			wantStopped(w, "a", "b", "c")
			w.ledger.pardon() // it did run twice
		})
	}
}

// reserveBehindA brings b back while its heir is cut off.
func reserveBehindA(w *world) {
	w.t.Helper()
	failOverToA(w, w.Kill)
	w.Partition("a")
	w.AwaitMember("a", cluster.Failed, "c")
	w.Restart("b", nodetest.WithoutKinds("worker"))
	time.Sleep(15 * time.Second)
}

func TestAStopReachesTheNodeThatOnlyReservesTheName(t *testing.T) {
	for name, heal := range map[string]func(*world){
		"as it runs":      func(w *world) { w.Heal() },
		"when it is down": func(w *world) { w.Kill("b"); w.Heal(); wantStopped(w, "a", "c"); w.Restart("b") },
	} {
		simulateCase(t, name, "a b c", func(t *testing.T, w *world) {
			reserveBehindA(w)
			must(t, w.Node("a").Stop(t.Context(), "x"))
			heal(w)
			wantStopped(w, "a", "b", "c")
		})
	}
}

func TestADrainedNodeKeepsNoClaimToAnAgentThatWasTakenOver(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		reserveBehindA(w)
		w.Drain("b")
		w.Heal()
		w.AwaitMember("a", cluster.Alive)
		time.Sleep(5 * time.Second)
		w.wantWorker("c", "x", "a", 0)
		must(t, w.Node("c").Stop(t.Context(), "x"))
		wantStopped(w, "a", "c")
		w.Restart("b")
		wantStopped(w, "a", "b", "c")
	})
}

// beginSlowMove returns once the target has said ready.
func beginSlowMove(w *world, from, to string) {
	w.t.Helper()
	connectSlowly(w, from, to)
	source := w.Node(from)
	result := background(func() error { return source.Move(w.t.Context(), "x", to) })
	w.t.Cleanup(func() { _ = result() })
	w.awaitStep(to, from+" to commit or call off the move")
}

func TestAnAgentThatFailedOverFromTheTargetOfAMoveStaysStopped(t *testing.T) {
	for _, restarted := range []string{"a", "b"} {
		simulateCase(t, restarted+" restarts", "a b c", func(t *testing.T, w *world) {
			w.Spawn("a", "x", "worker", agent.Restart())
			beginSlowMove(w, "a", "b")
			w.awaitStep("a", "b to confirm the commit")
			w.Kill("b")
			w.setLinks(nodetest.Link{})
			w.AwaitAgent("x", "c", "a", "c")
			must(t, w.Node("c").Stop(t.Context(), "x"))
			w.Restart(restarted)
			wantStopped(w, w.Running()...)
		})
	}
}

func TestAStopReachesTheCopyThatMovedWhileCutOff(t *testing.T) {
	simulate(t, "a b c d e", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "worker", agent.Restart())
		w.AwaitAgent("x", "b")
		w.Partition("b", "d")
		time.Sleep(20 * time.Second)
		must(t, w.Node("b").Move(t.Context(), "x", "d"))
		must(t, w.Node("c").Stop(t.Context(), "x"))
		w.Spawn("c", "x", "worker") // of lower rank than that copy
		w.tell("c", "x", item{N: 1})
		w.Heal()
		time.Sleep(time.Minute)
		w.wantWorker("d", "x", "c", 1)
	})
}

func TestAStopOutlivesItsNode(t *testing.T) {
	for name, start := range map[string]func(*world){
		"after a fail-over": func(w *world) { failOverToA(w, w.Kill) },
		"before any":        func(w *world) { w.Spawn("a", "x", "worker", agent.Restart()); w.AwaitAgent("x", "a") },
	} {
		simulateCase(t, name, "a b c d e", func(t *testing.T, w *world) {
			w.Restart("d", nodetest.WithoutKinds("worker"))
			w.Restart("e", nodetest.WithoutKinds("worker"))
			start(w)
			w.setLinks(nodetest.Link{Delay: 20 * time.Millisecond})
			must(t, w.Node("a").Stop(t.Context(), "x"))
			w.Kill("a")
			wantStopped(w, w.Running()...)
			w.Restart("a")
			wantStopped(w, w.Running()...)
		})
	}
}

func TestAStopDoesNotEndALaterBearerThatNoPeerHasHeardOf(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		failOverToA(w, w.Kill)
		must(t, w.Node("c").Stop(t.Context(), "x"))
		w.Restart("b")
		time.Sleep(time.Second)
		w.Partition("b")
		w.AwaitMember("a", cluster.Failed, "b")
		w.AwaitMember("c", cluster.Failed, "b")
		w.Spawn("b", "x", "worker")
		time.Sleep(time.Second)
		w.Kill("b")
		w.Heal()
		w.Restart("b")
		w.AwaitAgent("x", "b")
	})
}

func TestAStopDoesNotWaitLongForAPeerThatItCannotReach(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.Spawn("a", "x", "worker", agent.Restart())
		w.AwaitAgent("x", "a")
		w.Sever("a", "c")
		began := time.Now()
		must(t, w.Node("a").Stop(t.Context(), "x"))
		if took := time.Since(began); took > time.Second {
			t.Errorf("it took %v", took)
		}
		wantStopped(w, "a", "b", "c")
	})
}
