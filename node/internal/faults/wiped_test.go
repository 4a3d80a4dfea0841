package faults

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

// wipeB starts node b again with an empty data folder, which it returns.
func (w *world) wipeB(options ...node.Option) *setup.Disk {
	w.t.Helper()
	disk := &setup.Disk{Ledger: ledger.NewDisk(1)}
	w.restartB(disk, options...)
	return disk
}

func (w *world) restartB(disk *setup.Disk, options ...node.Option) {
	w.t.Helper()
	w.Restart("b", append(options, func(o *setup.Options) { o.Disk = disk })...)
}

// With two nodes there is no majority, so no heir comes first.
func TestANodeWithoutItsFolderStartsTheAgentsThatWouldHaveFailedOver(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("b", "spawned", "worker", agent.Restart())
		w.Spawn("a", "guest", "worker", agent.Restart(), agent.Declared())
		w.Spawn("b", "gone", "worker", agent.Restart())
		w.Spawn("b", "stopped", "worker", agent.Restart())
		w.Move("guest", "b")
		w.tell("a", "gone", nap{})
		w.Move("gone", "a")
		must(t, w.Node("a").Stop(t.Context(), "stopped"))
		time.Sleep(time.Second)
		w.Kill("b")
		w.post("a", "guest", nap{})

		disk := w.wipeB()
		w.awaitCount("a", "guest", 1)
		w.wantWorker("a", "spawned", "b", 0)
		w.wantWorker("b", "gone", "a", 1)
		wantError(t, w.Node("a").Deliver(within(t, time.Minute), "stopped", nap{}), agent.ErrUnknownName)

		w.restartB(disk)
		w.wantWorker("a", "spawned", "b", 0)
		w.wantWorker("a", "guest", "b", 0)
	})
}

func TestANodeWithoutItsFolderLeavesAnAgentWithItsHeir(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		failOverToA(w, w.Kill)
		w.tell("c", "x", item{N: 1})
		w.wipeB()
		time.Sleep(time.Minute)
		w.wantWorker("b", "x", "a", 1)
	})
}

func TestForgettingANodeBeforeItIsReplacedKeepsItsOrdinaryAgents(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("b", "x", "worker")
		w.AwaitAgent("x", "b")
		w.Kill("b")
		w.AwaitMember("b", cluster.Failed)
		must(t, w.Node("a").Forget(t.Context(), "b"))
		w.wipeB()
		w.wantWorker("b", "x", "a", 0)
	})
}

func TestANodeWithoutItsFolderDoesNotBelievePeersThatAreBehind(t *testing.T) {
	for name, behind := range map[string][]string{"one has missed its stop": {"c"}, "half have missed its move": {"c", "d"}} {
		simulateCase(t, name, "a b c d e", func(t *testing.T, w *world) {
			w.forbidOverlap()
			w.Spawn("b", "x", "worker", agent.Restart())
			w.AwaitAgent("x", "b")
			w.Partition(behind...)
			time.Sleep(10 * time.Second)
			w.Move("x", "a")
			w.tell("a", "x", nap{})
			stop := func() { must(t, w.Node("e").Stop(t.Context(), "x")) }
			if len(behind) == 1 {
				stop()
			}
			w.Kill("b")
			w.setLinks(nodetest.Link{Delay: time.Millisecond}) // so that no news gets through in between
			w.Heal()
			w.Partition(append(behind, "b")...)
			w.wipeB()
			time.Sleep(5 * time.Second)
			w.Kill("c") // or its side, a majority, might hear where x is and fail it over
			w.Heal()
			time.Sleep(20 * time.Second)
			w.Restart("c")
			if time.Sleep(5 * time.Second); len(behind) > 1 {
				w.wantWorker("c", "x", "a", 1)
				stop()
			}
			wantStopped(w, w.Running()...)
		})
	}
}

func TestANodeWithoutItsFolderRemembersWhatItWaitsToStart(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "worker", agent.Restart())
		w.AwaitAgent("x", "b")
		w.Kill("c")
		w.Kill("b")
		w.AwaitMember("c", cluster.Failed)
		disk := w.wipeB()
		time.Sleep(time.Minute)
		if x, _ := w.Node("a").Lookup("x"); x.Status == node.Running {
			t.Errorf("it runs, though c has not answered: %+v", x)
		}
		wantError(t, w.Node("a").Drain(t.Context(), "b"), agent.ErrUnreachable, "x (b will start it once")
		w.Shutdown("b")
		w.Restart("c")
		w.restartB(disk)
		w.wantWorker("a", "x", "b", 0)
	})
}

const restartOnB = "society: shop\nnodes: [{name: a}, {name: b, agents: [{name: x, kind: worker, restart: true}]}]"

func TestANodeWithoutItsFolderDropsWhatItsFileNoLongerDeclares(t *testing.T) {
	simulate(t, restartOnB, func(_ *testing.T, w *world) {
		w.AwaitAgent("x", "b")
		w.wipeB(node.WithFileText("society", []byte("society: shop\nnodes: [{name: a}, {name: b}]")))
		wantStopped(w, "a", "b")
	})
}

func TestANodeWithoutItsFolderPrefersItsFileToItsPeers(t *testing.T) {
	simulate(t, "society: shop\nnodes: [{name: a}, {name: b}]", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "hooked", agent.Restart())
		w.AwaitAgent("x", "b")
		w.wipeB(node.WithFileText("society", []byte(restartOnB)))
		w.wantWorker("a", "x", "b", 0)
		if x, _ := w.Node("b").Lookup("x"); x.Kind != "worker" {
			t.Errorf("it runs as %+v", x)
		}
	})
}

// Meeting a peer takes longer there than a node waits for one that is silent.
func TestANodeWithoutItsFolderJoinsOverASlowLinkBeforeItStartsAgents(t *testing.T) {
	simulate(t, restartOnB, func(_ *testing.T, w *world) {
		w.forbidOverlap()
		w.Move("x", "a")
		w.tell("a", "x", nap{})
		w.Spawn("b", "y", "worker", agent.Restart())
		w.AwaitAgent("y", "b")
		w.setLinks(nodetest.Link{Delay: 150 * time.Millisecond})
		w.Kill("b")
		w.AwaitMember("b", cluster.Failed)
		w.wipeB()
		w.wantWorker("b", "x", "a", 1)
		w.wantWorker("a", "y", "b", 0)
	})
}
