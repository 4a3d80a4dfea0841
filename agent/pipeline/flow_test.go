package pipeline_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestResultsGoToTheReceiverOrTheSender(t *testing.T) {
	run(t, "a b", func(w *world) {
		out, client := w.Probe("b", "out"), w.Probe("b", "client")
		s := list("even@b x number@b")
		w.set("p", s)
		if n := nodetest.Ask[int](w.Society, "b", "p", Item{N: 4}); n != 4 {
			w.t.Errorf("the reply is %d", n)
		}
		client.Send("p", "text")
		if u := nodetest.Expect[agent.Undeliverable](client); !errors.Is(u.Err, agent.ErrInvalid) {
			w.t.Errorf("a wrong type came back with %v", u.Err)
		}
		s.To = "out"
		w.set("p", s)
		client.Send("p", Item{N: 1})
		client.Send("p", Item{N: 2})
		out.Expect(2)
		out.Reply("thanks")
		client.Expect("thanks")
	})
}

func TestEightWorkersAreSixTimesAsFast(t *testing.T) {
	run(t, "a", func(w *world) {
		took := func(workers, from int) time.Duration {
			w.set("p", pipeline.Settings{Stages: steps{{Stage: "slow", Workers: workers, Ordered: true}, {Stage: "keep"}}})
			began := time.Now()
			w.send(from, from+399)
			w.must(w.Node("a").Deliver(w.t.Context(), "p", Item{N: from + 399}))
			return time.Since(began)
		}
		if one, eight := took(1, 0), took(8, 400); one < 6*eight {
			w.t.Errorf("one worker took %v, and eight %v", one, eight)
		}
		w.expect(800)
	})
}

func TestWorkersKeepTheOrderOnlyIfAsked(t *testing.T) {
	for _, ordered := range []bool{true, false} {
		run(t, "a", func(w *world) {
			w.set("p", pipeline.Settings{Stages: steps{{Stage: "uneven", Workers: 8, Ordered: ordered}, {Stage: "keep"}}})
			w.send(0, 100)
			got, byNumber := w.await(100), func(a, b Item) int { return a.N - b.N }
			if slices.IsSortedFunc(got, byNumber) != ordered {
				w.t.Errorf("with ordered %v, got %v", ordered, got)
			}
			w.with(func() { slices.SortFunc(w.got, byNumber) })
			w.expect(100)
		})
	}
}

func TestABatchEndsBySizeTimeOrBytes(t *testing.T) {
	run(t, "a", func(w *world) {
		s := list("batch unbatch keep")
		s.Stages[0].Size, s.Stages[0].Within = 10, 20*time.Second
		w.set("p", s)
		began := time.Now()
		w.send(0, 25)
		if w.await(25); time.Since(began) < 20*time.Second {
			w.t.Errorf("the last batch came after %v", time.Since(began))
		}
		for n := range 2 {
			w.must(w.Node("a").Send(w.t.Context(), "p", Item{N: 25 + n, Pad: string(slices.Repeat([]byte{'p'}, 600<<10))}))
		}
		time.Sleep(time.Second)
		w.with(func() { equal(w.t, w.batches, 10, 10, 5, 2) })
	})
}

func TestAFailedItemIsADeadLetterAndTheRestGoOn(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.set("p", list("x fussy@b keep"))
		w.send(0, 5)
		equal(w.t, w.await(2), Item{N: 0, Trail: "x"}, Item{N: 4, Trail: "x"})
		dead := w.Node("b").DeadLetters()
		if len(dead) != 3 {
			w.t.Fatalf("the dead letters are %v", dead)
		}
		for i, cause := range []string{"not one", "not two", "ended its goroutine"} {
			fails(w.t, dead[i].Err, `stage "fussy" of pipeline p`)
			fails(w.t, dead[i].Err, cause)
			equal(w.t, []any{dead[i].Message()}, any(Item{N: i + 1, Trail: "x"}))
		}
		_, err := node.Ask[Item](w.t.Context(), w.Node("a"), "p", Item{N: 1})
		fails(w.t, err, "not one")
		if s := w.status().Stages[1]; s.Failures != 4 || s.Items != 6 {
			w.t.Errorf("the status is %+v", s)
		}
	})
}

func TestAResultThatFindsNoReceiverIsResentToIt(t *testing.T) {
	run(t, "a", func(w *world) {
		s := list("x")
		s.To = "late"
		w.set("p", s)
		w.must(w.Node("a").Deliver(w.t.Context(), "p", Item{}))
		late := w.Probe("a", "late")
		_, err := w.Node("a").Resend(w.t.Context(), w.Node("a").DeadLetters()[0].ID)
		w.must(err)
		late.Expect(Item{Trail: "x"})
	})
}

func TestBackPressureReachesTheSource(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.supply(1<<30, 64<<10)
		s := list("count x@b stuck keep")
		s.Stages[1].Workers = 100 // so that only the bytes hold it back
		w.set("p", s)
		time.Sleep(20 * time.Second)
		w.with(func() {
			if w.read == 0 || w.read > 100 {
				w.t.Errorf("the source has read %d items of 64 KiB", w.read)
			}
		})
		if s := w.status(); s.Bottleneck != "stuck" {
			w.t.Errorf("the status is %+v", s)
		}
	})
}

func TestTheStatusNamesTheBottleneck(t *testing.T) {
	run(t, "a b", func(w *world) {
		w.set("p", list("x slow@b keep"))
		w.send(0, 1000)
		w.await(600)
		s := w.status()
		slow := s.Stages[1]
		if s.Bottleneck != "slow" || !slow.Bottleneck || slow.Node != "b" || slow.Busy < 0.8 || slow.Rate < 800 || slow.Rate > 1001 ||
			slow.Backlog+slow.Items != 1000 || s.Stages[0].Backlog != 0 {
			w.t.Errorf("the status is %+v", s)
		}
	})
}
