package mts

import (
	"cmp"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/internal/table"
)

// outbox is the sending ends of one agent's channels, and its SendLink.
type outbox struct {
	ep    *Endpoint
	queue *sendQueue

	mu       sync.Mutex
	backlogs table.Table[string, *backlog]
	last     *backlog   // the one used last
	busy     []*backlog // those that had messages at the last tick, or since
	// floor is where a new channel starts: above every number of those that were
	// closed, so a receiver's old cursor never hides a new message.
	floor    uint64
	returned ring.Ring[Returned]
	pressure pressure
	saved    int // bytes that the node's count leaves out, since copies share them
	spares   Spares
	burst    burst
	toWake   []*destination

	frozen   bool // by a move: it neither transmits nor hears
	ended    bool // its agent takes no more mail, and sends no more
	listed   bool // among the sweeper's busy endpoints
	watchful bool // its agent wants a turn at each progress
	lost     bool // a receiver has missed a frame since the last tick
	news     bool // its agent must be woken once the lock is free

	hasReturned atomic.Bool
}

func (o *outbox) window() int { return o.ep.t.limits.Load().Window }

// manner is what sets a few messages apart on their sender's node.
type manner struct {
	share   *Share
	tracked bool
}

// send wraps a message in an envelope, and gives that to the SendLink. Only a
// tracked one may be looked at afterwards.
func (o *outbox) send(to string, p *codec.Payload, h *Header, m manner) (*Envelope, error) {
	limits := o.ep.t.limits.Load()
	if limits.Deadline != 0 {
		h = o.withDeadline(h, limits.Deadline)
	}
	size, extra := p.Size(), h.size()
	if size > limits.Message && !o.ep.system || extra > maxHeader {
		return nil, o.tooBig(p, size, extra)
	}
	o.mu.Lock()
	b := o.last
	if b == nil || b.To != to {
		var err error
		if b, err = o.channelTo(to); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	e := o.spares.take(&b.Channel, p, h, overhead+size+extra)
	if m != (manner{}) {
		e.share, e.tracked = m.share, m.tracked
	}
	wrapped := o.ep.wrapped.Load()
	if wrapped == nil || wrapped.SendLink == SendLink(o) {
		return e, o.acceptAndUnlock(b, e)
	}
	o.mu.Unlock()
	return e, wrapped.Send(e)
}

func (o *outbox) withDeadline(h *Header, d time.Duration) *Header {
	if o.ep.system || h != nil && h.Deadline != 0 {
		return h
	}
	timed := *cmp.Or(h, &noHeader)
	timed.Deadline = o.ep.t.cfg.Clock.Now().Add(d).UnixNano()
	return &timed
}

func (o *outbox) tooBig(p *codec.Payload, size, extra int) error {
	if extra > maxHeader {
		return fault.TooBig.New("attributes of %d bytes are over the limit of %d", extra, maxHeader)
	}
	return fault.TooBig.New("a %s of %d bytes is over the limit of %d (limits.message)", p.Type.Name, size, o.ep.t.limits.Load().Message)
}

// Send is the SendLink.
func (o *outbox) Send(e *Envelope) error {
	o.mu.Lock()
	b := e.Channel.backlog.Load()
	if b.closed { // while the aspects had the message
		b = o.open(b.To)
	}
	return o.acceptAndUnlock(b, e)
}

func (o *outbox) acceptAndUnlock(b *backlog, e *Envelope) error {
	if o.extends(b, e) {
		b.push(e)
		o.pressure.bytes += e.Size()
		o.pressure.unbilled += e.Size()
		o.burst.room -= e.Size()
		o.burst.messages++
		o.pace(b)
		o.mu.Unlock()
		return nil
	}
	if err := o.admit(b, e); err != nil {
		o.mu.Unlock()
		return err
	}
	b.push(e)
	o.resized(b, e.Size())
	o.markBusy(b)
	switch {
	case o.ep.hold != nil:
		o.keepBack(b, e)
		o.mu.Unlock()
	case !o.gather(b, e):
		b.bill()
		o.bill()
		o.mu.Unlock()
		e.alone[0] = e
		o.queue.enter(e.alone[:])
	case o.burst.due:
		o.unlockAndRelease()
	default:
		o.mu.Unlock()
	}
	return nil
}

func (o *outbox) admit(b *backlog, e *Envelope) error {
	t := o.ep.t
	if o.ended || o.frozen {
		return fault.Stopped.New("agent %s no longer runs here", o.ep.name)
	}
	held := int(t.outbound.Load()) + o.pressure.unbilled
	switch {
	case o.ep.system:
	case b.bytes > 0 && b.bytes+e.Size() > t.limits.Load().Channel:
		return fault.Full.New("%d bytes from %s wait for %s, which is the channel's limit", b.bytes, o.ep.name, b.To)
	case e.saving() > 0 && held < 2*t.limits.Load().Node:
	case held >= 2*t.limits.Load().Node || held+e.Size() > t.limits.Load().Node && int(b.dest.bytes.Load())+b.bytes-b.billed >= nearlyEmpty:
		return fault.Full.New("%d bytes wait to leave node %s, which is its limit", held, t.cfg.Node)
	}
	return nil
}

func (o *outbox) channelTo(to string) (*backlog, error) {
	b := o.backlogs.Get(to)
	if b == nil {
		if err := names.CheckAgent(strings.TrimLeft(to, names.System)); err != nil {
			return nil, fault.Invalid.New("cannot send: %v", err)
		} else if len(to) > names.MaxAgent {
			return nil, fault.Invalid.New("cannot send: the name is over %d bytes long", names.MaxAgent)
		}
		b = o.open(to)
	}
	o.last = b
	return b, nil
}

func (o *outbox) open(to string) *backlog {
	b := o.backlogs.Get(to)
	if b == nil {
		b = &backlog{box: o, low: o.floor + 1, sent: o.floor, exposed: o.floor}
		b.From, b.Incarnation, b.To = o.ep.name, o.ep.incarnation, to
		b.backlog.Store(b)
		o.backlogs.Put(to, b)
		o.ep.t.destinations.join(o.ep.t, b)
		o.ep.t.sweeper.noteOpen(o.ep)
	}
	return b
}

// close ends an empty channel, and lets its receiver drop the cursor.
func (o *outbox) close(b *backlog) {
	o.floor = max(o.floor, b.next()-1)
	o.backlogs.Delete(b.To)
	b.closed, o.last = true, nil
	o.postLater(b, transmitLast)
}

// postLater leaves the waking of b's stage to [outbox.unlock]. Thousands that were
// woken under the lock would each hold a goroutine while they waited for it.
func (o *outbox) postLater(b *backlog, mode transmitMode) {
	b.dest.chores.Add(chore{backlog: b, mode: mode})
	o.toWake = append(o.toWake, b.dest)
}

func (o *outbox) find(to string) *backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlogs.Get(to)
}

func (o *outbox) channels() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlogs.Len()
}

func (o *outbox) markBusy(b *backlog) {
	if b.listed {
		return
	}
	b.listed, b.quiet, b.silent, b.graceEnds = true, 0, 0, 0
	o.busy = append(o.busy, b)
	o.list()
}

func (o *outbox) list() {
	if !o.listed {
		o.listed = true
		o.ep.t.sweeper.noteBusy(o.ep)
	}
}

// unlock frees the lock, and then wakes the agent if it has news.
func (o *outbox) unlock() {
	news, toWake := o.news, o.toWake
	if o.news = false; toWake != nil {
		o.toWake = nil
	}
	o.mu.Unlock()
	for _, d := range toWake {
		d.mailbox.Wake()
	}
	if news {
		o.ep.owner.Wake()
	}
}

// acknowledged reports false if b is no longer the channel's sending end.
func (o *outbox) acknowledged(b *backlog, a Ack) bool {
	o.mu.Lock()
	defer o.unlock()
	if b.closed || o.frozen {
		return !b.closed
	}
	if !o.putOff(b, a) {
		o.apply(b, a)
	}
	return true
}

func (o *outbox) apply(b *backlog, a Ack) {
	before := b.bytes
	if more := b.acknowledge(a, o.window()); a.Trouble != nil && b.bytes < before {
		b.dest.post(chore{backlog: b, mode: transmitProbe}) // confirms the failures
	} else if more {
		b.dest.post(chore{backlog: b})
	}
	o.resized(b, b.bytes-before)
	if a.Trouble != nil && a.Trouble.Moved.Node != "" {
		moved := a.Trouble.Moved
		moved.Incarnation = a.Receiver
		b.dest.post(chore{moved: &moved})
	}
}

func (o *outbox) reconnected(node string) {
	o.mu.Lock()
	defer o.unlock()
	for _, b := range o.busy {
		if b.node == node {
			b.rewind(b.low)
			o.postLater(b, transmitNew)
		}
	}
}
