package main

import (
	"context"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

const (
	fanOutTopic = "bench.items"
	// freshTopics is how many publications matching is timed over, each on a topic of its own.
	freshTopics = 500_000
	// patternsEach is well within what one agent may subscribe to.
	patternsEach = 5000
)

// spawnInterested returns once every node knows what begin has subscribed or listened to.
func (s *roveSystem) spawnInterested(name string, begin func(*agent.Context) error, receive func(Flat)) {
	announced := make(chan error)
	s.spawn(name, func(ctx *agent.Context, msg any) error {
		if f, ok := asFlat(msg); ok {
			receive(f)
		} else if r, ok := msg.(agent.Response); ok {
			announced <- r.Err
		} else if _, ok := msg.(agent.Started); ok {
			check(begin(ctx))
			must(ctx.Announce())
		}
		return nil
	})
	check(<-announced)
}

// serveMessaging is serve for a topic or a queue.
func (s *roveSystem) serveMessaging(t *tally) string {
	if s.start("b"); s.Trial.Work == "queue" {
		s.spawnConsumers(t)
		return s.node.GossipAddress()
	}
	for i := range s.Trial.Receivers {
		s.spawnInterested(receiverName(i), func(ctx *agent.Context) error { return ctx.Subscribe("bench.*") }, func(f Flat) { t.count(i, f) })
	}
	return s.node.GossipAddress()
}

// joinPeer starts the trial's other process, and a node beside it. await returns when a stream is complete.
func joinPeer(a assignment) (s *roveSystem, await, stop func()) {
	s = newRove(a)
	a.Peer = true
	peer := must(start(context.Background(), a))
	var address string
	check(peer.read(&address))
	s.start("a", node.WithJoin(address))
	return s, func() { check(peer.read(new(bool))) }, func() { check(peer.stop()) }
}

// publishing is a system whose one sender publishes what would go to each receiver in turn.
type publishing struct{ *roveSystem }

func (s publishing) stream(plans []*plan) {
	if _, exists := s.node.Lookup("publisher"); !exists {
		p := plan{receivers: 1}
		s.spawn("publisher", func(ctx *agent.Context, msg any) error {
			until, ok := msg.(int)
			if !ok {
				return nil
			}
			if p.until = until; p.next(func(_ int, f Flat) { check(ctx.Publish(fanOutTopic, f.item())) }) {
				return ctx.Send(ctx.Name(), msg)
			}
			return nil
		})
	}
	check(s.node.Send(context.Background(), "publisher", plans[0].until/s.Trial.Receivers))
}

func fanOut(a assignment) map[string]float64 {
	s, await, stop := joinPeer(a)
	defer stop()
	return timeStream(a, publishing{s}, await)
}

// matching publishes each message on a new topic, so that none finds its subscribers
// in the node's cache. One pattern matches them all. The others share their first
// word, and branch off at each place where a search looks.
func matching(a assignment) map[string]float64 {
	s, ctx := newRove(a), context.Background()
	s.start("a")
	unrelated := []string{"orders.c%d.paid", "orders.*.s%d", "orders.c%d.>"}
	for first := 0; first < a.count(); first += patternsEach {
		s.spawnInterested(fmt.Sprint("bystander-", first), func(ctx *agent.Context) error {
			for i := first; i < min(first+patternsEach, a.count()); i++ {
				check(ctx.Subscribe(fmt.Sprintf(unrelated[i%len(unrelated)], i)))
			}
			return nil
		}, func(f Flat) { fail(fmt.Errorf("a bystander got %+v", f)) })
	}
	a.Trial.Senders, a.Trial.Receivers, a.Trial.Count = 1, 1, freshTopics
	completed := make(chan struct{}, 1)
	t := newTally(a, func() { completed <- struct{}{} })
	s.spawnInterested("subscriber", func(ctx *agent.Context) error { return ctx.Subscribe("orders.*.paid") }, func(f Flat) { t.count(0, f) })
	publish := func(from, until int) time.Duration {
		runtime.GC()
		began := time.Now()
		for i := from + 1; i <= until; i++ {
			check(s.node.Publish(ctx, "orders.n"+strconv.Itoa(i)+".paid", Flat{1, uint64(i), body}))
		}
		<-completed
		return time.Since(began)
	}
	publish(0, t.warm)
	return map[string]float64{"time": float64(publish(t.warm, t.all)) / float64(t.all-t.warm)}
}
