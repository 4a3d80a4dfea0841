package faults

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/rove-agents/rove/agent"
)

// The messages of a worker.
type (
	// item is one of a stream, numbered from 1 by its sender.
	item struct {
		N   int
		Pad []byte
	}
	// stream has a worker send Count items, Batch at a time with a Pause between.
	// After ErrFull it waits for Retry, if that is over a fifth of a second.
	stream struct {
		To                 string
		Count, Size, Batch int
		Pause, Retry       time.Duration
	}
	pump   struct{}
	tick   struct{}
	bump   struct{}                  // counts, and replies with the count
	report struct{}                  // replies with the tally
	block  struct{}                  // until the world's gate opens
	nap    struct{ D time.Duration } // counts, after sleeping
	toil   struct{ D time.Duration } // sleeps in the background
	grow   struct{ Bytes int }
	quit   struct{}
)

var messages = []any{item{}, stream{}, pump{}, tick{}, bump{}, report{}, block{}, nap{}, toil{}, grow{}, quit{}, tally{}}

// tally is what a worker has done.
type tally struct {
	Node                 string
	Count, Sent, Ballast int
	Faults               []string // the first few gaps, repeats and returned messages
	Toiled               string   // how its background work ended
}

// worker sends streams, and checks those that it receives.
type worker struct {
	Tally   tally
	Stream  stream
	Last    map[string]int // the last item of each sender
	Ballast []byte
	Every   time.Duration // if set, it runs a handler so often

	world *world `rove:"-"`
	copy  int    `rove:"-"` // its number in the world's ledger
}

func (w *worker) Receive(ctx *agent.Context, msg any) error {
	w.world.ledger.ran(ctx, &w.copy)
	switch m := msg.(type) {
	case agent.Started, tick:
		if w.Every > 0 {
			ctx.After(w.Every, tick{})
		}
	case item:
		w.take(ctx.Sender(), m)
	case stream:
		w.Stream = m
		return w.pump(ctx)
	case pump:
		return w.pump(ctx)
	case bump:
		w.Tally.Count++
		return ctx.Reply(w.Tally.Count)
	case report:
		w.Tally.Node, w.Tally.Ballast = ctx.Node(), len(w.Ballast)
		return ctx.Reply(w.Tally)
	case block:
		<-w.world.gate
	case nap:
		time.Sleep(m.D)
		w.Tally.Count++
	case toil:
		ctx.Go(func(work context.Context) (any, error) {
			select {
			case <-time.After(m.D):
			case <-work.Done():
			}
			return "done", work.Err()
		})
	case agent.Response:
		if w.Tally.Toiled = fmt.Sprint(m.Message); errors.Is(m.Err, agent.ErrInterrupted) {
			w.Tally.Toiled = "interrupted"
		}
	case grow:
		w.Ballast = make([]byte, m.Bytes)
	case quit:
		ctx.Stop()
	case agent.Undeliverable:
		w.fault("a %T came back from %s: %v", m.Message, m.To, m.Err)
	}
	return nil
}

func (w *worker) take(from string, m item) {
	if w.Last == nil {
		w.Last = map[string]int{}
	}
	if m.N != w.Last[from]+1 {
		w.fault("item %d of %s followed %d", m.N, from, w.Last[from])
	}
	w.Last[from] = m.N
	w.Tally.Count++
}

func (w *worker) pump(ctx *agent.Context) error {
	s, pad := w.Stream, make([]byte, w.Stream.Size)
	for range min(s.Batch, s.Count-w.Tally.Sent) {
		err := ctx.Send(s.To, item{w.Tally.Sent + 1, pad})
		if errors.Is(err, agent.ErrFull) {
			s.Pause = max(s.Retry, 200*time.Millisecond)
			break
		} else if err != nil {
			w.fault("cannot send: %v", err)
			return err
		}
		w.Tally.Sent++
	}
	if w.Tally.Sent < s.Count {
		ctx.After(s.Pause, pump{})
	}
	return nil
}

func (w *worker) fault(format string, args ...any) {
	if len(w.Tally.Faults) < 5 {
		w.Tally.Faults = append(w.Tally.Faults, fmt.Sprintf(format, args...))
	}
}

// hooked is a worker whose Snapshot and Restore first do what its world says.
type hooked struct {
	worker
}

func (h *hooked) Snapshot() ([]byte, error) {
	if err := h.world.hook("Snapshot"); err != nil {
		return nil, err
	}
	return json.Marshal(h.worker)
}

func (h *hooked) Restore(state []byte) error {
	if err := h.world.hook("Restore"); err != nil {
		return err
	}
	return json.Unmarshal(state, &h.worker)
}
