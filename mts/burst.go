package mts

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/clock"
)

// A sender's first few messages each go down the stations at once. When it goes
// on sending, its messages gather in their channels and go down together: when
// its turn ends, when its channels have a full batch each, or after burstDelay
// should its handler block.
const (
	burstFrom  = 8
	burstBatch = 256
	burstDelay = time.Millisecond
	// A flood over many channels may wait longer: about as long as it would take to
	// transmit its messages one by one, up to floodDelay.
	delayEach, floodDelay = 10 * time.Microsecond, 50 * time.Millisecond
	// burstRoom is the most bytes that a burst takes between two looks at the limits.
	burstRoom = 16 << 10
	longAck   = 32 // messages
)

// burst is the messages that a sender has gathered. It is under its outbox's lock.
type burst struct {
	sends    int // since the sender's turn began, or a few turns before
	messages int
	room     int           // bytes that it can take without meeting any limit
	waited   time.Duration // by the time-outs so far
	channels []*backlog
	timer    clock.Timer
	due      bool
	open     atomic.Bool // there is something to do at the end of the turn
}

var batches = sync.Pool{New: func() any { return new([]*Envelope) }}

// gather reports whether e, the newest message of b, is to wait for others.
func (o *outbox) gather(b *backlog, e *Envelope) bool {
	if b.To == o.ep.name {
		return false // so that an agent which drives itself can go on with its turn
	}
	u := &o.burst
	if u.sends++; u.sends == burstFrom/2 {
		u.open.Store(true)
	}
	// Callers outside any agent have no turns. For them a burst is a channel
	// that is behind, and one who waits for an answer is not kept waiting.
	wait := u.sends > burstFrom
	if o.ep.shared {
		wait = b.queue.Len() > burstFrom && e.Header().Request == 0
	}
	if !wait && u.messages == 0 {
		return false
	}
	if b.gathered == 0 {
		u.open.Store(true)
		b.gathered = e.Seq
		u.channels = append(u.channels, b)
	}
	u.messages++
	u.room = min(burstRoom, o.room())
	if u.due = !wait || u.messages >= burstBatch*len(u.channels); u.timer == nil && !u.due {
		u.timer = o.ep.t.cfg.Clock.AfterFunc(burstDelay, o.timeOut)
	}
	return true
}

// extends reports whether e can follow what b has gathered with nothing to decide.
func (o *outbox) extends(b *backlog, e *Envelope) bool {
	u := &o.burst
	return e.Size() <= u.room && b.gathered != 0 && b.listed && !o.ended && !o.frozen && u.messages+1 < burstBatch*len(u.channels) &&
		(!o.ep.shared || b.queue.Len() >= burstFrom && e.header.Load() == nil)
}

// putOff leaves a long acknowledgement for the end of the burst that b is in.
// Applied now, it would hold the lock for long enough to put the sender to sleep.
func (o *outbox) putOff(b *backlog, a Ack) bool {
	if o.burst.messages == 0 || b.gathered == 0 || a.Trouble != nil || a.Receiver != b.receiver || a.Handled < b.low+longAck {
		return false
	}
	b.heard = max(b.heard, a.Handled)
	return true
}

func (o *outbox) timeOut() {
	o.mu.Lock()
	u := &o.burst
	u.timer, u.waited = nil, max(u.waited, burstDelay)
	if more := min(time.Duration(u.messages)*delayEach, floodDelay) - u.waited; more >= burstDelay {
		u.waited += more
		u.timer = o.ep.t.cfg.Clock.AfterFunc(more, o.timeOut)
		o.mu.Unlock()
		return
	}
	o.unlockAndRelease()
}

// endTurn passes on what the agent has gathered.
func (o *outbox) endTurn() {
	u := &o.burst
	if !u.open.Load() {
		return
	}
	o.mu.Lock()
	u.sends = 0
	u.open.Store(false)
	if u.timer != nil {
		u.timer.Stop()
		u.timer = nil
	}
	o.unlockAndRelease()
}

func (o *outbox) unlockAndRelease() {
	u := &o.burst
	if u.messages == 0 {
		o.mu.Unlock()
		return
	}
	batch, _ := batches.Get().(*[]*Envelope)
	for _, b := range u.channels {
		for seq, next := max(b.gathered, b.low), b.next(); seq < next; seq++ {
			if e := b.at(seq); !e.withdrawn() {
				*batch = append(*batch, e.envelope)
			}
		}
		if b.heard != 0 && !b.closed && !o.frozen {
			o.apply(b, Ack{Receiver: b.receiver, Handled: b.heard})
		}
		b.gathered, b.heard = 0, 0
		b.bill()
	}
	clear(u.channels)
	u.channels, u.messages, u.room, u.due, u.waited = u.channels[:0], 0, 0, false, 0
	o.bill()
	o.unlock()

	if len(*batch) > 0 {
		o.queue.enter(*batch)
	}
	clear(*batch)
	*batch = (*batch)[:0]
	batches.Put(batch)
}
