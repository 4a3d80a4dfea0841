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
	simulate(t, "a b c", func(t *testing.T, w *world) {
		reserveBehindA(w)
		must(t, w.Node("a").Stop(t.Context(), "x"))
		w.Heal()
		wantStopped(w, "a", "b", "c")
	})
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
