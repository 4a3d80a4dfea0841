package faults

import (
	"bytes"
	"crypto/rand"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

// besideSmallOnes runs a transfer from a to b over a link of about 25 MB/s, and
// checks that asks on that link stay prompt meanwhile.
func besideSmallOnes(w *world, transfer func() error) {
	w.t.Helper()
	const delay = 10 * time.Millisecond
	w.Spawn("b", "small", "worker")
	w.wantWorker("a", "small", "b", 0)
	w.SetLink("a", "b", nodetest.Link{Delay: delay})
	ended := make(chan error, 1)
	go func() { ended <- transfer() }()
	asks := 0
	for ; len(ended) == 0; asks++ {
		if _, err := node.Ask[int](within(w.t, 10*delay), w.Node("a"), "small", bump{}); err != nil {
			w.t.Fatalf("a small message was held up: %v", err)
		}
	}
	must(w.t, <-ended)
	if asks < 5 {
		w.t.Errorf("only %d asks ran beside the transfer", asks)
	}
}

func TestALargeMessageLetsSmallOnesPass(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		p, large := w.Probe("b", "p"), make([]byte, size(12<<20, 60<<20))
		_, _ = rand.Read(large) // it never fails
		besideSmallOnes(w, func() error { return w.Node("a").Deliver(t.Context(), "p", large) })
		if !bytes.Equal(nodetest.Expect[[]byte](p), large) {
			t.Error("the message changed on its way")
		}
	})
}

func TestALargeMessageSurvivesResetsInItsPlace(t *testing.T) {
	simulate(t, "a b", func(_ *testing.T, w *world) {
		w.Spawn("b", "sink", "worker")
		w.SetLink("a", "b", nodetest.Link{Delay: 10 * time.Millisecond})
		for i, bytes := range []int{1, size(8<<20, 30<<20), 1} {
			w.post("a", "sink", item{i + 1, make([]byte, bytes)})
		}
		for range 3 {
			time.Sleep(200 * time.Millisecond)
			w.Cut("a", "b")
		}
		w.wantWorker("a", "sink", "b", 3)
	})
}

func TestALargeStateLetsSmallMessagesPass(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		bytes := size(12<<20, 60<<20)
		w.Spawn("a", "large", "worker")
		w.tell("a", "large", grow{bytes})
		besideSmallOnes(w, func() error { return w.Node("a").Move(t.Context(), "large", "b") })
		if got := w.tally("a", "large"); got.Node != "b" || got.Ballast != bytes {
			t.Errorf("it is on %s with %d bytes", got.Node, got.Ballast)
		}
	})
}

func TestBeyondTheLimitIsErrTooBig(t *testing.T) {
	limit := size[int64](1<<20, 0) // 0 leaves the default
	simulate(t, "a b", func(t *testing.T, w *world) {
		a := w.Node("a")
		over := int(a.Limits().Message) + 1
		w.Spawn("a", "large", "worker")
		wantError(t, a.Send(t.Context(), "large", item{1, make([]byte, over)}), agent.ErrTooBig, "limits.message")

		w.tell("a", "large", item{N: 1})
		w.tell("a", "large", grow{over})
		wantError(t, w.Node("b").Move(t.Context(), "large", "b"), agent.ErrTooBig, "limits.message")
		w.wantWorker("b", "large", "a", 1)
	}, node.WithLimits(society.Limits{Message: limit}))
}
