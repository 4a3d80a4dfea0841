package mts

import (
	"cmp"
	"runtime"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/internal/stage"
)

// Pace says how long an aspect's wrappers on the sending side take, and so where
// the stages that it wraps run.
type Pace uint8

// The paces, slowest first. The zero value is always safe.
const (
	// Blocks puts the stages into [Lanes.Blocking].
	Blocks Pace = iota
	// Computes puts them into [Lanes.Compute].
	Computes
	// Prompt leaves them with the agents, and lets a sender take its own message
	// through a stage that is idle.
	Prompt
)

// Lanes keep slow work from the agents and from each other.
type Lanes struct {
	// Blocking is for work that waits, and Compute for work that keeps a core busy.
	Blocking, Compute Lane
}

// NewLanes returns lanes with the default limits.
func NewLanes() *Lanes {
	l := new(Lanes)
	l.setLimits(0, 0)
	return l
}

// setLimits takes [Limits.Blocking] and [Limits.Compute].
func (l *Lanes) setLimits(blocking, compute int) {
	l.Blocking.setLimit(cmp.Or(blocking, 64))
	l.Compute.setLimit(cmp.Or(compute, max(1, runtime.GOMAXPROCS(0)-1)))
}

func (l *Lanes) of(p Pace) *Lane {
	switch p {
	case Blocks:
		return &l.Blocking
	case Computes:
		return &l.Compute
	default:
		return nil
	}
}

// Lane runs a limited number of functions at once, and the rest in their order.
type Lane struct {
	mu      sync.Mutex
	waiting ring.Ring[waiter]
	usage   LaneUsage
}

type waiter struct {
	since time.Time
	start func()
}

// LaneUsage is how a lane is used, and has been since its node started.
type LaneUsage struct {
	Limit, Running, Waiting int
	// Done counts the functions that have returned. Busy is their time together,
	// and Waited the time that functions have waited for a place.
	Done         uint64
	Busy, Waited time.Duration
}

// Usage returns the lane's.
func (l *Lane) Usage() LaneUsage {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := l.usage
	u.Waiting = l.waiting.Len()
	return u
}

// Do waits for a place, and runs f in it on the caller's goroutine. A wrapper whose
// stage is in the lane has a place already, and must not wait for a second.
func (l *Lane) Do(f func()) {
	admitted := make(chan struct{})
	l.admit(func() { close(admitted) })
	<-admitted
	l.run(f)
}

// schedule runs f in the background, and holds no goroutine while it waits.
func (l *Lane) schedule(rt *stage.Runtime, f func()) {
	l.admit(func() { rt.Background(func() { l.run(f) }) })
}

func (l *Lane) admit(start func()) {
	l.mu.Lock()
	l.waiting.Push(waiter{time.Now(), start})
	l.unlockAndStart()
}

func (l *Lane) run(f func()) {
	defer func(began time.Time) {
		l.mu.Lock()
		l.usage.Running--
		l.usage.Done++
		l.usage.Busy += time.Since(began)
		l.unlockAndStart()
	}(time.Now())
	f()
}

func (l *Lane) setLimit(limit int) {
	l.mu.Lock()
	l.usage.Limit = limit
	l.unlockAndStart()
}

func (l *Lane) unlockAndStart() {
	for l.usage.Running < l.usage.Limit && l.waiting.Len() > 0 {
		w := l.waiting.Pop()
		l.usage.Running++
		l.usage.Waited += time.Since(w.since)
		l.mu.Unlock()
		w.start()
		l.mu.Lock()
	}
	l.mu.Unlock()
}

// laneDispatcher runs a stage in the lane that its aspects need at the time.
type laneDispatcher struct {
	t    *Transport
	pace func(*woven) Pace
}

func (d *laneDispatcher) Throughput() int { return d.t.cfg.Runtime.Dispatcher.Throughput() }

func (d *laneDispatcher) Schedule(turn func()) {
	cfg := &d.t.cfg
	if lane := cfg.Lanes.of(d.pace(d.t.aspects.Load())); lane != nil {
		lane.schedule(cfg.Runtime, turn)
	} else {
		cfg.Runtime.Dispatcher.Schedule(turn)
	}
}
