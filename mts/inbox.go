package mts

import (
	"slices"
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

// Next returns the oldest message in the mailbox, or nil. It stays the oldest
// until [Endpoint.Done]. After nil, the agent is woken for the next message.
func (ep *Endpoint) Next() *Envelope {
	in := &ep.in
	if in.next == len(in.batch) {
		in.mu.Lock()
		if cap(in.batch) > cap(in.spare) {
			in.spare = in.batch[:0]
		}
		in.batch, in.next = nil, 0
		if len(in.queue) > 0 {
			in.batch, in.queue, in.spare = in.queue, in.spare, nil
		}
		in.mu.Unlock()
		if len(in.batch) == 0 {
			return nil
		}
	}
	return in.batch[in.next].envelope
}

// Done records the fate of the message that [Endpoint.Next] returned, whose
// envelope must not be used afterwards.
func (ep *Endpoint) Done(err error) {
	in := &ep.in
	m := in.batch[in.next]
	if err != nil {
		in.mu.Lock()
		m.cursor.fail(m.envelope.Seq, err)
		in.mu.Unlock()
	}
	m.cursor.single = !m.cursor.touched && !m.envelope.Header().Receipt
	in.take()
	in.touch(m.cursor)
}

// take removes the oldest message from the mailbox.
func (in *inbox) take() {
	m := in.batch[in.next]
	in.batch[in.next] = mail{}
	in.next++
	seq := m.envelope.Seq
	if m.envelope.remote {
		if in.freed += m.envelope.Size(); in.ep.t.recycles.Load() {
			in.spares.add(m.envelope)
		}
	}
	m.cursor.handled.Store(seq) // from here on a local envelope is its sender's again
}

func (in *inbox) touch(c *cursor) {
	if !c.touched {
		c.touched = true
		in.touched = append(in.touched, c)
	}
}

// Acknowledge ends a turn of the agent: it passes on what the agent has sent, and
// tells the senders of all that is done. A durable agent's commit does both.
func (ep *Endpoint) Acknowledge() {
	in := &ep.in
	if ep.hold == nil {
		ep.out.endTurn()
		for i, c := range in.touched {
			in.touched[i], c.touched = nil, false
			in.acknowledge(c, c.single)
		}
		in.touched = in.touched[:0]
	}
	in.account(-in.freed)
	in.freed = 0
	in.spares.share()
}

func (in *inbox) acknowledge(c *cursor, single bool) {
	in.mu.Lock()
	to, a := c.back, c.ack()
	in.mu.Unlock()
	a.Single = single
	in.ep.t.acknowledge(to, a)
}

// empty removes and returns all mail. It is called by the agent, with the lock.
func (in *inbox) empty() []mail {
	all := slices.Concat(in.batch[in.next:], in.queue)
	in.batch, in.next, in.queue, in.spare = nil, 0, nil, nil
	in.received -= uint64(len(all))
	for _, m := range all {
		in.count(m.envelope, -1)
	}
	for _, c := range in.cursors.All() {
		c.dropEarly()
	}
	return all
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
