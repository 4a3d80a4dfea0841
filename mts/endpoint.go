package mts

import (
	"sync/atomic"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
)

// maxHeader bounds a message's attributes, in bytes.
const maxHeader = 64 << 10

// Endpoint is one agent's attachment to the transport: its ends of all its
// channels. It is for the node that hosts the agent. Send and the methods about
// progress may be called by anyone; the rest only between the agent's messages.
type Endpoint struct {
	t           *Transport
	name        string
	incarnation uint64
	owner       Waker
	wrapped     atomic.Pointer[endpointStations] // nil on a node with no aspects
	lastType    atomic.Pointer[codec.Type]
	states      atomic.Pointer[keptStates] // nil until an aspect keeps something
	spills      atomic.Pointer[spills]     // nil until a receiver wants only the latest
	out         outbox
	in          inbox
	hold        *hold // nil unless the agent is durable

	system bool
	shared bool
	relay  atomic.Bool
	open   atomic.Bool // among the sweeper's open endpoints
	gone   atomic.Bool // it has left this node
}

// Waker is the agent behind an endpoint.
type Waker interface {
	// Wake makes the agent look at its endpoint soon. It must not block.
	Wake()
}

type nobody struct{}

func (nobody) Wake() {}

// Attach returns the endpoint of a new incarnation.
func (t *Transport) Attach(name string, incarnation uint64, owner Waker) (*Endpoint, error) {
	ep := t.newEndpoint(name, incarnation, owner)
	return ep, t.register(ep)
}

// AttachShared is [Transport.Attach] for the agent that sends for callers outside
// any agent, at any time and not in turns.
func (t *Transport) AttachShared(name string, incarnation uint64, owner Waker) (*Endpoint, error) {
	ep := t.newEndpoint(name, incarnation, owner)
	ep.shared = true
	return ep, t.register(ep)
}

// AttachSystem is [Transport.Attach] for a node's own agent, which bounds its
// traffic itself. No limit applies to it, and it leaves no dead letters.
func (t *Transport) AttachSystem(name string, incarnation uint64, owner Waker) (*Endpoint, error) {
	ep := t.newEndpoint(name, incarnation, owner)
	ep.system = true
	return ep, t.register(ep)
}

func (t *Transport) newEndpoint(name string, incarnation uint64, owner Waker) *Endpoint {
	ep := &Endpoint{t: t, name: name, incarnation: incarnation, owner: owner}
	ep.out.ep, ep.in.ep = ep, ep
	ep.out.queue = t.queues[incarnation%uint64(len(t.queues))]
	return ep
}

func (t *Transport) register(ep *Endpoint) error {
	t.mu.RLock()
	defer t.mu.RUnlock()
	ep.wrap(t.aspects.Load())
	if !t.registry.add(ep) {
		return fault.Refused.New("node %s already holds a copy of %s", t.cfg.Node, ep.name)
	}
	return nil
}

// Incarnation returns the life of the agent that the endpoint belongs to.
func (ep *Endpoint) Incarnation() uint64 { return ep.incarnation }

// Send puts a message into the channel to a receiver. It never blocks. After
// nil the message is handled once and in order, or comes back by
// [Endpoint.Returned]. The header may be nil. With shared, the sender promises
// not to change the message.
func (ep *Endpoint) Send(to string, msg any, shared bool, h *Header) error {
	var p codec.Payload
	last := ep.lastType.Load()
	if p.Pass(last, msg) {
		return ep.SendPayload(to, &p, h)
	}
	scratch, _ := scratches.Get().(*[codec.Small]byte)
	err := ep.t.cfg.Types.PackInto(&p, last, scratch[:0], msg, shared)
	if err == nil {
		if p.Type != last {
			ep.lastType.Store(p.Type)
		}
		err = ep.SendPayload(to, &p, h)
	}
	scratches.Put(scratch)
	return err
}

// SendPayload is [Endpoint.Send] for a message that is packed already.
func (ep *Endpoint) SendPayload(to string, p *codec.Payload, h *Header) error {
	if all := ep.spilling(); all != nil {
		all.flush(ep, to)
	}
	_, err := ep.out.send(to, p, h, manner{})
	return err
}

// End is for an agent that has stopped. The mail in its mailbox fails with
// cause or, if that is nil, waits at its senders for the name's next bearer.
// What the agent has sent now belongs to the node, and is still delivered.
func (ep *Endpoint) End(cause error) {
	ep.refill(true)
	ep.Acknowledge()
	in := &ep.in
	in.mu.Lock()
	in.ended = true
	for _, m := range in.empty() {
		if cause != nil {
			m.cursor.fail(m.envelope.Seq, cause)
			m.cursor.handled.Store(m.envelope.Seq)
		}
	}
	var answers []answer
	for _, c := range in.cursors.All() {
		if cause != nil {
			c.failHeld()
		}
		if !c.settled() && ep.hold != nil {
			in.touch(c)
		} else if !c.settled() {
			answers = append(answers, answer{c.back, c.ack()})
		}
	}
	in.unlock()
	for _, a := range answers {
		ep.t.acknowledge(a.to, a.ack)
	}

	o := &ep.out
	o.mu.Lock()
	o.ended, o.watchful, o.pressure.paused = true, false, false
	for _, ok := o.takeReturned(); ok; _, ok = o.takeReturned() {
	}
	for _, b := range o.backlogs.All() {
		if b.settled() {
			o.close(b)
		}
	}
	o.unlock()
	if ep.hold == nil {
		ep.t.sweeper.noteEnded(ep)
	}
}

// Leave removes an endpoint that lives on elsewhere, or never came to life
// here. Its mail is dropped, and its senders are told where to send it again.
func (ep *Endpoint) Leave() {
	ep.dropSpills()
	o := &ep.out
	o.mu.Lock()
	o.bill()
	for _, ok := o.takeReturned(); ok; _, ok = o.takeReturned() {
	}
	for _, b := range o.backlogs.All() {
		ep.t.outbound.Add(-int64(b.bytes))
		o.backlogs.Delete(b.To)
		b.clear()
		ep.t.destinations.leave(b)
	}
	o.frozen, o.ended, o.busy, o.pressure.bytes = false, true, nil, 0
	ep.t.outbound.Add(int64(o.saved))
	o.last, o.saved = nil, 0
	o.mu.Unlock()

	in := &ep.in
	in.mu.Lock()
	ep.gone.Store(true)
	if in.empty(); !ep.system {
		ep.t.retired.Add(in.received)
	}
	in.received = 0
	var senders []*Frame
	for incarnation, c := range in.cursors.All() {
		if !c.settled() {
			senders = append(senders, &Frame{Channel: c.channel, Origin: c.origin})
		}
		in.cursors.Delete(incarnation)
	}
	in.unlock()
	ep.t.registry.remove(ep)
	for _, f := range senders {
		ep.t.redirect(f.Channel, f.Origin, ep.incarnation)
	}
}

// Orphans returns the endpoints of stopped agents whose sends are outstanding.
func (t *Transport) Orphans() (orphans []*Endpoint) {
	for _, ep := range t.sweeper.busyEndpoints() {
		ep.out.mu.Lock()
		if ep.out.ended && ep.out.pressure.bytes > 0 && !ep.system && ep.hold == nil {
			orphans = append(orphans, ep)
		}
		ep.out.mu.Unlock()
	}
	return orphans
}
