package mts

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Freeze stops the endpoint's channels where they are, and returns them for
// [Transport.Restore]. Mail still arrives, but is not part of the snapshot: its
// senders keep it. [Endpoint.Thaw] or [Endpoint.Leave] must follow.
func (ep *Endpoint) Freeze() ([]byte, error) {
	ep.refill(true)
	o := &ep.out
	o.mu.Lock()
	o.frozen = true
	saved := o.save(o.backlogs.Values(), true)
	o.mu.Unlock()

	ep.in.mu.Lock()
	saved.Cursors = saveCursors(ep.in.cursors.Values())
	ep.in.mu.Unlock()
	return proto.Marshal(saved)
}

// save leaves out the letters that are in an earlier checkpoint, unless whole is set.
func (o *outbox) save(backlogs []*backlog, whole bool) *agentpb.Endpoint {
	saved := &agentpb.Endpoint{Name: o.ep.name, Incarnation: o.ep.incarnation, Floor: o.floor, Ended: o.ended, Kept: o.ep.saveKept()}
	letters := letterWriter{saved: saved}
	for _, b := range backlogs {
		sb := &agentpb.Backlog{To: b.To, Low: b.low, Exposed: b.exposed, Receiver: b.receiver, Ended: b.ended, Elsewhere: b.elsewhere}
		if !whole {
			sb.Kept = max(b.saved+1, b.low) - b.low
		}
		for i := int(sb.GetKept()); i < b.queue.Len(); i++ {
			sb.Letters = append(sb.Letters, letters.save(b.queue.At(i).envelope))
		}
		saved.Backlogs = append(saved.Backlogs, sb)
	}
	for i := range o.returned.Len() {
		r := o.returned.At(i)
		saved.Returned = append(saved.Returned, &agentpb.Returned{To: r.To, Letter: letters.save(r.Envelope), Fault: fault.Encode(r.Err), Seq: r.Envelope.Seq})
	}
	return saved
}

func saveCursors(cursors []*cursor) (saved []*agentpb.Cursor) {
	for _, c := range cursors {
		saved = append(saved, &agentpb.Cursor{
			From: c.channel.From, Incarnation: c.channel.Incarnation, Origin: c.origin, Idle: uint32(c.idle),
			Handled: c.handled.Load(), Low: c.low, Failures: encodeFailures(c.failures), Held: c.saveHeld(),
		})
	}
	return saved
}

// Thaw lets a frozen or restored endpoint's channels run.
func (ep *Endpoint) Thaw() {
	o := &ep.out
	o.mu.Lock()
	o.frozen = false
	for _, b := range o.busy {
		o.postLater(b, transmitProbe)
	}
	ended := o.ended
	o.unlock()
	if ended && ep.hold == nil {
		ep.t.sweeper.noteEnded(ep)
	}
}

// Restore returns a frozen endpoint from the result of [Endpoint.Freeze]. The
// owner is nil for the endpoint of an agent that has stopped.
func (t *Transport) Restore(snapshot []byte, owner Waker) (*Endpoint, error) {
	saved := new(agentpb.Endpoint)
	if err := readEndpoint(snapshot, saved); err != nil {
		return nil, fmt.Errorf("damaged channels: %w", err)
	}
	if owner == nil {
		owner = nobody{}
	}
	return t.restore(saved, owner, nil)
}

func readEndpoint(data []byte, saved *agentpb.Endpoint) error {
	if err := proto.Unmarshal(data, saved); err != nil {
		return err
	}
	return fillIn(saved)
}

func (t *Transport) restore(saved *agentpb.Endpoint, owner Waker, h *hold) (*Endpoint, error) {
	ep := t.newEndpoint(saved.GetName(), saved.GetIncarnation(), owner)
	ep.hold = h
	ep.restoreKept(saved.GetKept())
	ep.out.frozen, ep.out.floor = true, saved.GetFloor()
	ep.out.ended, ep.in.ended = saved.GetEnded(), saved.GetEnded()
	for _, sc := range saved.GetCursors() {
		c := &cursor{
			ep: ep, channel: &Channel{From: sc.GetFrom(), Incarnation: sc.GetIncarnation(), To: ep.name},
			origin: sc.GetOrigin(), back: t.waysTo(sc.GetOrigin()),
			accepted: sc.GetHandled(), stored: sc.GetHandled(), failures: decodeFailures(sc.GetFailures()),
			idle: uint16(min(sc.GetIdle(), orphanSweeps)),
		}
		c.handled.Store(sc.GetHandled())
		for _, seq := range sc.GetHeld() {
			c.held.Push(held{seq: seq})
		}
		c.confirm(sc.GetLow())
		ep.in.cursors.Put(sc.GetIncarnation(), c)
	}
	if err := t.register(ep); err != nil {
		return nil, err
	}
	t.sweeper.noteOpen(ep)
	ep.out.restore(saved)
	return ep, nil
}

func (o *outbox) restore(saved *agentpb.Endpoint) {
	o.mu.Lock()
	defer o.mu.Unlock()
	letters := letterReader{o.ep.t.cfg.Types, map[*byte]*Share{}}
	for _, sb := range saved.GetBacklogs() {
		b := o.open(sb.GetTo())
		b.low = max(1, sb.GetLow())
		b.sent, b.exposed, b.receiver, b.ended = b.low-1, sb.GetExposed(), sb.GetReceiver(), sb.GetEnded()
		b.elsewhere, b.cleared = sb.GetElsewhere(), b.receiver
		for _, letter := range sb.GetLetters() {
			e := letters.restore(letter)
			b.push(e)
			b.release(e)
			o.markBusy(b)
		}
		b.repeated, b.saved, b.storedLow = b.next()-1, b.next()-1, b.low
		o.resized(b, b.bytes)
		b.bill()
	}
	o.bill()
	for _, r := range saved.GetReturned() {
		e := letters.restore(r.GetLetter())
		e.Channel, e.Seq = &Channel{From: o.ep.name, Incarnation: o.ep.incarnation, To: r.GetTo()}, r.GetSeq()
		o.hand(Returned{r.GetTo(), e, fault.Decode(r.GetFault())})
	}
}
