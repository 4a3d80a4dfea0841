package faults

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/node/internal/setup"
)

// replace starts a node again with an empty data folder, which it returns.
func (w *world) replace(name string) *setup.Disk {
	w.t.Helper()
	disk := &setup.Disk{Ledger: ledger.NewDisk(1)}
	w.restartWith(name, disk)
	return disk
}

func (w *world) restartWith(name string, disk *setup.Disk) {
	w.t.Helper()
	w.Restart(name, func(o *setup.Options) { o.Disk = disk })
}

// With two nodes there is no majority, so no heir comes first.
func TestANodeWithoutItsFolderStartsTheAgentsThatWouldHaveFailedOver(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Spawn("b", "spawned", "worker", agent.Restart())
		w.Spawn("b", "declared", "worker", agent.Restart(), agent.Declared())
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

		disk := w.replace("b")
		w.awaitCount("a", "guest", 1)
		w.wantWorker("a", "spawned", "b", 0)
		w.wantWorker("a", "declared", "b", 0)
		w.wantWorker("b", "gone", "a", 1)
		wantError(t, w.Node("a").Deliver(within(t, time.Minute), "stopped", nap{}), agent.ErrUnknownName)

		w.restartWith("b", disk)
		w.wantWorker("a", "spawned", "b", 0)
		w.wantWorker("a", "guest", "b", 0)
	})
}

func TestANodeWithoutItsFolderLeavesAnAgentWithItsHeir(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		failOverToA(w, w.Kill)
		w.tell("c", "x", item{N: 1})
		w.replace("b")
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
		w.replace("b")
		w.wantWorker("b", "x", "a", 0)
	})
}
