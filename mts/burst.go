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
	// A sender that floods many channels, at this many messages in each delay,
	// may gather for some more delays.
	floodRate, floodWaits = 512, 7
)

// burst is the messages that a sender has gathered. It is under its outbox's lock.
type burst struct {
	sends    int // since the sender's turn began, or a few turns before
	messages int
	seen     int   // how many there were at the last time-out
	waits    uint8 // time-outs that were let pass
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
	if u.due = !wait || u.messages >= burstBatch*len(u.channels); u.timer == nil && !u.due {
		u.timer = o.ep.t.cfg.Clock.AfterFunc(burstDelay, o.timeOut)
	}
	return true
}

func (o *outbox) timeOut() {
	o.mu.Lock()
	u := &o.burst
	if u.timer = nil; u.messages-u.seen >= floodRate && u.waits < floodWaits {
		u.seen, u.waits = u.messages, u.waits+1
		u.timer = o.ep.t.cfg.Clock.AfterFunc(burstDelay, o.timeOut)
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
			if e := *b.at(seq); !e.Withdrawn() {
				*batch = append(*batch, e)
			}
		}
		b.gathered = 0
		b.bill()
	}
	clear(u.channels)
	u.channels, u.messages, u.due, u.seen, u.waits = u.channels[:0], 0, false, 0, 0
	o.bill()
	o.mu.Unlock()

	if len(*batch) > 0 {
		o.queue.Enqueue(*batch)
	}
	clear(*batch)
	*batch = (*batch)[:0]
	batches.Put(batch)
}
