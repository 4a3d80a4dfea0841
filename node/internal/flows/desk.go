package flows

import (
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/ring"
)

const (
	// Workers wait while results of so many bytes are uncommitted, and a stage's while the hooks
	// of so many of its attempts are running. Those may be waiting for other stages.
	maxUncommitted, maxHooked = 64 << 20, 4096
	// surveyGap is the least time between two surveys.
	surveyGap = 2 * time.Millisecond
)

// desk is what waits for the clerk. It is under the engine's lock.
type desk struct {
	stir   chan struct{}
	relief sync.Cond // for workers, when it may no longer be full

	// inUse says that the node has needed the database, and database is its id once it is open.
	inUse    bool
	database uint64
	problem  error // why the last transaction failed

	results ring.Ring[*result]
	bytes   int // of those, and of the batch that is being committed
	busy    bool
	aside   int

	hungry  map[*stage]struct{} // stocked, and may have room
	overdue map[*stage]struct{} // a delay or a lease of theirs has ended
	leased  map[*job]struct{}   // until their results are submitted
	gone    []string            // owners whose leases are to be ended
	swept   bool                // those of this node's earlier runs have been

	// Suspects run one at a time, so that a crash is held against the right one.
	suspects ring.Ring[*job]
	accused  *job

	surveyAt, surveyed, tendAt time.Time
	joined                     joined
}

func (d *desk) init(lock sync.Locker) {
	d.stir, d.relief.L = make(chan struct{}, 1), lock
	d.hungry, d.overdue, d.leased = map[*stage]struct{}{}, map[*stage]struct{}{}, map[*job]struct{}{}
}

func (d *desk) wake() {
	select {
	case d.stir <- struct{}{}:
	default:
	}
}

func (d *desk) add(r *result) {
	if r.job != nil {
		d.forget(r.job)
	}
	d.results.Push(r)
	d.bytes, d.inUse = d.bytes+r.bytes, true
	d.wake()
}

// forget ends the renewals of a job's lease.
func (d *desk) forget(j *job) {
	if delete(d.leased, j); d.accused == j {
		d.accused = nil
		d.wake()
	}
}

func (d *desk) want(s *stage) {
	d.hungry[s] = struct{}{}
	d.wake()
}

// surveyIn has the clerk look at the queues after a time, unless it will sooner.
func (d *desk) surveyIn(wait time.Duration) {
	at := time.Now().Add(wait)
	if soonest := d.surveyed.Add(surveyGap); at.Before(soonest) {
		at = soonest
	}
	if at.Before(d.surveyAt) {
		d.surveyAt = at
		d.wake()
	}
}
