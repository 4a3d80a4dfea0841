package main

import (
	"context"
	"runtime"
	"time"

	"github.com/rove-agents/rove/agent"
)

// growthWork is the trials that ask what one more agent, channel, queued
// message or node costs. They run in one process.
var growthWork = map[string]func(assignment) map[string]float64{
	"idle": idleAgents, "agents": manyAgents, "channels": manyChannels, "queued": manyQueued, "nodes": idleNodes,
}

// growthMessages is how many messages a growth trial is timed over.
const growthMessages = 2_000_000

func heap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func idleAgents(a assignment) map[string]float64 {
	s := newRove(a)
	s.start("a")
	s.settle()
	before, goroutines := heap(), runtime.NumGoroutine()
	s.spawnEchoes(a.count())
	s.settle()
	n := float64(a.count())
	return map[string]float64{"heap": (heap() - before) / n, "goroutines": float64(max(0, runtime.NumGoroutine()-goroutines)) / n}
}

// manyAgents has one sender go round all the agents, so each has a channel too.
func manyAgents(a assignment) map[string]float64 { return spread(a, 1, a.count()) }

// manyChannels has more and more senders go round the same receivers.
func manyChannels(a assignment) map[string]float64 {
	receivers := min(1000, a.count())
	return spread(a, a.count()/receivers, receivers)
}

func spread(a assignment, senders, receivers int) map[string]float64 {
	a.Trial.Senders, a.Trial.Receivers, a.Trial.Plain, a.Trial.Count = senders, receivers, true, growthMessages
	s, completed := newRove(a), make(chan struct{}, 2)
	t := newTally(a, func() { completed <- struct{}{} })
	s.start("b")
	before := heap()
	if s.spawnReceivers(t); a.Trial.Work == "channels" {
		s.settle()
		before = heap()
	}
	rate := timeStream(a, s, func() { <-completed })["rate"]
	s.settle()
	return map[string]float64{"time": 1e9 / rate, "heap": (heap() - before) / float64(senders*receivers)}
}

// manyQueued fills the channel to a blocked agent and lets it drain, again and again.
func manyQueued(a assignment) map[string]float64 {
	s, ctx := newRove(a), context.Background()
	s.start("a")
	release, handled := make(chan struct{}), 0
	s.spawn("slow", func(_ *agent.Context, msg any) error {
		if _, ok := msg.(Flat); ok {
			handled++
		} else if msg == "wait" {
			<-release
		}
		return nil
	})
	fill := func() {
		check(s.node.Send(ctx, "slow", "wait"))
		for i := range a.count() {
			check(s.node.Send(ctx, "slow", Flat{1, uint64(i), body}))
		}
	}
	drain := func() {
		release <- struct{}{}
		check(s.node.Deliver(ctx, "slow", "done"))
	}
	before := heap()
	fill()
	each := (heap() - before) / float64(a.count())
	drain()

	handled = 0
	began := time.Now()
	for range growthMessages / a.Trial.Count {
		fill()
		drain()
	}
	return map[string]float64{"time": float64(time.Since(began)) / float64(handled), "heap": each}
}
