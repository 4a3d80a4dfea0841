package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/mts"
)

// churn sends count messages between agents that are new, move, are asked and stop.
func churn(w *world, round, pairs, count int) {
	w.t.Helper()
	nodes := w.Running()
	sources, sinks := numbered(fmt.Sprint("source", round), pairs), numbered(fmt.Sprint("sink", round), pairs)
	for i := range pairs {
		w.Spawn(nodes[i%3], sources[i], "worker")
		w.Spawn(nodes[(i+1)%3], sinks[i], "worker")
		w.post("a", sources[i], stream{To: sinks[i], Count: count / pairs, Size: 32, Batch: count / pairs / 4, Pause: time.Second})
	}
	for i := range pairs {
		w.Move(sinks[i], nodes[(i+2)%3])
		w.Move(sources[i], nodes[(i+1)%3])
		bumpAll(w, "b", []string{"resident"}, round*pairs+i+1)
	}
	w.Move("resident", nodes[round%3])
	time.Sleep(5 * time.Second)
	for i := range pairs {
		w.awaitCount("c", sinks[i], count/pairs)
		w.post("a", sinks[i], quit{})
		must(w.t, w.Node("b").Stop(w.t.Context(), sources[i]))
	}
}

// tables is the size of all that one node can show.
type tables struct {
	mts.Usage
	Moves, Names, Actors int
}

func allTables(w *world) (all [3]tables) {
	for i, name := range w.Running() {
		status := w.status(name)
		all[i] = tables{status.Transport, len(status.Moves), len(w.Node(name).Agents("")), 0}
		for _, part := range w.Node(name).ActorSystem().ProcessRegistry.LocalPIDs.LocalPIDs {
			all[i].Actors += part.Count()
		}
	}
	return all
}

func TestHeapAndTablesStayLevelUnderChurn(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		rounds, pairs, count := size(12, 51), size(20, 500), size(8000, 200_000)
		w.Spawn("c", "resident", "worker")
		time.Sleep(5 * time.Minute)
		idle, before := allTables(w), heap()

		// The heap rises and falls with the links' name tables, which start afresh
		// each minute, so its peaks are compared: in the second quarter, and the last.
		var heaps [2]float64
		for round := range rounds {
			churn(w, round, pairs, count)
			time.Sleep(30 * time.Second)
			if quarter := 4 * round / rounds; quarter%2 == 1 {
				heaps[quarter/2] = max(heaps[quarter/2], heap())
			}
		}
		time.Sleep(5 * time.Minute)
		after := heap()
		t.Logf("%d messages, %d names: heap %.1f MB before, %.1f half-way, %.1f at the end, %.1f at rest",
			rounds*count, 2*rounds*pairs, before, heaps[0], heaps[1], after)
		if heaps[1] > heaps[0]+2 || after > before+8 { // the links' buffers and the registries' maps keep about 5 MB
			t.Error("the heap is not level")
		}
		if now := allTables(w); now != idle {
			t.Errorf("the tables were\n%+v, and are now\n%+v", idle, now)
		}
	})
}
