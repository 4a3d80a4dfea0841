package queue_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/node"
)

// PostgreSQL goes by its own clock, so this takes a queue through its statements in real time.
func TestADurableQueueInPostgreSQL(t *testing.T) {
	ctx, w := t.Context(), &world{t: t}
	n, err := node.Start(ctx, node.WithName("a"), node.WithSingleNode(), node.WithDatabase(pgtest.URL(t)),
		node.WithKinds(w.kind()), node.WithLogger(slog.New(slog.DiscardHandler)))
	w.must(err)
	defer n.Close()
	await := func(delayed, dead int, evicted uint64) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			q, err := n.Queue(ctx, "jobs")
			if err == nil && q.Ready+q.InFlight == 0 && q.Delayed == delayed && q.Dead == dead && q.Evicted == evicted {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("%+v, %v", q, err)
			}
		}
	}
	settings := queue.With(queue.Settings{Durable: true, Attempts: 2, Backoff: time.Millisecond, DeadMessages: 2})
	w.must(n.Spawn(ctx, "jobs", queue.Kind, settings))
	for i := range 4 {
		w.must(n.Deliver(ctx, "jobs", Job{N: i, Fails: 2 * min(i, 1)}, queue.Priority(-i)))
	}
	w.must(n.Deliver(ctx, "jobs", Job{N: 9}, queue.Delay(time.Hour)))
	w.must(n.Stop(ctx, "jobs"))
	w.must(n.Spawn(ctx, "jobs", queue.Kind, settings))
	w.must(n.Spawn(ctx, "x", "worker", agent.Params(worker{Credit: 1})))
	await(1, 2, 1)
	w.equal([]any{len(w.order()), w.order()[:2]}, []any{7, []int{0, 1}})

	count, err := n.RedriveQueue(ctx, "jobs", node.QueueSelection{Limit: 1})
	w.equal([]any{count, err}, []any{1, nil})
	await(1, 2, 1)
	page, _, err := n.BrowseQueue(ctx, "jobs", node.QueueSelection{})
	w.equal([]any{len(w.order()), len(page), page[0].Message, err}, []any{9, 1, Job{N: 9}, nil})
	count, err = n.PurgeQueue(ctx, "jobs", node.QueueSelection{Dead: true})
	w.equal([]any{count, err}, []any{2, nil})
}
