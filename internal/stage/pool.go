package stage

import (
	"context"
	"runtime"
	"sync"

	"github.com/rove-agents/rove/internal/ring"
)

// Pool is a protoactor dispatcher that reuses its goroutines.
//
// It has no fixed size. Whenever work is waiting, one worker is awake and on
// its way to the queue, so a function that blocks holds up nothing else. That
// worker gets a processor only when the others leave one free, which keeps the
// pool at about one worker for each processor and each blocked function.
type Pool struct {
	mu      sync.Mutex
	queue   ring.Ring[func()]
	parked  []chan struct{}
	seeking bool // a worker is on its way to the queue
	workers int
	closed  bool
	gone    chan struct{} // closed when the last worker of a closed pool ends
}

// NewPool returns a pool with no workers yet.
func NewPool() *Pool { return &Pool{gone: make(chan struct{})} }

// Throughput is part of the dispatcher interface. Rove's mailboxes bound their
// own turns.
func (*Pool) Throughput() int { return 300 }

// Schedule runs fn on a worker, unless the pool has been closed.
func (p *Pool) Schedule(fn func()) {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return
	}
	p.queue.Push(fn)
	p.unlockAndRecruit()
}

func (p *Pool) unlockAndRecruit() {
	if p.seeking || p.queue.Len() == 0 {
		p.mu.Unlock()
		return
	}
	p.seeking = true
	if last := len(p.parked) - 1; last >= 0 {
		wake := p.parked[last]
		p.parked = p.parked[:last]
		p.mu.Unlock()
		wake <- struct{}{}
		return
	}
	p.workers++
	p.mu.Unlock()
	go p.work()
}

func (p *Pool) work() {
	defer p.retire()
	wake := make(chan struct{}, 1)
	spare := 2*runtime.GOMAXPROCS(0) + 4
	for {
		p.mu.Lock()
		p.seeking = false
		for p.queue.Len() > 0 {
			fn := p.queue.Pop()
			p.unlockAndRecruit()
			fn()
			p.mu.Lock()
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

func (p *Pool) retire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.workers--; p.workers == 0 && p.closed {
		close(p.gone)
	}
}

// Close refuses further work and waits, until ctx ends, for what was scheduled.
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
