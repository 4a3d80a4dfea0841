package mts

import (
	"math"
	"sync/atomic"
	"time"
)

// pressure decides when a sender is paused. It is under its outbox's lock.
//
// A sender is paused when its channels hold more than a soft limit. It goes on
// when they are down to a quarter, or at the next tick that finds them below it.
// If they stop shrinking, the receiver may be paused too, waiting for this sender.
// So the sender is excused, until its backlog has doubled. Meanwhile it is paced
// by the channels that do move.
type pressure struct {
	bytes    int // of the channels to other agents
	excused  int
	pacer    *backlog // a moving channel that an excused sender has filled
	unbilled int      // bytes that the node's count does not have yet
	stalled  uint8    // ticks since a paused sender's backlog last shrank
	running  bool     // it has sent much, while the node had room
	paused   bool
	over     atomic.Bool   // the limit was exceeded at the last send
	room     chan struct{} // closed at the next progress
}

// softLimit is small while the node is half full, so that its senders together
// stop short of its hard limit. One that was let past that before goes on to its
// own limit: a few long runs make larger batches than many short ones.
func (o *outbox) softLimit() int {
	p, limits := &o.pressure, o.ep.t.limits.Load()
	soft := limits.Channel / 16
	if held := int(o.ep.t.outbound.Load()); held <= limits.Node/2 {
		p.running = !p.paused && p.bytes > nearlyEmpty/2
	} else if !p.running || held > limits.Node/4*3 {
		soft = min(soft, nearlyEmpty/2)
	}
	return soft + p.excused
}

// room returns how many bytes can be sent to others before any limit matters.
func (o *outbox) room() int {
	p, t := &o.pressure, o.ep.t
	if o.ep.system {
		return math.MaxInt
	}
	room := min(t.limits.Load().Channel-p.bytes, t.limits.Load().Node-int(t.outbound.Load())-p.unbilled)
	if !p.over.Load() {
		room = min(room, o.softLimit()-p.bytes)
	}
	return room
}

// resized accounts for a change in the bytes of b.
func (o *outbox) resized(b *backlog, by int) {
	if by == 0 {
		return
	}
	if o.ep.hold != nil {
		o.noteChange(b, by)
	}
	p := &o.pressure
	p.unbilled += by
	if b.To != o.ep.name { // pausing an agent would not help its mail to itself
		p.bytes += by
	}
	if by > 0 {
		if !o.ep.system && !p.over.Load() && p.bytes > o.softLimit() {
			p.over.Store(true)
		}
		o.pace(b)
		return
	}
	b.bill()
	o.bill()
	p.stalled, p.excused = 0, min(p.excused, 2*p.bytes)
	b.noteProgress()
	o.news = o.news || o.watchful || o.ep.spilling() != nil
	if p.paused && p.bytes <= (o.softLimit()+3*p.excused)/4 && !o.pacerHolds(4) {
		o.resume()
	}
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
	if h := o.ep.hold; h != nil && h.writing || o.ep.relay.Load() { // it does not wait in a cycle
		p.stalled = 0
	} else if p.stalled++; p.stalled >= stallTicks {
		p.stalled, p.excused = 0, 2*p.bytes
		o.noteStall()
	}
	if b := p.pacer; b != nil && b.quiet >= stallTicks { // while another channel trickles, no stall would show that
		b.motion, p.pacer = stuck, nil
	}
	if p.bytes <= o.softLimit() && !o.pacerHolds(1) {
		p.excused = max(p.excused, o.stuckBytes()) // or the other channels would have only what these leave
		o.resume()
	}
}

func (o *outbox) stuckBytes() (bytes int) {
	for _, b := range o.busy {
		if b.quiet >= stallTicks && b.To != o.ep.name {
			bytes += b.bytes
		}
	}
	return bytes
}

func (o *outbox) resume() {
	o.pressure.paused, o.pressure.pacer, o.news = false, nil, true
	o.pressure.over.Store(false)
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
	if !p.paused && (p.bytes > o.softLimit() || o.pacerHolds(1)) {
		p.paused, p.running, p.stalled = true, false, 0
	}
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

// Quiet returns about how long none of the messages to a receiver has met its fate.
func (ep *Endpoint) Quiet(to string) time.Duration {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	if b := ep.out.backlogs.Get(to); b != nil {
		return b.pending().Quiet
	}
	return 0
}

// Outstanding returns the bytes of the messages to others whose fate is open.
func (ep *Endpoint) Outstanding() int {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return ep.out.pressure.bytes
}

// Marks returns the last number of each channel that has messages.
func (ep *Endpoint) Marks() map[string]uint64 {
	ep.refill(true)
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
// deletes the passed marks that it comes to, so that asking again is cheap.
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
