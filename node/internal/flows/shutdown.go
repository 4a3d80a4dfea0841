package flows

import (
	"context"
	"fmt"
	"time"
)

const (
	// lookEvery is how often a shutdown looks whether the engine is idle.
	lookEvery = 5 * time.Millisecond
	// A shutdown waits for so long for the commit that gives back what still runs, and
	// a close for stages to return.
	lastCommitWait, stageWait = 2 * time.Second, time.Second
)

// Shutdown takes no more messages, and lets the stages that are running finish for
// up to grace. Other nodes are given the rest. The error says what will be lost.
func (e *Engine) Shutdown(ctx context.Context, grace time.Duration) error {
	e.mu.Lock()
	opened := e.opened
	e.leaving = true
	e.reconsider()
	e.mu.Unlock()
	if !opened {
		return nil
	}
	e.cfg.Advertise()
	d, m := &e.desk, &e.memory
	committed := func() bool { return d.results.Len() == 0 && !d.busy || d.problem != nil }
	e.await(ctx, grace, func() bool { return len(d.leased)+d.aside == 0 && committed() && len(m.jobs) == len(m.parked) })

	e.mu.Lock()
	for j := range d.leased {
		j.lose()
		e.submit(&result{job: j, fate: untried})
	}
	e.mu.Unlock()
	e.await(ctx, lastCommitWait, committed)

	e.mu.Lock()
	defer e.mu.Unlock()
	if len(m.jobs) > 0 {
		return fmt.Errorf("%d non-persistent messages of flows are lost", len(m.jobs))
	}
	return nil
}

// await returns once met, which is called with the lock, says so, or after limit.
func (e *Engine) await(ctx context.Context, limit time.Duration, met func() bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for ctx.Err() == nil && e.ctx.Err() == nil {
		e.mu.Lock()
		ok := met()
		if e.mu.Unlock(); ok {
			return
		}
		time.Sleep(lookEvery)
	}
}

// Halt ends the engine as a crash would: it begins no further commit.
func (e *Engine) Halt() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.halt()
	e.desk.relief.Broadcast()
}

// Close halts the engine, and waits briefly for its goroutines. A stage that never
// returns keeps its own.
func (e *Engine) Close() error {
	e.Halt()
	ended := make(chan struct{})
	go func() {
		e.group.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(stageWait):
	}
	return nil
}
