package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/pipeline"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/node"
)

const consumers, credit = 4, 1024

// inAnyOrder is [tally.count] for one stream that many share. It checks that each item comes once.
func (t *tally) inAnyOrder() func(Flat) {
	seen, count := make([]atomic.Bool, t.all+1), new(atomic.Int64)
	return func(f Flat) {
		if seen[f.Seq].Swap(true) || f.Body != body {
			fail(fmt.Errorf("%+v came twice, or changed", f))
		}
		if n := int(count.Add(1)); n == t.warm || n == t.all {
			t.complete()
		}
	}
}

func (s *roveSystem) spawnConsumers(t *tally) {
	count := t.inAnyOrder()
	for i := range consumers {
		s.spawnInterested(fmt.Sprint("consumer-", i), func(ctx *agent.Context) error {
			return queue.Listen(ctx, receiverName(0), queue.Credit(credit))
		}, count)
	}
}

// throughQueue is a stream whose receiver is a queue on the sender's node.
func throughQueue(a assignment) map[string]float64 {
	s, await, stop := joinPeer(a)
	defer stop()
	check(s.node.Spawn(context.Background(), receiverName(0), queue.Kind, queue.With(queue.Settings{Durable: a.Trial.Database != ""})))
	return timeStream(a, s, await)
}

// slowPipeline is a stream whose receiver is a pipeline, with a worker for each of the trial's receivers.
func slowPipeline(a assignment) map[string]float64 {
	workers, completed := a.Trial.Receivers, make(chan struct{}, 1)
	a.Trial.Senders, a.Trial.Receivers, a.Trial.Plain = 1, 1, true
	s, count := newRove(a), newTally(a, func() { completed <- struct{}{} }).inAnyOrder()
	s.start("a", node.WithStages(
		pipeline.Map("slow", func(_ context.Context, f Flat) (Flat, error) { time.Sleep(time.Millisecond); return f, nil }),
		pipeline.Sink("count", func(_ context.Context, f Flat) error { count(f); return nil }),
	))
	steps := []pipeline.Step{{Stage: "slow", Workers: workers}, {Stage: "count"}}
	check(s.node.SetPipeline(context.Background(), receiverName(0), pipeline.Settings{Stages: steps}))
	return timeStream(a, s, func() { <-completed })
}
