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

func TestADurableQueueOutlivesItsNode(t *testing.T) {
	one(t, queue.Settings{Durable: true, Attempts: 1}, func(w *world) {
		w.hire("c", "x", 4)
		w.fill(20, Job{Gated: true})
		w.await(16, 0, 4, 0)
		w.Kill("b")
		close(w.gate)
		for n := 20; n < 30; n++ {
			w.must(w.Node("a").Send(w.t.Context(), "jobs", Job{N: n}))
		}
		w.Await(func() error { return errUnless(len(slices.Compact(slices.Sorted(slices.Values(w.order())))) == 30) })
		if q := w.await(0, 0, 0, 0); q.Node == "b" || len(w.order()) > 34 {
			w.t.Fatal(q.Node, w.order())
		}
	})
}

func TestADurableQueueWaitsForItsDatabase(t *testing.T) {
	one(t, queue.Settings{Durable: true, Attempts: 1}, func(w *world) {
		ctx, n := w.t.Context(), w.Node("a")
		w.hire("c", "x", 2)
		w.fill(4, Job{Gated: true})
		w.await(2, 0, 2, 0)
		w.StopDatabase()
		taken := make(chan error, 1)
		go func() { taken <- n.Deliver(ctx, "jobs", Job{N: 4}) }()
		close(w.gate)
		time.Sleep(20 * time.Second) // longer than a lease
		w.Move("jobs", "c")
		time.Sleep(time.Second)
		q, err := n.Queue(ctx, "jobs")
		w.equal([]any{len(taken), q.Err, err}, []any{0, "the test has stopped the database", nil})
		if _, err := n.PurgeQueue(ctx, "jobs", node.QueueSelection{}); !errors.Is(err, agent.ErrUnreachable) {
			w.t.Fatal(err)
		}
		w.StartDatabase()
		w.must(<-taken)
		w.await(0, 0, 0, 0)
		w.onceEach(5)
	})
}

func TestADurableQueuesWorkWaitsForTheNextOfItsName(t *testing.T) {
	one(t, queue.Settings{Durable: true}, func(w *world) {
		ctx, n := w.t.Context(), w.Node("a")
		w.fill(3, Job{})
		w.must(n.Stop(ctx, "jobs"))
		w.must(n.SetQueue(ctx, "jobs", queue.Settings{Durable: true, Messages: 3, Full: queue.Return}))
		if err := n.Deliver(ctx, "jobs", Job{N: 3}); !errors.Is(err, agent.ErrFull) {
			w.t.Fatal(err)
		}
		if err := n.SetQueue(ctx, "jobs", queue.Settings{}); err == nil || !strings.Contains(err.Error(), "durable") {
			w.t.Fatal(err)
		}
		w.must(n.SetQueue(ctx, "jobs", queue.Settings{Durable: true}))
		w.put(Job{N: 3})
		w.hire("c", "x", 1)
		w.await(0, 0, 0, 0)
		w.onceEach(4)
	})
}

// A node that is cut off runs on with its copy, which still reaches the database.
func TestTwoCopiesOfADurableQueueShareItsWork(t *testing.T) {
	one(t, queue.Settings{Durable: true}, func(w *world) {
		w.hire("b", "x", 1)
		w.fill(30, Job{Gated: true, Takes: 100 * time.Millisecond})
		w.await(29, 0, 1, 0)
		w.Partition("b")
		w.hire("c", "y", 1)
		close(w.gate)
		w.await(0, 0, 0, 0)
		w.Heal()
		tries := w.tried()
		done := slices.Compact(slices.Sorted(slices.Values(w.order())))
		byX := len(slices.DeleteFunc(w.tried(), func(t try) bool { return t.worker != "x" }))
		w.equal([]any{len(done), len(tries), byX > 1 && byX < 30}, []any{30, 31, true})
	})
}
