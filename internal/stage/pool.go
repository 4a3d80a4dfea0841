package stage

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/ring"
)

// Pool is a protoactor dispatcher that reuses its goroutines.
//
// It has no fixed size. Whenever work is waiting, one worker is awake and on
// its way to the queue, so a function that blocks holds up nothing else. That
// worker gets a processor only when the others leave one free, which keeps the
// pool at about one worker for each processor and each blocked function.
//
// Waking a thread costs more than a short turn does. So when functions follow
// each other one at a time, as in a conversation, the worker that would be woken
// for each stands by instead, and looks every standByTime that they still do.
type Pool struct {
	mu       sync.Mutex
	queue    ring.Ring[func()]
	taken    uint64 // how many functions have left the queue
	latest   uint64 // the number of the last of them while it runs, or 0
	parked   []chan struct{}
	seeking  bool          // a worker is on its way to the queue
	since    uint64        // what taken was when it set out
	standBy  chan struct{} // wakes the worker that stands by
	expected bool          // another goroutine is about to help
	workers  int
	closed   bool
	gone     chan struct{} // closed when the last worker of a closed pool ends
}

const (
	standByTime = 200 * time.Microsecond
	// standByAfter is how many functions others must have taken while a worker
	// was on its way, or standing by, for it to be not needed.
	standByAfter = 3
)

// NewPool returns a pool with no workers yet.
func NewPool() *Pool { return &Pool{gone: make(chan struct{})} }

// Throughput is part of the dispatcher interface. Rove's mailboxes bound their
// own turns.
func (*Pool) Throughput() int { return 300 }

// Schedule runs fn on a worker, unless the pool has been closed and has run dry.
func (p *Pool) Schedule(fn func()) {
	p.mu.Lock()
	if p.closed && p.workers == 0 { // until then, a turn that is ending may need another
		p.mu.Unlock()
		return
	}
	p.queue.Push(fn)
	p.unlockAndRecruit()
}

// Blocking says that the calling function is about to take long.
func (p *Pool) Blocking() {
	p.mu.Lock()
	p.latest = 0
	p.unlockAndRecruit()
}

// keepsUp reports whether the worker that began last can be left to take what waits.
func (p *Pool) keepsUp() bool { return p.latest != 0 && p.queue.Len() <= 1 }

func (p *Pool) unlockAndRecruit() {
	if p.seeking || p.queue.Len() == 0 || p.standBy != nil && p.keepsUp() || p.expected && p.queue.Len() == 1 {
		p.mu.Unlock()
		return
	}
	p.seeking, p.since = true, p.taken
	wake := p.standBy
	if last := len(p.parked) - 1; wake == nil && last >= 0 {
		wake, p.parked = p.parked[last], p.parked[:last]
	}
	if p.standBy = nil; wake == nil {
		p.workers++
		go p.work()
	}
	p.mu.Unlock()
	if wake != nil {
		wake <- struct{}{}
	}
}

func (p *Pool) work() {
	defer p.retire()
	wake := make(chan struct{}, 1)
	spare := 2*runtime.GOMAXPROCS(0) + 4
	for {
		p.mu.Lock()
		for p.seeking = false; p.taken-p.since >= standByAfter && p.keepsUp() && !p.closed; {
			p.stand(wake)
		}
		for p.queue.Len() > 0 {
			fn := p.queue.Pop()
			p.taken++
			number := p.taken
			p.latest = number
			p.unlockAndRecruit()
			fn()
			if p.mu.Lock(); p.latest == number {
				p.latest = 0
			}
			if p.seeking && p.workers-len(p.parked) > spare {
				break // or each preemption of a busy pool would add a worker
			}
		}
		p.queue.Shrink()
		if p.closed || len(p.parked) >= spare {
			p.mu.Unlock()
			return
		}
		p.parked = append(p.parked, wake)
		p.mu.Unlock()
		<-wake
	}
}

// stand waits for standByTime, or until the worker is recruited. It is called
// with the lock, and returns with it.
func (p *Pool) stand(wake chan struct{}) {
	p.standBy, p.since = wake, p.taken
	p.mu.Unlock()
	timer := time.NewTimer(standByTime)
	defer timer.Stop()
	select {
	case <-wake:
	case <-timer.C:
		if p.mu.Lock(); p.standBy == wake {
			p.standBy = nil
			return
		}
		p.mu.Unlock()
		<-wake
	}
	p.mu.Lock()
	p.seeking = false
}

func (p *Pool) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers--; p.workers == 0 && p.closed {
		close(p.gone)
	}
}

// Close waits, until ctx ends, for what was scheduled and for what that schedules.
func (p *Pool) Close(ctx context.Context) error {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		if p.workers == 0 {
			close(p.gone)
		}
		for _, wake := range p.parked {
			wake <- struct{}{}
		}
		p.parked = nil
	}
	p.mu.Unlock()
	select {
	case <-p.gone:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
