package mts

import (
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/table"
)

// inbox is the receiving ends of one agent's channels, its ReceiveLink, and the
// queue of its mailbox.
type inbox struct {
	ep *Endpoint

	mu       sync.Mutex
	cursors  table.Table[uint64, *cursor] // by the sender's incarnation
	queue    []mail
	spare    []mail
	ended    bool
	sampled  uint32       // what had been handled at the last [Transport.Load]
	received uint64       // messages that have entered the mailbox, and were not dropped from it
	added    int          // bytes from other nodes, not yet added to remote
	remote   atomic.Int64 // bytes from other nodes that wait here

	// The agent's own.
	batch   []mail
	next    int
	touched []*cursor
	freed   int
	spares  Spares
}

type mail struct {
	envelope *Envelope
	cursor   *cursor
}

// answer is an acknowledgement, to be sent once the lock is free.
type answer struct {
	to  *ways
	ack Ack
}

func (in *inbox) count(e *Envelope, sign int) {
	if e.remote {
		in.added += sign * e.Size()
	}
}

func (in *inbox) unlock() {
	added := in.added
	in.added = 0
	in.mu.Unlock()
	in.account(added)
}

func (in *inbox) account(bytes int) {
	if bytes != 0 {
		in.remote.Add(int64(bytes))
		in.ep.t.inbound.Add(int64(bytes))
	}
}

// full reports whether mail from other nodes must stay with its senders. A
// channel with a gap is let in, since only that can free what waits behind it.
func (in *inbox) full(c *cursor) bool {
	held, limit := in.ep.t.inbound.Load(), int64(in.ep.t.limits.Load().Node)
	if held <= limit || in.ep.system || c.early != nil && max(c.handled.Load()+1, c.low) > c.accepted {
		return false
	}
	return in.remote.Load() > nearlyEmpty || held > 2*limit && in.remote.Load() > 0
}

// Receive is the ReceiveLink.
func (in *inbox) Receive(f *Frame) {
	ep := in.ep
	in.mu.Lock()
	if ep.gone.Load() {
		in.mu.Unlock()
		ep.t.redirect(f.Channel, f.Origin, f.Receiver)
		return
	}
	waiting := len(in.queue)
	reply := in.receive(f)
	in.received += uint64(len(in.queue) - waiting)
	wake := len(in.queue) > waiting && (waiting == 0 || ep.relay.Load())
	in.unlock()
	if wake {
		ep.owner.Wake()
	}
	if reply.to != nil {
		ep.t.acknowledge(reply.to, reply.ack)
	}
}

func (in *inbox) receive(f *Frame) answer {
	closing := len(f.Envelopes) == 0 && f.First <= f.Low
	c := in.cursorFor(f, !closing)
	if c == nil {
		return answer{}
	}
	c.confirm(f.Low)
	if in.ended {
		return answer{c.back, c.ack()}
	}
	c.closeGap()
	if len(f.Envelopes) == 0 {
		if closing {
			return answer{}
		}
		a := c.ack()
		if c.accepted+1 < f.First && !in.full(c) {
			if a.Trouble == nil {
				a.Trouble = new(Trouble)
			}
			a.Trouble.Resend = c.accepted + 1
		}
		return answer{c.back, a}
	}
	if f.Envelopes[0].remote && in.full(c) {
		return answer{}
	}
	repeated := false
	for _, e := range c.acceptRun(f.Envelopes) {
		repeated = !c.accept(e) || repeated
	}
	if repeated && c.handled.Load() >= f.Low {
		return answer{c.back, c.ack()} // the last one was lost, or went to the sender's old node
	}
	return answer{}
}

func (in *inbox) cursorFor(f *Frame, create bool) *cursor {
	c := f.Channel.cursor.Load()
	if c == nil || c.ep != in.ep || c.dropped {
		if c = in.cursors.Get(f.Channel.Incarnation); c == nil {
			if !create {
				return nil
			}
			c = &cursor{ep: in.ep}
			in.cursors.Put(f.Channel.Incarnation, c)
			in.ep.t.sweeper.noteOpen(in.ep)
		}
		f.Channel.cursor.Store(c)
	}
	if c.back == nil || c.origin != f.Origin {
		c.origin, c.back = f.Origin, in.ep.t.waysTo(f.Origin)
	}
	if c.channel != f.Channel {
		c.channel = f.Channel
	}
	c.idle = 0
	return c
}

func (in *inbox) channels() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.cursors.Len()
}

// sweep drops the cursors that no frame can need any more, and reports whether
// any is left. A sender with open messages probes every few seconds, so one
// that stays silent in a whole society has none.
func (in *inbox) sweep(whole bool) bool {
	in.mu.Lock()
	defer in.unlock()
	for incarnation, c := range in.cursors.All() {
		if c.idle > 0 {
			c.dropEarly() // a sender that is still there sends it again
		}
		if c.idle++; !c.settled() && !whole {
			c.idle = 0
		}
		if c.idle > orphanSweeps && !c.settled() {
			// A reserved name may be a durable sender that cannot resume yet.
			if at, ok := in.ep.t.lookUp(c.channel.From); ok && (at.Incarnation == incarnation || at.Incarnation == 0 && at.Node != "") {
				c.idle = 0
			}
		}
		if c.idle > orphanSweeps || c.idle > closedSweeps && c.settled() {
			c.dropped = true
			in.cursors.Delete(incarnation)
		}
	}
	if in.spare = nil; len(in.queue) == 0 {
		in.queue = nil
	}
	return in.cursors.Len() > 0
}
