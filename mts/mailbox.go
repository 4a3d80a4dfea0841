package mts

import "slices"

// The agent's side of its inbox: it takes mail, and acknowledges what it has handled.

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
