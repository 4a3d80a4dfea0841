package mts

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/ring"
)

// maxFailures bounds one acknowledgement. The sender asks for the rest.
const maxFailures = 64

// cursor is the receiving end of a channel. It is a state machine, under the
// lock of its inbox.
type cursor struct {
	ep      *Endpoint
	channel *Channel
	origin  string // the node where the sender was last heard
	back    *ways  // to origin

	handled  atomic.Uint64 // written by the agent, without the lock
	stored   uint64        // of a durable agent: handled at its last commit
	accepted uint64        // the highest number put into the mailbox, or skipped
	low      uint64        // the sender knows the fate of all below this
	failures []Failure
	held     ring.Ring[held]      // of a relay, from the oldest that is open
	early    map[uint64]*Envelope // those that overtook others

	idle    uint16 // long sweeps since the last frame
	dropped bool
	touched bool // the agent's own: it owes an acknowledgement
	single  bool // likewise: of one message
}

// confirm notes that the sender holds nothing below low.
func (c *cursor) confirm(low uint64) {
	if low <= c.low {
		return
	}
	c.low, c.accepted = low, max(c.accepted, low-1)
	c.dropSettled()
	for len(c.failures) > 0 && c.failures[0].Last < low {
		c.failures = c.failures[1:]
	}
	if len(c.failures) == 0 {
		c.failures = nil
	}
	if len(c.early) > 0 {
		maps.DeleteFunc(c.early, func(seq uint64, e *Envelope) bool {
			if seq < low {
				c.ep.in.count(e, -1)
			}
			return seq < low
		})
	}
}

// acceptRun puts envelopes into the mailbox for as long as each is simply the
// next, and returns the rest.
func (c *cursor) acceptRun(envelopes []*Envelope) []*Envelope {
	in := &c.ep.in
	queue, accepted := in.queue, c.accepted
	for ; c.early == nil && len(envelopes) > 0 && envelopes[0].Seq == accepted+1; envelopes = envelopes[1:] {
		in.count(envelopes[0], 1)
		queue, accepted = append(queue, mail{envelopes[0], c}), accepted+1
	}
	in.queue, c.accepted = queue, accepted
	return envelopes
}

// accept puts e into the mailbox if it is the next, keeps it if it is early, and
// reports false if it has been here before.
func (c *cursor) accept(e *Envelope) bool {
	switch {
	case e.Seq <= c.accepted:
		return false
	case e.Seq == c.accepted+1 && c.early[e.Seq] == nil:
		c.ep.in.count(e, 1)
		c.enqueue(e)
	case e.Seq-c.accepted <= uint64(c.ep.t.limits.Load().Early) && c.early[e.Seq] == nil:
		if c.early == nil {
			c.early = map[uint64]*Envelope{}
		}
		c.ep.in.count(e, 1)
		c.early[e.Seq] = e
	}
	c.closeGap()
	return true
}

func (c *cursor) closeGap() {
	for c.early != nil {
		e := c.early[c.accepted+1]
		if e == nil {
			return
		}
		if delete(c.early, e.Seq); len(c.early) == 0 {
			c.early = nil
		}
		c.enqueue(e)
	}
}

func (c *cursor) enqueue(e *Envelope) {
	c.accepted = e.Seq
	c.ep.in.queue = append(c.ep.in.queue, mail{e, c})
}

func (c *cursor) dropEarly() {
	for _, e := range c.early {
		c.ep.in.count(e, -1)
	}
	c.early = nil
}

func (c *cursor) ack() Ack {
	a := Ack{Channel: c.channel, Receiver: c.ep.incarnation, Handled: c.handled.Load()}
	ended := c.ep.in.ended
	if c.ep.hold != nil {
		a.Handled, ended = c.stored, c.ep.hold.ended
	}
	if c.held.Len() > 0 {
		a.Handled = min(a.Handled, c.held.At(0).seq-1)
	}
	// The sends of a node that left can have two heirs. One must not wait for
	// messages that the other has given up.
	a.Handled = max(a.Handled+1, c.low) - 1
	switch {
	case len(c.failures) > maxFailures:
		a.Handled = min(a.Handled, c.failures[maxFailures].First-1)
		a.Trouble = &Trouble{Failures: slices.Clone(c.failures[:maxFailures])}
	case len(c.failures) > 0 || ended:
		a.Trouble = &Trouble{Failures: slices.Clone(c.failures), Ended: ended}
	}
	return a
}

// settled reports whether the sender knows the fate of all that arrived.
func (c *cursor) settled() bool { return c.low > c.accepted }
