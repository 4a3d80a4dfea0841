package mts

import (
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/ring"
)

// Channels have no timers of their own. A short tick serves those that have
// messages, and a long sweep reclaims the rest. Both count their own runs and
// not the time, so a process that was suspended does not wake to find its
// cursors expired and old frames waiting in its sockets.
const (
	tickEvery   = 100 * time.Millisecond
	probeTicks  = 16 // the longest wait between probes; the first comes after two
	stallTicks  = 10 // until a paused sender is excused
	silentTicks = 50 // until a sender stops waiting for a verdict on an expired message

	sweepEvery   = 10 * time.Second
	idleSweeps   = 1   // until an unused channel is closed
	closedSweeps = 7   // until its cursor is dropped: longer than a link may hold a frame
	orphanSweeps = 360 // until the cursor of a sender that vanished is dropped
	endedSweeps  = 3   // for which a stopped agent's endpoint answers its senders
	maxEnded     = 1 << 15
)

type sweeper struct {
	t *Transport

	mu          sync.Mutex
	busy        []*Endpoint
	ticking     []*Endpoint // those that the running tick has taken from busy
	open        []*Endpoint
	ended       ring.Ring[endedEndpoint]
	sweeps      int
	tick, sweep clock.Timer
	stopped     bool
}

type endedEndpoint struct {
	ep    *Endpoint
	sweep int
}

func (s *sweeper) noteBusy(ep *Endpoint) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy = append(s.busy, ep)
	s.arm()
}

func (s *sweeper) noteOpen(ep *Endpoint) {
	if ep.open.Swap(true) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, ep)
	s.arm()
}

func (s *sweeper) noteEnded(ep *Endpoint) {
	s.mu.Lock()
	s.ended.Push(endedEndpoint{ep, s.sweeps})
	s.arm()
	var oldest *Endpoint
	if s.ended.Len() > maxEnded {
		oldest = s.ended.Pop().ep
	}
	s.mu.Unlock()
	if oldest != nil {
		s.bury(oldest)
	}
}

// bury forgets a stopped agent's endpoint, unless it still has messages to deliver.
func (s *sweeper) bury(ep *Endpoint) {
	if ep.out.channels() == 0 {
		ep.Leave()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended.Push(endedEndpoint{ep, s.sweeps})
}

func (s *sweeper) busyEndpoints() []*Endpoint {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.ticking, s.busy)
}

func (s *sweeper) arm() {
	if s.stopped {
		return
	}
	if s.tick == nil && len(s.busy) > 0 {
		s.tick = s.t.cfg.Clock.AfterFunc(tickEvery, s.runTick)
	}
	if s.sweep == nil && len(s.open)+s.ended.Len() > 0 {
		s.sweep = s.t.cfg.Clock.AfterFunc(sweepEvery, s.runSweep)
	}
}

func (s *sweeper) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	for _, timer := range []clock.Timer{s.tick, s.sweep} {
		if timer != nil {
			timer.Stop()
		}
	}
}

func (s *sweeper) runTick() {
	s.mu.Lock()
	s.ticking, s.busy = s.busy, nil
	s.mu.Unlock()

	now := s.t.cfg.Clock.Now().UnixNano()
	var still []*Endpoint
	for _, ep := range s.ticking {
		if ep.out.tick(now) {
			still = append(still, ep)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy, s.ticking, s.tick = append(still, s.busy...), nil, nil
	s.arm()
}

func (s *sweeper) runSweep() {
	s.mu.Lock()
	s.sweeps++
	open := s.open
	s.open = nil
	var due []*Endpoint
	for s.ended.Len() > 0 && s.ended.At(0).sweep+endedSweeps < s.sweeps {
		due = append(due, s.ended.Pop().ep)
	}
	s.ended.Shrink()
	s.mu.Unlock()

	for _, ep := range due {
		s.bury(ep)
	}
	whole := s.t.cfg.Whole()
	for _, ep := range open {
		ep.open.Store(false)
		if sending, receiving := ep.out.sweep(), ep.in.sweep(whole); sending || receiving {
			s.noteOpen(ep)
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.sweep = nil
	s.arm()
}
