package mts

import "sync/atomic"

// pressure decides when a sender is paused. It is under its outbox's lock.
//
// A sender is paused while its channels hold more than a soft limit. If they
// then stop shrinking, the receiver may be paused too, waiting for this sender.
// So the sender is excused, until its backlog has doubled.
type pressure struct {
	bytes    int // of the channels to other agents
	excused  int
	unbilled int   // bytes that the node's count does not have yet
	stalled  uint8 // ticks since a paused sender's backlog last shrank
	paused   bool
	over     atomic.Bool   // the limit was exceeded at the last send
	room     chan struct{} // closed at the next progress
}

func (o *outbox) overSoftLimit() bool {
	t := o.ep.t
	soft := t.limits.Channel / 16
	if int(t.outbound.Load()) > t.limits.Node/2 {
		soft = min(soft, nearlyEmpty/2)
	}
	return o.pressure.bytes > soft+o.pressure.excused
}

// resized accounts for a change in the bytes of b.
func (o *outbox) resized(b *backlog, by int) {
	if by == 0 {
		return
	}
	p := &o.pressure
	p.unbilled += by
	if b.To != o.ep.name { // pausing an agent would not help its mail to itself
		p.bytes += by
	}
	if by > 0 {
		if !o.ep.system && !p.over.Load() && o.overSoftLimit() {
			p.over.Store(true)
		}
		return
	}
	b.bill()
	o.bill()
	p.stalled, p.excused = 0, min(p.excused, 2*p.bytes)
	o.news = o.news || o.watchful || p.paused && !o.overSoftLimit()
	if p.room != nil {
		close(p.room)
		p.room = nil
	}
}

// bill brings the node's count up to date. All senders share it, so a burst
// adds to it once.
func (o *outbox) bill() {
	if p := &o.pressure; p.unbilled != 0 {
		o.ep.t.outbound.Add(int64(p.unbilled))
		p.unbilled = 0
	}
}

func (o *outbox) checkStall() {
	p := &o.pressure
	if !p.paused {
		return
	}
	if p.stalled++; p.stalled >= stallTicks {
		p.stalled, p.excused = 0, 2*p.bytes
	}
	o.news = o.news || !o.overSoftLimit()
}

// Paused reports whether the agent should take no message now, because of what
// it has sent. If so, it is woken when that changes.
func (ep *Endpoint) Paused() bool {
	return ep.out.pressure.over.Load() && ep.out.stillPaused()
}

func (o *outbox) stillPaused() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	p := &o.pressure
	p.paused = o.overSoftLimit()
	p.over.Store(p.paused)
	return p.paused
}

// Progress returns a channel that is closed when one of the endpoint's messages
// next meets its fate.
func (ep *Endpoint) Progress() <-chan struct{} {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	if ep.out.pressure.room == nil {
		ep.out.pressure.room = make(chan struct{})
	}
	return ep.out.pressure.room
}

// Outstanding returns the bytes of the messages to others whose fate is open.
func (ep *Endpoint) Outstanding() int {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return ep.out.pressure.bytes
}

// Marks returns the last number of each channel that has messages.
func (ep *Endpoint) Marks() map[string]uint64 {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	marks := map[string]uint64{}
	for _, b := range ep.out.busy {
		if b.queue.Len() > 0 {
			marks[b.To] = b.next() - 1
		}
	}
	return marks
}

// Passed reports whether every message up to the marks has met its fate. It
// deletes the marks for which that is so.
func (ep *Endpoint) Passed(marks map[string]uint64) bool {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	for to, mark := range marks {
		if b := ep.out.backlogs.Get(to); b != nil && b.low <= mark {
			return false
		}
		delete(marks, to)
	}
	return true
}

// WatchProgress says whether to wake the agent whenever a message meets its fate.
func (ep *Endpoint) WatchProgress(on bool) {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	ep.out.watchful = on
}

// Withdraw takes back, and returns, the messages to a receiver that have never
// been transmitted.
func (ep *Endpoint) Withdraw(to string) (taken []*Envelope) {
	o := &ep.out
	o.mu.Lock()
	defer o.unlock()
	if b := o.backlogs.Get(to); b != nil {
		before := b.bytes
		b.withdraw(func(e *Envelope) bool {
			if e.Seq > b.exposed {
				taken = append(taken, e)
			}
			return e.Seq > b.exposed
		})
		o.resized(b, b.bytes-before)
	}
	return taken
}
