package flows

import (
	"time"

	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// wake is the news that a stage's queue has a row, or will have.
type wake struct {
	stage   string
	class   class
	delayed bool
}

// announce wakes the nodes that serve an endpoint. This one is left out if the
// transaction that stored the row has seen to that.
func (e *Engine) announce(endpoint string, w wake, delay time.Duration, here bool) {
	if here || w.delayed {
		e.woken(w, delay)
	}
	for _, p := range e.peers.serving[endpoint] {
		e.port.wake(p.port, w, delay)
	}
}

func (e *Engine) woken(w wake, delay time.Duration) {
	switch s := e.stages[w.stage]; {
	case s == nil || s.endpoint.Topic:
	case w.delayed:
		e.desk.surveyIn(delay)
	default:
		e.stock(s, w.class)
	}
}

// signalled takes in a peer's news.
func (e *Engine) signalled(from string, s *flowpb.Signal) {
	for _, w := range s.GetWakes() {
		e.woken(wake{w.GetQueue(), classOf(w.GetInteractive()), w.GetDelay() > 0}, time.Duration(w.GetDelay()))
	}
	if p := e.heard(from); p != nil && p.live && s.GetTold() {
		p.congested = s.GetCongested()
		e.admitWaiting()
	}
}

// lookFor has the nodes that serve a stage survey their queues.
func (e *Engine) lookFor(stage string) {
	e.announce(flowing.EndpointOf(stage), wake{stage: stage, delayed: true}, 1, true)
}

// joined is the stages that have rows in transactions of the application, which does
// not say when it commits. They are looked for at intervals that double.
type joined struct {
	stages   map[string]struct{}
	interval time.Duration
	timer    *time.Timer
}

func (e *Engine) expect(stage string) {
	j := &e.desk.joined
	if j.stages == nil {
		j.stages, j.timer = map[string]struct{}{}, e.later(surveyGap, e.lookForJoined)
	} else if j.interval > surveyGap {
		j.timer.Reset(surveyGap)
	}
	j.stages[stage], j.interval = struct{}{}, surveyGap
}

func (e *Engine) lookForJoined() {
	j := &e.desk.joined
	for stage := range j.stages {
		e.lookFor(stage)
	}
	if j.interval *= 2; j.stages != nil && j.interval < sweepEvery {
		j.timer.Reset(j.interval)
	} else {
		j.stages = nil
	}
}
