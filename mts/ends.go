package mts

import "time"

// SendingEnd is a channel that has messages, as its sender's node sees it.
type SendingEnd struct {
	Pending
	// Type is that of the oldest message that is not known to be handled, or "".
	Type string
	// Silent is about how long the receiver's node has not answered. It is asked every 1.6 s.
	Silent time.Duration
	// Withheld says that the oldest message may not be transmitted yet, and
	// Uncommitted that a commit of its durable sender is to come.
	Withheld, Uncommitted bool
	// Full says that the channel holds enough to pause its sender.
	Full bool
}

// ReceivingEnd is a channel as its receiver's node sees it.
type ReceivingEnd struct {
	From, Node  string
	Incarnation uint64
	// Waiting messages are in the mailbox, and Next is the number of the oldest.
	Waiting int
	Next    uint64
}

// Ends is all of an agent's channels at about one moment.
type Ends struct {
	Out []SendingEnd
	In  []ReceivingEnd
	// Handled counts the agent's messages on this node, and Waiting those in its mailbox.
	Handled uint64
	Waiting int
	Paused  bool
}

// Ends may be called by anyone, and does not wait for the agent.
func (ep *Endpoint) Ends() (e Ends) {
	o, in := &ep.out, &ep.in
	o.mu.Lock()
	e.Paused = o.pressure.paused
	for _, b := range o.backlogs.All() {
		e.Out = append(e.Out, b.end(0))
	}
	o.mu.Unlock()

	in.mu.Lock()
	defer in.mu.Unlock()
	e.Handled, e.Waiting = in.counts()
	for incarnation, c := range in.cursors.All() {
		e.In = append(e.In, ReceivingEnd{c.channel.From, c.origin, incarnation, c.waiting(), c.next()})
	}
	return e
}

// EndsTo returns this node's channels that have messages for a receiver. Next has
// the [ReceivingEnd.Next] that are known, by the sender's incarnation.
func (t *Transport) EndsTo(receiver string, next map[uint64]uint64) (ends []SendingEnd) {
	d := t.destinations.get(receiver)
	if d == nil {
		return nil
	}
	for _, b := range t.destinations.sendersOf(d) {
		b.box.mu.Lock()
		if b.queue.Len() > 0 {
			ends = append(ends, b.end(next[b.Incarnation]))
		}
		b.box.mu.Unlock()
	}
	return ends
}

// Pending lists the endpoint's channels that have messages.
func (ep *Endpoint) Pending() (all []Pending) {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	for _, b := range ep.out.busy {
		if b.queue.Len() > 0 {
			all = append(all, b.pending())
		}
	}
	return all
}

func (b *backlog) pending() Pending {
	p := Pending{b.From, b.To, b.Incarnation, b.node, b.queue.Len(), b.bytes, b.low, b.next() - 1, 0}
	if p.Messages > 0 {
		p.Quiet = time.Duration(b.quiet) * tickEvery
	}
	return p
}

// end takes the messages below next for handled.
func (b *backlog) end(next uint64) SendingEnd {
	e := SendingEnd{Pending: b.pending()}
	if b.queue.Len() == 0 {
		return e
	}
	if next = max(next, b.low); next < b.next() && !b.at(next).withdrawn() {
		e.Type = b.at(next).envelope.Payload.Type()
	}
	o := b.box
	e.Silent = time.Duration(b.silent) * tickEvery
	e.Withheld = !b.at(b.low).released || o.ep.hold != nil && b.cleared != b.receiver
	e.Uncommitted = o.ep.hold != nil && (o.ep.hold.writing || b.gathered != 0 || b.cleared != b.receiver)
	e.Full = b.bytes >= o.window() || o.pressure.paused && 2*b.bytes > o.pressure.bytes
	return e
}
