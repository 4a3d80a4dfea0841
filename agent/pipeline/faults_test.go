package pipeline_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/cluster"
)

func TestMovesAndADrainRepeatNoCall(t *testing.T) {
	run(t, "a b c", func(w *world) {
		w.supply(500, 0)
		s := list("count@b batch@b unbatch slow@b keep")
		s.Stages[1].Size, s.Stages[3].Workers, s.Stages[3].Ordered = 7, 2, true
		w.set("p", s)
		stages := w.status().Stages
		w.Move("p", "b")
		w.Move(stages[2].Agent, "b")
		w.await(100)
		w.Drain("b")
		w.expect(500)
		w.awaitState(pipeline.Ended)
		w.with(func() { equal(w.t, []int{w.calls, w.read}, 500, 500) })
	})
}

// awaitAll waits until the sink has had each of n items, however often.
func (w *world) awaitAll(n int) {
	w.t.Helper()
	w.Await(func() error {
		seen := map[int]bool{}
		for _, it := range w.await(0) {
			seen[it.N] = true
		}
		if len(seen) != n {
			return fmt.Errorf("the sink has had %d of %d items", len(seen), n)
		}
		return nil
	})
}

func TestAKilledNodeLosesNoItem(t *testing.T) {
	for _, text := range []string{"count uneven@b x keep", "count@b uneven keep"} {
		run(t, "a b", func(w *world) {
			w.supply(400, 0)
			w.set("p", list(text))
			w.await(200)
			w.Kill("b")
			w.AwaitMember("b", cluster.Failed)
			if s := w.status(); s.Bottleneck == "" || s.Bottleneck == "keep" {
				w.t.Errorf("the status is %+v", s)
			}
			w.Restart("b")
			w.awaitState(pipeline.Ended)
			if w.awaitAll(400); slices.ContainsFunc(w.await(0)[1:], func(it Item) bool { return it.N == 0 }) {
				w.t.Errorf("%s: the source began again", text)
			}
		})
	}
}

func TestAKilledHeadLeavesNoStages(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.must(w.Node("a").SetPipeline(w.t.Context(), "p", list("x uneven@a keep@a"), agent.On("b")))
		w.send(0, 200)
		w.await(50)
		w.Kill("b")
		w.Restart("b")
		w.awaitAll(200)
		w.awaitState(pipeline.Running)
		w.awaitStages(3)
		w.must(w.Node("a").Remove(w.t.Context(), "p"))
		w.awaitStages(0)
	})
}

func TestAStoppedStageStartsAgain(t *testing.T) {
	run(t, "a", func(w *world) {
		w.set("p", list("x uneven keep"))
		w.send(0, 200)
		w.await(50)
		w.must(w.Node("a").Stop(w.t.Context(), w.status().Stages[1].Agent))
		w.awaitAll(200)
	})
}

func TestAChangeWaitsForAFailedNodeAndTidiesUp(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.set("p", list("x@b keep"))
		w.Kill("b")
		w.send(0, 5)
		changed := make(chan error, 1)
		go func() { changed <- w.Node("a").SetPipeline(w.t.Context(), "p", list("y keep")) }()
		time.Sleep(10 * time.Second)
		w.send(5, 10)
		w.Restart("b")
		w.must(<-changed)
		equal(w.t, w.expect(10), "x", "y")
		w.awaitStages(2)
	})
}
