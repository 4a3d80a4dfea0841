package faults

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestAMoveThatCannotBeMadeSaysWhyAndLosesNothing(t *testing.T) {
	fail := func(*world) error { return errors.New("the disk is full") }
	explode := func(*world) error { panic("the disk is full") }
	exit := func(*world) error { runtime.Goexit(); return nil }
	for name, c := range map[string]struct {
		to, method string
		hook       func(*world) error
		step       string // that Status shows on a
		identity   error
		says       string
	}{
		"no such node":    {to: "z", identity: agent.ErrUnknownNode, says: `no node is named "z"`},
		"no such kind":    {to: "bare", identity: agent.ErrUnknownKind, says: `bare has no kind "hooked"`},
		"Snapshot fails":  {"b", "Snapshot", fail, "", agent.ErrRefused, "cannot save its state"},
		"Snapshot panics": {"b", "Snapshot", explode, "", agent.ErrRefused, "the disk is full"},
		"Snapshot exits":  {"b", "Snapshot", exit, "", agent.ErrRefused, "its Snapshot ended its goroutine"},
		"Snapshot hangs":  {"b", "Snapshot", (*world).hang, "its handler or its snapshot to finish", agent.ErrTimeout, "its snapshot"},
		"Restore fails":   {"b", "Restore", fail, "", agent.ErrRefused, "b cannot restore it"},
		"Restore panics":  {"b", "Restore", explode, "", agent.ErrRefused, "the disk is full"},
		"Restore exits":   {"b", "Restore", exit, "", agent.ErrRefused, "its Restore ended its goroutine"},
		"Restore hangs":   {"b", "Restore", (*world).hang, "b to restore it", agent.ErrTimeout, "b to restore it"},
	} {
		simulateCase(t, name, "a b", func(t *testing.T, w *world) {
			const count = 100
			w.Add("bare", nodetest.WithoutKinds("hooked"))
			w.forbidOverlap()
			w.Spawn("a", "x", "hooked")
			w.Spawn("b", "source", "worker")
			w.tell("b", "source", stream{To: "x", Count: count, Batch: 1, Pause: 100 * time.Millisecond})
			w.hooks.Store(c.method, func() error { return c.hook(w) })

			moved := background(func() error { return w.Node("bare").Move(t.Context(), "x", c.to) })
			if c.step != "" {
				w.awaitStep("a", c.step)
			}
			wantError(t, moved(), c.identity, "move x to "+c.to, c.says)
			w.awaitNoMoves()

			w.hooks.Clear()
			w.open()
			w.awaitCount("b", "x", count)
			w.wantWorker("b", "x", "a", count)
			w.Move("x", "b")
			w.wantWorker("a", "x", "b", count)
		})
	}
}

func TestConcurrentMovesOfOneAgentAllEnd(t *testing.T) {
	simulate(t, "a b c d", func(t *testing.T, w *world) {
		const count = 2000
		w.forbidOverlap()
		w.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: 2 * time.Millisecond})
		w.Spawn("a", "x", "worker")
		w.Spawn("b", "source", "worker")
		w.tell("b", "source", stream{To: "x", Count: count, Batch: 1, Pause: time.Millisecond})
		var moves []func() error
		for range size(2, 10) {
			for _, from := range w.Running() {
				for _, to := range w.Running() {
					moves = append(moves, background(func() error { return w.Node(from).Move(t.Context(), "x", to) }))
				}
			}
		}
		for _, moved := range moves {
			must(t, moved())
		}
		w.awaitCount("c", "x", count)
		w.AwaitAgent("x", w.tally("d", "x").Node)
		w.awaitNoMoves()
	})
}

func TestAReceiverAndItsSendersAllMove(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		const moves, batches = 100, 1000
		count, nodes, sources := batches*size(3, 100), w.Running(), numbered("source", 3)
		w.forbidOverlap()
		w.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: 3 * time.Millisecond})
		w.Spawn("a", "sink", "worker")
		for i, name := range sources {
			w.Spawn(nodes[i], name, "worker")
			w.tell("a", name, stream{To: "sink", Count: count, Size: 16, Batch: count / batches, Pause: 3 * time.Millisecond})
		}
		var wanderers []func() error
		for i, name := range append(sources, "sink") {
			wanderers = append(wanderers, background(func() (err error) {
				for n, at := 0, i; n < moves && err == nil; n++ {
					at += 1 + rand.N(2)
					err = w.Node(nodes[n%3]).Move(t.Context(), name, nodes[at%3])
				}
				return err
			}))
		}
		for _, ended := range wanderers {
			must(t, ended())
		}
		w.awaitCount("a", "sink", 3*count)
		for _, name := range sources {
			if sent := w.tally("a", name).Sent; sent != count {
				t.Errorf("%s sent %d of %d", name, sent, count)
			}
		}
	})
}

func TestAMoveWaitsForASlowHandlerUpToItsLimit(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		limit := w.Node("a").Limits().Move
		w.Spawn("a", "x", "worker")
		w.post("a", "x", nap{limit / 2})
		time.Sleep(time.Second)
		w.Move("x", "b")
		w.wantWorker("a", "x", "b", 1)

		w.post("a", "x", nap{limit * 2})
		time.Sleep(time.Second)
		wantError(t, w.Node("a").Move(t.Context(), "x", "a"), agent.ErrTimeout, "its handler", "it stays on b")
		w.wantWorker("a", "x", "b", 2)
	})
}

func TestOnlyAMoveThatIsMadeInterruptsBackgroundWork(t *testing.T) {
	for want, refusal := range map[string]error{"interrupted": nil, "done": errors.New("not now")} {
		simulateCase(t, want, "a b", func(t *testing.T, w *world) {
			w.Spawn("a", "x", "hooked")
			w.hooks.Store("Restore", func() error { return refusal })
			w.tell("a", "x", toil{time.Second})
			if err := w.Node("a").Move(t.Context(), "x", "b"); (err == nil) != (refusal == nil) {
				t.Fatalf("the move gave %v", err)
			}
			time.Sleep(2 * time.Second)
			if got := w.tally("a", "x").Toiled; got != want {
				t.Errorf("the work ended as %q", got)
			}
		})
	}
}

func TestAMoveWaitsForADiskThatRefusesWrites(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.Spawn("a", "x", "worker")
		w.hooks.Store("disk", func() error { return errors.New("no space left") })
		moved := background(func() error { return w.Node("a").Move(t.Context(), "x", "b") })
		w.awaitStep("a", "the intent to be stored")
		w.tell("b", "x", item{N: 1})
		wantError(t, moved(), agent.ErrTimeout, "the intent to be stored")
		w.hooks.Clear()
		w.Move("x", "b")
		w.wantWorker("a", "x", "b", 1)
	})
}
