package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func (w *world) setSoon(stages, to string) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Minute)
	defer cancel()
	s := list(stages)
	s.To = to
	w.must(w.Node("a").SetPipeline(ctx, "p", s))
}

func TestAPipelineCanBeEditedAwayFromAFunctionThatHangs(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.set("p", list("stuck@b keep"))
		w.send(0, 3)
		time.Sleep(time.Second)
		w.setSoon("x keep", "")
		w.send(3, 4)
		if got, dead := w.await(1), w.Node("b").DeadLetters(); got[0].N != 3 || len(dead) != 3 {
			t.Errorf("the sink has %v, and the dead letters are %v", got, dead)
		}
	})
}

func TestAPipelineCanBeEditedAwayFromAReceiverThatIsGone(t *testing.T) {
	run(t, "a b c", func(w *world) {
		w.Probe("b", "gone")
		heir := w.Probe("c", "heir")
		w.setSoon("x", "gone")
		w.Kill("b")
		w.send(0, 1)
		w.setSoon("x", "heir")
		w.send(1, 2)
		if heir.Expect(Item{N: 1, Trail: "x"}); len(w.Node("a").DeadLetters()) != 1 {
			t.Errorf("the dead letters are %v", w.Node("a").DeadLetters())
		}
	})
}

func TestRepliesKeepTheirOrderThroughAChange(t *testing.T) {
	run(t, "a b c", func(w *world) {
		caller := w.Probe("c", "caller")
		w.set("p", list("number@b"))
		w.SetLink("b", "c", nodetest.Link{Delay: 200 * time.Millisecond})
		caller.Send("p", Item{N: 0})
		time.Sleep(time.Millisecond)
		w.set("p", list("number@a"))
		caller.Send("p", Item{N: 1})
		caller.Expect(0, 1)
	})
}

func TestAShutdownLetsAStageFinishWhatItHolds(t *testing.T) {
	run(t, "a b c", func(w *world) {
		w.set("p", list("x@b sluggish@c keep@c"))
		w.send(0, 10)
		time.Sleep(50 * time.Millisecond)
		w.Shutdown("b")
		w.Restart("b")
		time.Sleep(5 * time.Second)
		w.expect(10)
	})
}

func TestAnItemThatWouldGoRoundThroughARouteFails(t *testing.T) {
	run(t, "a", func(w *world) {
		w.setSoon("x", "r")
		w.Spawn("a", "r", route.Kind, agent.Params(map[string]string{"Spec": `{"policy": "round_robin", "targets": ["p"]}`}))
		w.must(w.Node("a").Deliver(w.t.Context(), "r", Item{}))
		if !slices.ContainsFunc(w.Node("a").DeadLetters(), func(d node.DeadLetter) bool { return errors.Is(d.Err, agent.ErrInvalid) }) {
			t.Errorf("the dead letters are %v", w.Node("a").DeadLetters())
		}
	})
}
