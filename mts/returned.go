package mts

import "github.com/rove-agents/rove/internal/codec"

// Returned is a message whose sender is told its fate: because it failed, or
// with a nil Err because it asked for a receipt.
type Returned struct {
	To       string
	Envelope *Envelope
	Err      error
}

// Tracked reports whether the message was sent by [Endpoint.Forward].
func (r Returned) Tracked() bool { return r.Envelope.tracked }

// Return makes a message that was never sent come back as if it had failed. Its
// number only tells it from others.
func (ep *Endpoint) Return(to string, number uint64, p codec.Payload, err error) {
	ep.giveBack(to, &Envelope{Seq: number, Payload: codec.Seal(p)}, err)
}

func (ep *Endpoint) giveBack(to string, e *Envelope, err error) {
	e.Channel, e.size = &Channel{From: ep.name, Incarnation: ep.incarnation, To: to}, int32(overhead+e.payload().Size())
	ep.out.mu.Lock()
	defer ep.out.unlock()
	ep.out.report(e, err)
}

// Returned takes the oldest message whose fate the agent has yet to be told.
func (ep *Endpoint) Returned() (Returned, bool) {
	if !ep.out.hasReturned.Load() {
		return Returned{}, false
	}
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return ep.out.takeReturned()
}

// report records the fate of a message that has left its backlog.
func (o *outbox) report(e *Envelope, err error) {
	if e.Withdrawn() {
		return
	}
	if err != nil && !o.ep.system && (!e.tracked || o.ended) {
		o.ep.t.dead.add(o.ep.t.cfg.Clock.Now(), e, err)
		o.ep.t.aspects.Load().Failed(Agent{o.ep}, e, err)
	}
	if !o.ended {
		o.hand(Returned{e.Channel.To, e, err})
	}
}

func (o *outbox) hand(r Returned) {
	o.pressure.unbilled += r.Envelope.Size()
	o.countCopy(r.Envelope)
	o.bill()
	o.returned.Push(r)
	o.hasReturned.Store(true)
	o.news = true
}

func (o *outbox) takeReturned() (Returned, bool) {
	if o.returned.Len() == 0 {
		o.hasReturned.Store(false)
		return Returned{}, false
	}
	r := o.returned.Pop()
	o.pressure.unbilled -= r.Envelope.Size()
	o.uncountCopy(r.Envelope)
	o.bill()
	return r, true
}
