package mts

import (
	"cmp"
	"slices"
	"sort"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
)

// An agent that passes mail on can acknowledge it later than it takes it, and hear
// the fate of each message that it sends. So a chain of them loses nothing to a
// crash, and its first sender is held to the pace of its last receiver.

// held is a message that has been taken, and whose fate may be open.
type held struct {
	seq     uint64
	settled bool
}

// SetRelay makes the endpoint such an agent's, before it runs. It is woken for
// every message, and never let past its pause.
func (ep *Endpoint) SetRelay() { ep.relay.Store(true) }

// Hold is [Endpoint.Done] for a message whose fate [Endpoint.Settle] will give.
func (ep *Endpoint) Hold() {
	in := &ep.in
	m := in.batch[in.next]
	in.mu.Lock()
	m.cursor.held.Push(held{seq: m.envelope.Seq})
	in.mu.Unlock()
	in.take()
}

// Settle gives the fate of a held message, from that incarnation of a sender.
func (ep *Endpoint) Settle(sender, seq uint64, err error) {
	in := &ep.in
	in.mu.Lock()
	defer in.mu.Unlock()
	c := in.cursors.Get(sender)
	if c == nil {
		return
	}
	i := 0
	if c.held.Len() > 0 && c.held.At(0).seq != seq {
		i = sort.Search(c.held.Len(), func(i int) bool { return c.held.At(i).seq >= seq })
	}
	if i == c.held.Len() || *c.held.At(i) != (held{seq: seq}) {
		return
	}
	if c.held.At(i).settled = true; err != nil {
		c.fail(seq, err)
	}
	if i == 0 {
		c.dropSettled()
		c.single = false
		in.touch(c)
	}
}

// Holding reports whether any message is held.
func (ep *Endpoint) Holding() bool {
	ep.in.mu.Lock()
	defer ep.in.mu.Unlock()
	return slices.ContainsFunc(ep.in.cursors.Values(), func(c *cursor) bool { return c.held.Len() > 0 })
}

func (c *cursor) dropSettled() {
	for c.held.Len() > 0 && (c.held.At(0).settled || c.held.At(0).seq < c.low) {
		c.held.Pop()
	}
}

// failHeld is for an agent that has stopped, whose own sends go on.
func (c *cursor) failHeld() {
	if c.held.Len() == 0 {
		return
	}
	err := fault.OutcomeUnknown.New("%s stopped while it was passing the message on", c.ep.name)
	for c.held.Len() > 0 {
		if h := c.held.Pop(); !h.settled {
			c.fail(h.seq, err)
		}
	}
}

func (c *cursor) saveHeld() (open []uint64) {
	for i := range c.held.Len() {
		if h := c.held.At(i); !h.settled {
			open = append(open, h.seq)
		}
	}
	return open
}

// fail keeps the failures in order, and joins a run of like ones.
func (c *cursor) fail(seq uint64, err error) {
	i := len(c.failures)
	if i > 0 && c.failures[i-1].Last > seq {
		i, _ = slices.BinarySearchFunc(c.failures, seq, func(f Failure, seq uint64) int { return cmp.Compare(f.First, seq) })
	}
	if i > 0 && c.failures[i-1].Last+1 == seq && c.failures[i-1].Err.Error() == err.Error() {
		c.failures[i-1].Last = seq
		return
	}
	c.failures = slices.Insert(c.failures, i, Failure{seq, seq, err})
}

// NextBy is [Endpoint.Next] for an agent that prefers some mail. Of the first limit
// messages it returns the oldest with the highest rank, and stops looking at top.
// The ranks of one sender's messages must never rise.
func (ep *Endpoint) NextBy(rank func(*Envelope) int, top, limit int) (best *Envelope, highest int) {
	in := &ep.in
	if ep.Next() == nil {
		return nil, 0
	}
	at, highest := in.next, rank(in.batch[in.next].envelope)
	if highest < top && len(in.batch)-in.next < limit {
		in.mu.Lock()
		if len(in.queue) > 0 {
			in.batch = append(slices.Delete(in.batch, 0, in.next), in.queue...)
			in.queue, in.next, at = slices.Delete(in.queue, 0, len(in.queue)), 0, 0
		}
		in.mu.Unlock()
	}
	for i := in.next + 1; i < min(len(in.batch), in.next+limit) && highest < top; i++ {
		if r := rank(in.batch[i].envelope); r > highest {
			at, highest = i, r
		}
	}
	m := in.batch[at]
	copy(in.batch[in.next+1:at+1], in.batch[in.next:at])
	in.batch[in.next] = m
	return m.envelope, highest
}

// Forward is [Endpoint.SendPayload] for a message whose fate, even a good one, comes
// by [Endpoint.Returned]. It returns the message's number.
func (ep *Endpoint) Forward(to string, p *codec.Payload, h *Header) (uint64, error) {
	e, err := ep.out.send(to, p, h, manner{tracked: true})
	if err != nil {
		return 0, err
	}
	return e.Seq, nil
}

// GiveUp returns all the messages to a receiver.
func (ep *Endpoint) GiveUp(to string) {
	o := &ep.out
	o.mu.Lock()
	defer o.unlock()
	b := o.backlogs.Get(to)
	if b == nil {
		return
	}
	before := b.bytes
	b.giveUp(func(*Envelope) bool { return true }, fault.Unreachable.New("%s is gone or cut off", to),
		fault.OutcomeUnknown.New("%s is gone or cut off; it may have handled the message first", to))
	o.resized(b, b.bytes-before)
}
