package queue_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
)

func TestOnlyWorkThatWasBegunPaysForADeath(t *testing.T) {
	both(t, queue.Settings{Attempts: 1}, func(w *world) {
		w.hireAs("c", "x", worker{Credit: 4, Hangs: time.Hour})
		w.fill(6, Job{})
		w.await(2, 0, 4, 0)
		w.Await(func() error { return errUnless(len(w.tried()) == 1) })
		w.Partition("c")
		w.hire("a", "y", 4)
		w.await(0, 0, 0, 1)
		w.onceEach(6)
		w.equal(w.browse(node.QueueSelection{Dead: true})[0].Message, Job{N: 0})
	})
}

func TestWorkOfAStoppedOrKilledConsumerGoesOn(t *testing.T) {
	both(t, queue.Settings{Attempts: 2}, func(w *world) {
		w.hireAs("a", "x", worker{Credit: 4, Hangs: 5 * time.Second})
		w.fill(8, Job{})
		w.await(4, 0, 4, 0)
		w.Await(func() error { return errUnless(len(w.tried()) == 1) }) // or the stop overtakes all four
		w.must(w.Node("a").Stop(w.t.Context(), "x"))
		w.equal(w.await(7, 0, 0, 0).Retried <= 1, true) // one may have crossed the stop
		w.hireAs("c", "y", worker{Credit: 2, Hangs: 10 * time.Second})
		w.until("jobs", func(q node.Queue) bool { return q.InFlight > 0 })
		w.Kill("c")
		w.Restart("c")
		w.hire("a", "z", 1)
		w.await(0, 0, 0, 0)
		w.equal(slices.Compact(slices.Sorted(slices.Values(w.order()))), []int{0, 1, 2, 3, 4, 5, 6, 7})
	})
}

func TestAConsumerThatHangsLosesItsWork(t *testing.T) {
	both(t, queue.Settings{Timeout: 2 * time.Second}, func(w *world) {
		w.hireAs("c", "x", worker{Credit: 2, Hangs: 10 * time.Second})
		w.fill(4, Job{})
		w.until("jobs", func(q node.Queue) bool { return q.Retried > 0 })
		q := w.await(4, 0, 0, 0)
		w.equal([]any{q.Retried, q.Consumers[0].Stalled}, []any{1, true})
		w.hire("a", "y", 1)
		w.await(0, 0, 0, 0)
		w.until("jobs", func(q node.Queue) bool { return q.Consumers[0] == node.Consumer{Name: "x", Credit: 2} })
	})
}

func TestASlowConsumerWithMuchCreditDoesNotTimeOut(t *testing.T) {
	both(t, queue.Settings{Timeout: 400 * time.Millisecond}, func(w *world) {
		w.fill(20, Job{Takes: 200 * time.Millisecond})
		w.hire("c", "x", 16)
		w.await(0, 0, 0, 0)
		w.onceEach(20)
	})
}

func TestMovesLoseAndRepeatNothing(t *testing.T) {
	both(t, queue.Settings{Attempts: 1, Messages: 100}, func(w *world) {
		const jobs = 300
		w.hire("c", "x", 8)
		w.put(Job{N: jobs, Fails: 1})
		w.put(Job{N: jobs + 1}, queue.Delay(4*time.Second))
		for n := range jobs {
			w.must(w.Node("a").Send(w.t.Context(), "jobs", Job{N: n, Takes: 10 * time.Millisecond}))
			if n%50 == 25 {
				w.Move("jobs", []string{"a", "c", "b"}[n/50%3])
				time.Sleep(100 * time.Millisecond)
			}
		}
		w.must(w.Node("a").Restart(w.t.Context(), "jobs"))
		w.Drain("b")
		q := w.await(0, 0, 0, 1)
		w.onceEach(jobs + 2)
		w.equal([]any{q.Taken, q.Finished, q.Retried, q.Bytes}, []any{jobs + 2, jobs + 1, 0, 0})
	})
}

func TestAConsumerThatMovesKeepsItsWork(t *testing.T) {
	both(t, queue.Settings{Attempts: 1}, func(w *world) {
		w.hire("c", "x", 8)
		w.fill(30, Job{Takes: 200 * time.Millisecond})
		for _, to := range []string{"a", "b", "c"} {
			w.Move("x", to)
			time.Sleep(1500 * time.Millisecond)
		}
		w.await(0, 0, 0, 0)
		w.onceEach(30)
	})
}

func TestAFullMemoryQueueMovesAndItsStopLeavesDeadLetters(t *testing.T) {
	one(t, queue.Settings{Bytes: 1 << 30, Full: queue.Drop}, func(w *world) {
		w.fill(600, Job{Padding: strings.Repeat("x", 1000)})
		w.Move("jobs", "c")
		q, err := w.Node("a").Queue(w.t.Context(), "jobs")
		w.equal([]any{q.Ready + int(q.Dropped), q.Ready > 200, q.Bytes <= 256<<10, err}, []any{600, true, true, nil})
		w.must(w.Node("a").Stop(w.t.Context(), "jobs"))
		dead := w.Node("c").DeadLetters()
		w.equal([]any{len(dead), errors.Is(dead[0].Err, agent.ErrStopped)}, []any{q.Ready, true})
	})
}

func TestBadSettingsAreRefused(t *testing.T) {
	one(t, queue.Settings{}, func(w *world) {
		for key, s := range map[string]queue.Settings{
			"attempts: ": {Attempts: 1001}, "full: ": {Full: "spill"}, "messages: ": {Messages: -1},
			"max_backoff: ": {Backoff: time.Minute, MaxBackoff: time.Second},
		} {
			if err := w.Node("a").Spawn(w.t.Context(), "bad", queue.Kind, queue.With(s)); !errors.Is(err, agent.ErrInvalid) || !strings.Contains(err.Error(), key) {
				w.t.Errorf("%s%v", key, err)
			}
		}
		if _, err := (queue.Settings{Bytes: 60 << 20}).Resolve(64 << 20); err == nil || !strings.HasPrefix(err.Error(), "bytes: ") {
			w.t.Error(err)
		}
	})
}
