package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/rove-agents/rove/agent"
)

// timePauses moves the echo to and fro while an agent makes round trips to it
// without rest. A move's pause is the first trip that is answered from the new
// node, or the one before if that was longer.
func (s *roveSystem) timePauses() map[string]float64 {
	paused := make(chan time.Duration, 1)
	var began time.Time
	var previous time.Duration
	last := Flat{Sender: 1}
	s.spawn("caller", func(ctx *agent.Context, msg any) error {
		now := time.Now()
		if answer, ok := asFlat(msg); ok {
			if answer.Seq != last.Seq+1 {
				return fmt.Errorf("trip %d was answered by %+v", last.Seq+1, answer)
			} else if answer.Sender != last.Sender {
				paused <- max(previous, now.Sub(began))
			}
			last, previous = answer, now.Sub(began)
		}
		began = now
		return ctx.Send("echo", Flat{1, last.Seq + 1, body}.item())
	})
	pauses := make([]time.Duration, s.count())
	for i := range pauses {
		time.Sleep(2 * time.Millisecond)
		check(s.node.Move(context.Background(), "echo", []string{"a", "b"}[i%2]))
		pauses[i] = <-paused
	}
	return percentiles(pauses)
}

func (s *roveSystem) timeDrain() map[string]float64 {
	s.spawnEchoes(s.count())
	s.settle()
	began := time.Now()
	check(s.node.Evacuate(context.Background()))
	took := time.Since(began)
	if check(s.node.Sync(context.Background())); s.node.Count("a") != 0 || s.node.Count("b") != s.count()+1 {
		fail(fmt.Errorf("after the drain a has %d agents and b has %d", s.node.Count("a"), s.node.Count("b")))
	}
	return map[string]float64{"rate": float64(s.count()) / took.Seconds()}
}

// timeJoin reports on the node's own start, which waits for the peer's names.
func (s *roveSystem) timeJoin() map[string]float64 {
	if known := s.node.Count("b"); known != s.count() {
		fail(fmt.Errorf("the new node knows %d names of %d", known, s.count()))
	}
	s.settle()
	runtime.GC()
	rest := time.Duration(float64(3*time.Second) * min(1, s.Scale))
	time.Sleep(rest / 3)
	before := cpuTime()
	time.Sleep(rest)
	return map[string]float64{"time": s.joined.Seconds() * 1e3, "cpu": 100 * (cpuTime() - before).Seconds() / rest.Seconds()}
}
