package faults

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

// wantReturned expects a probe's message back.
func wantReturned(t *testing.T, p *nodetest.Probe, msg any, cause error) {
	t.Helper()
	u := nodetest.Expect[agent.Undeliverable](p)
	wantError(t, u.Err, cause)
	if u.Message != msg {
		t.Errorf("%v came back, want %v", u.Message, msg)
	}
}

func TestAMessageExpiresInAMailboxAndLeavesNoGap(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.Spawn("b", "slow", "worker")
		p := w.Probe("a", "p")
		p.Send("slow", nap{time.Minute / 2})
		p.Send("slow", bump{}, agent.Timeout(time.Second))
		p.Send("slow", report{})
		first, second := nodetest.Expect[any](p), nodetest.Expect[any](p)
		if _, ok := first.(tally); ok { // a reply and a return take different channels
			first, second = second, first
		}
		returned, _ := first.(agent.Undeliverable)
		wantError(t, returned.Err, agent.ErrExpired)
		if got, _ := second.(tally); got.Count != 1 {
			t.Errorf("got %+v, want a count of 1", second)
		}
	})
}

func TestOnlyATransmittedMessageHasAnUnknownOutcome(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		p, q := w.Probe("a", "p"), w.Probe("b", "q")
		p.Send("q", "first")
		q.Expect("first")
		w.Partition("b")
		p.Send("q", "transmitted", agent.Timeout(time.Second))
		wantReturned(t, p, "transmitted", agent.ErrOutcomeUnknown)

		time.Sleep(10 * time.Second) // until the connection is given up
		p.Send("q", "held", agent.Timeout(time.Second))
		wantReturned(t, p, "held", agent.ErrExpired)
		err := w.Node("a").Deliver(within(t, time.Second), "q", "awaited")
		wantError(t, err, agent.ErrTimeout)
		wantError(t, err, context.DeadlineExceeded)

		p.Send("q", "patient")
		w.Heal()
		q.Expect("patient")
		q.ExpectNothing(time.Minute)
	})
}

func TestFlushWaitsAndWithdrawTakesBack(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		p, q := w.Probe("a", "p"), w.Probe("b", "q")
		w.AwaitAgent("q", "b")
		w.Partition("b")
		time.Sleep(10 * time.Second)
		p.Send("q", 1)
		p.Send("q", 2)
		var taken []any
		var flush agent.ID
		p.Do(func(ctx *agent.Context) error {
			taken = ctx.Withdraw("q")
			err := ctx.Send("q", 3)
			flush = ctx.Flush()
			return err
		})
		if !slices.Equal(taken, []any{1, 2}) {
			t.Errorf("withdrew %v", taken)
		}
		p.ExpectNothing(time.Minute)
		w.Heal()
		p.Expect(agent.Response{ID: flush})
		q.Expect(3)
	})
}

func TestDeadLettersKeepTheirCauseAndCanBeResent(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		a, p := w.Node("a"), w.Probe("a", "p")
		for range 3 {
			p.Send("late", bump{})
		}
		for range 3 {
			wantReturned(t, p, bump{}, agent.ErrUnknownName)
		}
		letters := a.DeadLetters()
		if len(letters) != 3 || letters[0].From != "p" || letters[0].To != "late" || letters[0].Message() != (bump{}) {
			t.Fatalf("the dead letters are %+v", letters)
		}
		wantError(t, letters[0].Err, agent.ErrUnknownName, `"late"`)

		w.Spawn("b", "late", "worker")
		for _, want := range []int{2, 0} {
			if sent, err := a.Resend(t.Context(), letters[2].ID, letters[0].ID, 99); sent != want || err != nil {
				t.Fatalf("resent %d with the error %v, want %d", sent, err, want)
			}
		}
		p.Expect(1, 2)
		if left := a.DeadLetters(); len(left) != 1 || left[0].ID != letters[1].ID {
			t.Errorf("the list is left with %+v", left)
		}
	})
}

func TestTheDeadLetterListIsBoundedAndCountsAll(t *testing.T) {
	simulate(t, "a", func(t *testing.T, w *world) {
		const sent, kept = 12_000, 10_000
		for i := range sent {
			w.post("a", "nobody", i)
		}
		time.Sleep(time.Minute)
		letters := w.Node("a").DeadLetters()
		if total := w.status("a").Transport.DeadLetters; len(letters) != kept || total != sent {
			t.Fatalf("%d letters are kept of %d counted", len(letters), total)
		}
		if oldest := letters[0].Message(); oldest != sent-kept {
			t.Errorf("the oldest is %v", oldest)
		}
	})
}
