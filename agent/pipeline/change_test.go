package pipeline_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestEachItemPassesThroughOneArrangement(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.SetLink("a", "b", nodetest.Link{Delay: time.Millisecond})
		for i, text := range []string{"x@b batch unbatch slow y keep", "y slow@b batch unbatch x keep", "z@b keep@b"} {
			s := list(text)
			for j := range s.Stages {
				if s.Stages[j].Stage == "batch" {
					s.Stages[j].Size, s.Stages[j].Within = 7, time.Hour
				}
			}
			w.set("p", s)
			w.send(100*i, 100*i+100)
		}
		equal(w.t, w.expect(300), "xy", "yx", "z")
		w.awaitStages(2)
	})
}

func TestASourceKeepsItsPlaceThroughChangesAndEnds(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.supply(600, 0)
		w.set("p", list("count@b x uneven y keep"))
		w.await(10)
		w.Set(society.TypePipeline, "p", "{stages: [{stage: count}, {stage: y}, {stage: uneven, workers: 2, ordered: true}, {stage: x}, {stage: keep}]}", "a")
		w.awaitState(pipeline.Ended)
		w.set("p", list("count z keep"))
		equal(w.t, w.expect(600), "xy", "yx")
		fails(w.t, w.Node("a").Deliver(w.t.Context(), "p", Item{}), `it has the source "count"`)
	})
}

func TestAPipelineAsAStageIsFollowed(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.must(w.Node("a").SetPipeline(w.t.Context(), "inner", list("x y"), agent.On("b")))
		w.set("p", list(">inner@b z >inner keep"))
		w.send(0, 10)
		w.set("inner", list("y"))
		w.awaitStages(4)
		w.send(10, 20)
		equal(w.t, w.expect(20), "xyzxy", "yzy")
		fails(w.t, w.Node("a").SetPipeline(w.t.Context(), "inner", list("number")), `"z" takes pipeline_test.Item, but "number" gives int`)
		fails(w.t, w.Node("a").SetPipeline(w.t.Context(), "inner", list("x >p")), "inner")
	})
}

func TestTheOldArrangementGoesOnUntilTheNewCanStart(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.Restart("a", node.WithStages(marking("w")))
		w.set("p", list("x keep"))
		fails(w.t, w.Node("a").SetPipeline(w.t.Context(), "p", list("w@b keep")), `node b has no stage "w"`)
		w.send(0, 5)
		if s := w.status(); s.State != pipeline.Running || s.Problem == "" {
			w.t.Errorf("the status is %+v", s)
		}
		w.awaitStages(2)

		w.Kill("b")
		w.AwaitMember("b", cluster.Failed)
		ctx, cancel := context.WithTimeout(w.t.Context(), 3*time.Second)
		defer cancel()
		err := w.Node("a").SetPipeline(ctx, "p", list("y w@b keep"))
		if fails(w.t, err, `waiting for stage "w" on node b`); !errors.Is(err, agent.ErrTimeout) {
			w.t.Errorf("%v is no time-out", err)
		}
		w.send(5, 10)
		w.Restart("b", node.WithStages(marking("w")))
		w.awaitState(pipeline.Running)
		w.send(10, 15)
		equal(w.t, w.expect(15), "x", "yw")
	})
}

func TestWhatDoesNotFitIsRefused(t *testing.T) {
	run(t, "a", func(w *world) {
		w.set("from", list("count keep"))
		w.set("texts", list("unbatch"))
		with := func(text, to string, step pipeline.Step) pipeline.Settings {
			s := list(text)
			s.Stages, s.To = append(s.Stages, step), to
			return s
		}
		for want, s := range map[string]pipeline.Settings{
			`1 to 64 stages, not 0`:                       {},
			`unknown stage "slwo"`:                        list("slwo"),
			`"x" takes pipeline_test.Item, but "number"`:  list("number x"),
			`but "batch" gives []pipeline_test.Item`:      list("batch keep"),
			`"count" is a source`:                         list("x count keep"),
			`"x" follows the sink "drop"`:                 list("number drop x"),
			`the results of "x" go nowhere`:               list("count x"),
			`in "from", stages.0.stage: "count"`:          list(">from"),
			`nowhere`:                                     list(">nowhere"),
			`"texts" takes []pipeline_test.Item, but "x"`: with("", "texts", pipeline.Step{Stage: "x"}),
			`"from" has a source`:                         with("", "from", pipeline.Step{Stage: "x"}),
			`leaves nothing to send`:                      with("", "out", pipeline.Step{Stage: "keep"}),
			`is a batch, which has only one`:              with("", "", pipeline.Step{Stage: "batch", Workers: 2}),
			`keeps the order only with one worker`:        with("", "", pipeline.Step{Stage: "keep", Workers: 2, Ordered: true}),
			`"x" is a map, not a batch`:                   with("", "", pipeline.Step{Stage: "x", Size: 2}),
			`can have 1 to 1024, not -1`:                  with("x", "", pipeline.Step{Stage: "x", Workers: -1}),
			`either a stage or a pipeline`:                with("", "", pipeline.Step{}),
		} {
			fails(w.t, w.Node("a").SetPipeline(w.t.Context(), "p", s), want)
		}
		for _, s := range []pipeline.Settings{list("x >p"), with("", "p", pipeline.Step{Stage: "x"})} {
			if w.Node("a").SetPipeline(w.t.Context(), "p", s) == nil {
				w.t.Errorf("the cycle in %v was taken", s)
			}
		}
		if left := w.Node("a").Agents("p"); len(left) > 0 {
			w.t.Errorf("%v have started", left)
		}
	})
}

func TestAFaultyStageKeepsANodeFromStarting(t *testing.T) {
	for want, stages := range map[string][]pipeline.Stage{
		"its function is nil":     {pipeline.Map[int, int]("m", nil)},
		"gives the interface":     {pipeline.Map("m", func(context.Context, int) (any, error) { return 0, nil })},
		`two stages are named`:    {marking("x"), marking("x")},
		"not made by package":     {{}},
		`stage "s": `:             {pipeline.Source("s", func(context.Context, *chan int) ([]int, error) { return nil, nil })},
		`stage "": the name is e`: {marking("")},
	} {
		_, err := node.Check(node.WithStages(stages...))
		fails(t, err, want)
	}
	if _, err := node.Check(node.WithName("a"), node.WithStages(marking("x")), node.WithMessages(agent.Named("item", Item{}))); err != nil {
		t.Errorf("an item with a wire name of its own: %v", err)
	}
}

func TestAChangeDoesNotWaitForALongBacklog(t *testing.T) {
	run(t, "a", func(w *world) {
		w.supply(1<<30, 0)
		w.set("p", list("count sluggish keep"))
		time.Sleep(10 * time.Second)
		s, began := list("count sluggish keep"), time.Now()
		s.Stages[1].Workers = 8
		if w.set("p", s); time.Since(began) > 8*time.Second {
			w.t.Errorf("the change took %v", time.Since(began))
		}
		time.Sleep(10 * time.Second)
		if s := w.status().Stages[1]; s.Rate < 75 {
			w.t.Errorf("eight workers of 100 ms each have %+v", s)
		}
	})
}
