package mts

import (
	"slices"
	"sync/atomic"

	"google.golang.org/protobuf/proto"
)

// hold makes an endpoint a durable agent's. Nothing that the agent has done shows
// outside until a [Checkpoint] of it is stored: not its messages, not its
// acknowledgements, and not that it has heard the acknowledgements of others.
// To its peers, an agent that goes back to its last commit has merely lost frames.
type hold struct {
	// Under the outbox's lock.
	changed []*backlog // since the last checkpoint
	bytes   int        // of all backlogs
	writing bool       // a checkpoint has yet to be stored

	unsaved atomic.Int64 // bytes sent since the last checkpoint
	due     atomic.Bool  // acknowledgements have waited a tick to be stored

	ended bool // the agent's stop is stored; under the inbox's lock
}

// cursorWeight is about what one end of a channel takes in a checkpoint.
const cursorWeight = 64

// keepBack leaves e, the newest message of b, for a checkpoint to release.
func (o *outbox) keepBack(b *backlog, e *Envelope) {
	if b.gathered == 0 {
		b.gathered = e.Seq
	}
	o.ep.hold.unsaved.Add(int64(e.Size()))
	b.bill()
	o.bill()
}

func (o *outbox) noteChange(b *backlog, by int) {
	h := o.ep.hold
	if h.bytes += by; !b.changed {
		b.changed = true
		h.changed = append(h.changed, b)
	}
}

// askForCommit runs at each tick, if not before. An acknowledgement waits for
// that, since the agent's next message usually brings one.
func (o *outbox) askForCommit() {
	if h := o.ep.hold; h != nil && len(h.changed) > 0 && !h.due.Swap(true) {
		o.news = true
	}
}

// Due reports whether a durable agent needs a commit even if it has done nothing.
func (ep *Endpoint) Due() bool { return ep.hold.due.Load() }

// Changed reports whether a checkpoint would have news of a durable agent's sends.
func (ep *Endpoint) Changed() bool {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return len(ep.hold.changed) > 0
}

// Ahead reports whether a durable agent has sent all that one commit should carry.
func (ep *Endpoint) Ahead() bool { return int(ep.hold.unsaved.Load()) >= ep.out.window() }

// Crowded reports whether the node's senders hold half of what they may.
func (t *Transport) Crowded() bool { return int(t.outbound.Load()) > t.limits.Load().Node/2 }

// Weight returns about how large a whole checkpoint would be.
func (ep *Endpoint) Weight() int {
	cursors := ep.in.channels()
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return ep.hold.bytes + cursorWeight*(cursors+ep.out.backlogs.Len())
}

// Spent reports whether every message of a durable agent has met its fate, and
// the agent has been told of those that failed.
func (ep *Endpoint) Spent() bool {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	return ep.hold.bytes+ep.out.returned.Len() == 0
}

// Suspend is [Endpoint.Freeze] for a durable agent, whose checkpoints say the rest.
func (ep *Endpoint) Suspend() {
	ep.out.mu.Lock()
	defer ep.out.mu.Unlock()
	ep.out.frozen = true
}

// CloseIdle closes the channels that will carry nothing again, so that their
// receivers can drop the cursors.
func (ep *Endpoint) CloseIdle() {
	o := &ep.out
	o.mu.Lock()
	defer o.unlock()
	for _, b := range o.backlogs.All() {
		if b.settled() {
			o.close(b)
		}
	}
}

// Bury is for a durable agent that has ended and is no longer stored. Its
// endpoint answers its senders for a while, as that of any stopped agent does.
func (ep *Endpoint) Bury() {
	ep.CloseIdle()
	ep.t.sweeper.noteEnded(ep)
}

// Checkpoint is a durable agent's channels between two of its messages.
type Checkpoint struct {
	// Data is for [Transport.Resume].
	Data []byte

	ep      *Endpoint
	ended   bool
	ends    []storedEnd
	letters []*Envelope
	acks    []storedAck
}

type storedEnd struct {
	backlog       *backlog
	low, receiver uint64
}

type storedAck struct {
	cursor  *cursor
	handled uint64
	single  bool
}

// Checkpoint returns the channels whole, or what has changed since the last one.
// It is followed by [Checkpoint.Stored] before the next, or by [Endpoint.Leave].
func (ep *Endpoint) Checkpoint(whole bool) (*Checkpoint, error) {
	cp, in, o, h := &Checkpoint{ep: ep}, &ep.in, &ep.out, ep.hold
	in.mu.Lock()
	cursors := in.touched
	if whole {
		cursors = in.cursors.Values()
	}
	savedCursors := saveCursors(cursors)
	cp.ended = in.ended
	in.mu.Unlock()
	for _, c := range in.touched {
		c.touched = false
		cp.acks = append(cp.acks, storedAck{c, c.handled.Load(), c.single})
	}
	in.touched = slices.Delete(in.touched, 0, len(in.touched))

	o.aim()
	// The lock is kept, since an envelope that is acknowledged may be used again.
	o.mu.Lock()
	defer o.mu.Unlock()
	backlogs := h.changed
	if whole {
		backlogs = o.backlogs.Values()
	}
	saved := o.save(backlogs, whole)
	saved.Cursors = savedCursors
	for _, b := range h.changed {
		cp.take(b)
	}
	h.changed = slices.Delete(h.changed, 0, len(h.changed))
	h.writing = true
	h.unsaved.Store(0)
	h.due.Store(false)
	var err error
	cp.Data, err = proto.Marshal(saved)
	return cp, err
}

// take notes what b may release: new messages, and the fillers of withdrawn ones.
func (cp *Checkpoint) take(b *backlog) {
	for seq, next := max(b.saved+1, b.low), b.next(); seq < next; seq++ {
		if e := b.at(seq).envelope; e.Withdrawn() || b.gathered != 0 && seq >= b.gathered {
			cp.letters = append(cp.letters, e)
		}
	}
	b.saved, b.gathered, b.changed = b.next()-1, 0, false
	cp.ends = append(cp.ends, storedEnd{b, b.low, b.receiver})
}

// Stored releases the messages and the acknowledgements that the checkpoint covers.
func (cp *Checkpoint) Stored() {
	in, o := &cp.ep.in, &cp.ep.out
	o.mu.Lock()
	cp.ep.hold.writing = false
	for _, e := range cp.ends {
		b := e.backlog
		if b.cleared != e.receiver && b.queue.Len() > 0 && b.at(b.low).released {
			o.postLater(b, transmitNew)
		}
		b.storedLow, b.cleared = e.low, e.receiver
	}
	letters := slices.DeleteFunc(cp.letters, func(e *Envelope) bool {
		if e.Withdrawn() {
			b := e.Channel.backlog.Load()
			b.release(e)
			b.dest.post(chore{backlog: b})
		}
		return e.Withdrawn()
	})
	o.unlock()
	if len(letters) > 0 {
		o.queue.enter(letters)
	}

	in.mu.Lock()
	cp.ep.hold.ended = cp.ended
	for _, a := range cp.acks {
		a.cursor.stored = a.handled
	}
	in.mu.Unlock()
	for _, a := range cp.acks {
		in.acknowledge(a.cursor, a.single)
	}
}
