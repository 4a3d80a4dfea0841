package main

import (
	"context"
	"fmt"
	"time"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// levelWait bounds the wait for a node's tables to empty. A small scale, as in the
// test, shortens it, and then measures whatever there is.
const levelWait = time.Minute

// isSlow reports whether a trial takes minutes. It then runs in the first round only.
func (t trial) isSlow() bool { return t.Work == "put away beside a tenth" }

// putAwayBesideATenth runs the smaller trial in another process at the same time.
// Neither is timed, and most of the smaller one is waiting.
func putAwayBesideATenth(a assignment) map[string]float64 {
	tenth := a
	tenth.Trial.Work, tenth.Trial.Count = "put away", a.Trial.Count/10
	other := must(start(context.Background(), tenth))
	figures := putAway(a)
	var small map[string]float64
	check(other.read(&small))
	check(other.stop())
	for name, value := range small {
		figures[name+" with a tenth"] = value
	}
	return figures
}

// putAway has one node send an item to each of many on-demand agents, and host
// them. It reports the heap once they are put away and the node has closed its
// idle channels to them, which takes 10 to 20 s. Most of that is the node's fixed
// 16 MiB floor, so the growth since before the first item is the harder test.
func putAway(a assignment) map[string]float64 {
	s, ctx := newRove(a), context.Background()
	s.startDurable("a", node.WithSociety(fmt.Sprint("carts", a.Trial.Count)),
		node.WithOnDemand(society.OnDemand{Prefix: "cart/", Kind: "register", Durable: true, Idle: 100 * time.Millisecond}))
	name := func(i int) string { return fmt.Sprint("cart/", i) }
	before := heap()
	inParallel(a.count(), func(i int) { check(s.node.Deliver(ctx, name(i), Flat{1, 1, body}.item())) })

	deadline := time.Now().Add(time.Duration(float64(levelWait) * min(1, a.Scale)))
	for ; ; time.Sleep(100 * time.Millisecond) {
		status := must(s.node.Status(ctx))
		if status.Database.Agents == 0 && status.Transport.Backlogs+status.Transport.DestinationQueues == 0 {
			break
		} else if time.Now().After(deadline) {
			if a.Scale >= 1 {
				fail(fmt.Errorf("after %v the node still holds %+v", levelWait, status))
			}
			break
		}
	}
	after := levelHeap(time.Duration(float64(time.Second) * min(1, a.Scale)))
	for i := 0; i < a.count(); i += max(1, a.count()/100) {
		s.expectCount(name(i), 1)
	}
	return map[string]float64{"heap": after, "growth": after - before}
}

// levelHeap waits until the heap has stopped falling, since the actors of closed
// channels end a little after they have left the tables.
func levelHeap(step time.Duration) float64 {
	for last := heap(); ; {
		time.Sleep(step)
		now := heap()
		if now > 0.995*last {
			return now
		}
		last = now
	}
}
