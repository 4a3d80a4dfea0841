package faults

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's identity, unless that is nil, and its text.
func wantError(t *testing.T, err, identity error, phrases ...string) {
	t.Helper()
	if err == nil || identity != nil && !errors.Is(err, identity) {
		t.Fatalf("got the error %v, want one that is %v and says %q", err, identity, phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

// background starts f, and returns a function that waits for its result.
func background(f func() error) (result func() error) {
	ended := make(chan error, 1)
	go func() { ended <- f() }()
	return sync.OnceValue(func() error { return <-ended })
}

// heap returns the live heap of the whole process, in megabytes.
func heap() float64 {
	synctest.Wait() // for the agents whose timers are due at this very moment
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / 1e6
}

// tell has an agent handle a message, from a node.
func (w *world) tell(from, to string, msg any) {
	w.t.Helper()
	ctx, cancel := context.WithTimeout(w.t.Context(), w.Timeout)
	defer cancel()
	must(w.t, w.Node(from).Deliver(ctx, to, msg))
}

// post only queues the message.
func (w *world) post(from, to string, msg any) {
	w.t.Helper()
	must(w.t, w.Node(from).Send(w.t.Context(), to, msg))
}

// tally asks a worker for its own, which must show no faults.
func (w *world) tally(from, name string) tally {
	w.t.Helper()
	got := nodetest.Ask[tally](w.Society, from, name, report{})
	if len(got.Faults) > 0 {
		w.t.Fatalf("%s: %s", name, strings.Join(got.Faults, "; "))
	}
	return got
}

// wantWorker checks where a worker runs, and that it has kept its count.
func (w *world) wantWorker(from, name, on string, count int) {
	w.t.Helper()
	if got := w.tally(from, name); got.Node != on || got.Count != count {
		w.t.Fatalf("%s is on %s with a count of %d, want on %s with %d", name, got.Node, got.Count, on, count)
	}
	// A kill before the question is acknowledged would put it to the next incarnation too.
	synctest.Wait()
}

// awaitCount waits until a worker has counted exactly so far.
func (w *world) awaitCount(from, name string, count int) {
	w.t.Helper()
	w.Await(func() error {
		if got := w.tally(from, name).Count; got != count {
			return fmt.Errorf("%s has counted %d, want %d", name, got, count)
		}
		return nil
	})
}

func (w *world) status(on string) node.Status {
	w.t.Helper()
	status, err := w.Node(on).Status(w.t.Context())
	must(w.t, err)
	return status
}

// awaitStep waits until a node shows a move that waits for something.
func (w *world) awaitStep(on, waitsFor string) {
	w.t.Helper()
	w.Await(func() error {
		moves := w.status(on).Moves
		for _, m := range moves {
			if m.WaitsFor == waitsFor {
				return nil
			}
		}
		return fmt.Errorf("no move on %s waits for %s: %+v", on, waitsFor, moves[:min(len(moves), 3)])
	})
}

func (w *world) awaitNoMoves() {
	w.t.Helper()
	w.Await(func() error {
		for _, on := range w.Running() {
			if moves := w.status(on).Moves; len(moves) > 0 {
				return fmt.Errorf("%s has %d open moves, such as %+v", on, len(moves), moves[0])
			}
		}
		return nil
	})
}

// setLinks gives the network one quality between all running nodes.
func (w *world) setLinks(link nodetest.Link) {
	nodes := w.Running()
	for i, a := range nodes {
		for _, b := range nodes[:i] {
			w.SetLink(a, b, link)
		}
	}
}

// numbered returns the names that a society file's count gives.
func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return names
}
