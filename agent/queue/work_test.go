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
	"github.com/rove-agents/rove/node/nodetest"
)

func TestConsumersShareByCredit(t *testing.T) {
	both(t, queue.Settings{}, func(w *world) {
		w.hire("a", "x", 1)
		w.hire("c", "y", 3)
		w.fill(20, Job{Gated: true, Takes: 100 * time.Millisecond})
		q := w.await(16, 0, 4, 0)
		w.equal(q.Consumers, []node.Consumer{{Name: "x", Credit: 1, InFlight: 1}, {Name: "y", Credit: 3, InFlight: 3}})
		close(w.gate)
		q = w.await(0, 0, 0, 0)
		w.onceEach(20)
		if byX := len(slices.DeleteFunc(w.tried(), func(t try) bool { return t.worker != "x" })); byX < 7 || byX > 11 {
			w.t.Fatal(byX)
		}
		w.equal([]any{q.Taken, q.Finished, q.Bytes, q.Durable}, []any{20, 20, 0, w.durable})

		w.must(w.Node("a").Deliver(w.t.Context(), "y", unlisten{}))
		w.until("jobs", func(q node.Queue) bool { return len(q.Consumers) == 1 })
		w.fill(3, Job{})
		w.await(0, 0, 0, 0)
		for _, try := range w.tried()[20:] {
			w.equal(try.worker, "x")
		}
	})
}

func TestPriorityDelayAndExpiry(t *testing.T) {
	both(t, queue.Settings{TTL: 20 * time.Second}, func(w *world) {
		w.put(Job{N: 1}, queue.Priority(-1))
		w.put(Job{N: 2})
		w.put(Job{N: 3}, queue.Priority(5))
		w.put(Job{N: 4}, queue.Priority(9), queue.Delay(15*time.Second))
		w.put(Job{N: 5})
		w.put(Job{N: 6}, agent.Timeout(time.Second))
		w.put(Job{N: 7}, queue.Delay(time.Hour))
		if err := w.Node("a").Deliver(w.t.Context(), "jobs", Job{}, queue.Priority(101)); !errors.Is(err, agent.ErrInvalid) {
			w.t.Fatal(err)
		}
		time.Sleep(3 * time.Second)
		if q := w.await(4, 2, 0, 1); q.Oldest < 3*time.Second || q.Oldest > 5*time.Second {
			w.t.Fatal(q.Oldest)
		}
		w.hire("c", "x", 1)
		w.await(0, 2, 0, 1)
		w.equal(w.order(), []int{3, 2, 5, 1})
		w.await(0, 0, 0, 2)
		w.equal(w.order(), []int{3, 2, 5, 1, 4})
		for _, dead := range w.browse(node.QueueSelection{Dead: true}) {
			w.equal(dead.Cause, "expired")
		}
		_, err := w.Node("c").RedriveQueue(w.t.Context(), "jobs", node.QueueSelection{})
		w.must(err)
		w.await(0, 0, 0, 0)
		w.equal(w.order()[5:], []int{6, 7})
	})
}

func TestHigherRankComesFirst(t *testing.T) {
	both(t, queue.Settings{}, func(w *world) {
		w.Spawn("a", "urgent", queue.Kind)
		w.fill(3, Job{Gated: true})
		w.hire("c", "x", 2)
		w.await(1, 0, 2, 0)
		for n := 10; n < 15; n++ {
			w.must(w.Node("a").Deliver(w.t.Context(), "urgent", Job{N: n, Takes: 100 * time.Millisecond}))
		}
		w.until("urgent", func(q node.Queue) bool { return q.InFlight == 2 })
		time.Sleep(time.Second) // for them to arrive
		close(w.gate)
		w.await(0, 0, 0, 0)
		w.equal(w.order(), []int{0, 10, 11, 12, 13, 14, 1, 2})
	})
}

func TestFailuresBackOffAndThenDie(t *testing.T) {
	both(t, queue.Settings{Attempts: 4, Backoff: time.Second, MaxBackoff: 3 * time.Second}, func(w *world) {
		w.hire("c", "x", 1)
		_, err := node.Ask[int](w.t.Context(), w.Node("a"), "jobs", Job{N: 7, Fails: 9})
		if !errors.Is(err, agent.ErrHandlerFailed) || !strings.Contains(err.Error(), "bad job") {
			w.t.Fatal(err)
		}
		tries := w.tried()
		for i, wait := range []time.Duration{time.Second, 2 * time.Second, 3 * time.Second} {
			w.equal([]any{tries[i+1].attempt, tries[i+1].at.Sub(tries[i].at).Round(time.Second)}, []any{i + 2, wait})
		}
		w.equal(w.await(0, 0, 0, 1).Retried, 3)
		dead := w.browse(node.QueueSelection{Dead: true})[0]
		w.equal([]any{dead.Message, dead.Failures, dead.From, strings.Contains(dead.Cause, "bad job")}, []any{Job{N: 7, Fails: 9}, 4, "@a", true})

		w.equal(nodetest.Ask[int](w.Society, "b", "jobs", Job{N: 4, Fails: 1, Panics: true, Reply: true}), 8)
		p := w.Probe("a", "p")
		p.Send("jobs", Job{N: 5, Reply: true})
		p.Expect(10)
	})
}

func TestFullQueue(t *testing.T) {
	send := func(w *world) *nodetest.Probe {
		p := w.Probe("a", "p")
		for n := range 5 {
			p.Send("jobs", Job{N: n})
		}
		time.Sleep(time.Second)
		return p
	}
	both(t, queue.Settings{Messages: 3}, func(w *world) {
		p := send(w)
		w.await(3, 0, 0, 0)
		w.hire("c", "x", 1)
		w.await(0, 0, 0, 0)
		p.ExpectNothing(time.Second)
		w.equal(w.order(), []int{0, 1, 2, 3, 4})
	})
	both(t, queue.Settings{Messages: 3, Full: queue.Drop}, func(w *world) {
		send(w).ExpectNothing(time.Second)
		w.equal(w.await(3, 0, 0, 0).Dropped, 2)
	})
	both(t, queue.Settings{Bytes: 800, Full: queue.Return}, func(w *world) {
		back := nodetest.Expect[agent.Undeliverable](send(w))
		w.equal([]any{back.Message, errors.Is(back.Err, agent.ErrFull), w.await(3, 0, 0, 0).Returned}, []any{Job{N: 3}, true, 2})
		if err := w.Node("a").Deliver(w.t.Context(), "jobs", Job{Padding: strings.Repeat("x", 800)}); !errors.Is(err, agent.ErrTooBig) {
			w.t.Fatal(err)
		}
	})
}

func TestCommands(t *testing.T) {
	both(t, queue.Settings{Attempts: 1, Messages: 6, DeadMessages: 4}, func(w *world) {
		ctx, n := w.t.Context(), w.Node("c")
		w.hire("c", "x", 1)
		w.fill(6, Job{Fails: 1})
		w.Await(func() error { return errUnless(len(w.Node("b").DeadLetters()) == 2) })
		w.equal(w.await(0, 0, 0, 4).Evicted, 2)
		w.must(n.Stop(ctx, "x"))
		w.until("jobs", func(q node.Queue) bool { return len(q.Consumers) == 0 })
		w.fill(3, Job{})
		w.must(w.Node("b").Deliver(ctx, "jobs", Job{N: 3}, queue.Delay(time.Hour), agent.Encrypted()))

		page, more, err := n.BrowseQueue(ctx, "jobs", node.QueueSelection{Skip: 1, Limit: 2})
		w.equal([]any{page[0].Message, page[1].Message, len(page), more, err}, []any{Job{N: 1}, Job{N: 2}, 2, true, nil})
		last := w.browse(node.QueueSelection{Skip: 3})
		w.equal([]any{len(last), last[0].Message, last[0].Delay > 59*time.Minute}, []any{1, nil, true})

		count, err := n.RedriveQueue(ctx, "jobs", node.QueueSelection{})
		w.equal([]any{count, errors.Is(err, agent.ErrFull)}, []any{2, true})
		w.await(5, 1, 0, 2)
		for _, step := range []struct {
			which node.QueueSelection
			want  int
		}{{node.QueueSelection{ID: page[0].ID}, 1}, {node.QueueSelection{Dead: true, Limit: 1}, 1}, {node.QueueSelection{}, 5}} {
			count, err = n.PurgeQueue(ctx, "jobs", step.which)
			w.equal([]any{count, err}, []any{step.want, nil})
		}
		w.equal(w.await(0, 0, 0, 1).Bytes, 0)
		if _, _, err := n.BrowseQueue(ctx, "jobs", node.QueueSelection{Limit: 1001}); !errors.Is(err, agent.ErrInvalid) {
			w.t.Fatal(err)
		}
	})
}

func errUnless(ok bool) error {
	if !ok {
		return errors.New("not yet")
	}
	return nil
}
