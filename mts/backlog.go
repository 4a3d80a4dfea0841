package mts

import "github.com/rove-agents/rove/internal/ring"

// backlog is the sending end of a channel: the messages whose fate is not yet
// known. It is a state machine, under the lock of its outbox.
//
//	low           sent         exposed       next
//	 ├─ in transit ─┼─ to resend ─┼─ never sent ─┤
type backlog struct {
	Channel
	box  *outbox
	dest *destination

	queue   ring.Ring[entry]
	low     uint64 // the number of the oldest in queue
	sent    uint64 // the highest transmitted on the present way
	exposed uint64 // the highest that a receiver may have seen
	bytes   int    // of the queue
	billed  int    // how many of those its destination has counted
	transit int    // of those up to sent

	gathered uint64 // the first that has yet to enter the SendQueue, or 0
	heard    uint64 // an acknowledgement that waits for those to do so, or 0
	// Those up to this may have a second holder, having been transmitted twice.
	repeated uint64
	// lastEncrypted is the highest that requires encryption.
	lastEncrypted uint64
	// elsewhere is the highest that another incarnation of the receiver may have seen.
	elsewhere uint64

	// For a durable sender.
	storedLow uint64 // low at its last commit; 0 before the channel's first
	saved     uint64 // the highest that is in a checkpoint as it is here
	changed   bool   // since the last checkpoint
	cleared   uint64 // the receiver that its last commit names

	// The present way.
	node     string
	receiver uint64
	version  uint32
	link     int16
	ended    bool // that receiver has stopped
	unknown  bool // the name is not bound
	wanting  bool // the window is what holds messages back

	// What the sweeps keep.
	listed      bool // among the outbox's busy channels
	closed      bool // no longer part of the outbox
	motion      motion
	idle        uint8  // long sweeps since the last send
	quiet       uint32 // ticks since the last progress
	silent      uint32 // ticks since the last answer
	deadline    int64  // when to look for expired messages, or 0
	graceEnds   int64
	graceCovers uint64
}

// entry is a message in a backlog. It has all that transmitting and acknowledging
// need to know of most, since the envelope is seldom in the cache by then.
type entry struct {
	envelope *Envelope
	size     int32
	plain    bool // see [Envelope.plain]
	released bool // it has reached its DestinationQueue
}

func (e *entry) withdrawn() bool { return !e.plain && e.envelope.Withdrawn() }

type transmitMode uint8

const (
	transmitNew   transmitMode = iota
	transmitProbe              // if there is nothing new, ask for an acknowledgement
	transmitLast               // tell the receiver that the channel is closed
)

func (b *backlog) next() uint64 { return b.low + uint64(b.queue.Len()) }

func (b *backlog) at(seq uint64) *entry { return b.queue.At(int(seq - b.low)) }

// floor is the lowest number that may yet be sent again. A durable sender goes
// back to its last commit after a crash, and its receivers must be ready for that.
func (b *backlog) floor() uint64 {
	if b.box.ep.hold != nil {
		return b.storedLow
	}
	return b.low
}

// settled reports whether no message will be sent again.
func (b *backlog) settled() bool {
	return b.bytes == 0 && (b.floor() == b.low || b.storedLow == 0 && !b.changed)
}

func (b *backlog) push(e *Envelope) {
	if e.Seq = b.next(); e.Channel != &b.Channel {
		e.Channel = &b.Channel
	}
	b.queue.Push(entry{envelope: e, size: e.size, plain: e.plain()})
	b.bytes += e.Size()
	b.idle = 0
	if e.share != nil {
		b.box.countCopy(e)
	}
	if h := e.header.Load(); h != nil {
		if b.checkBy(h.Deadline); h.Encrypted {
			b.lastEncrypted = e.Seq
		}
	}
}

// release lets these envelopes be transmitted, unless they have been withdrawn.
func (b *backlog) release(arrived ...*Envelope) {
	for _, e := range arrived {
		if e.Seq-b.low < uint64(b.queue.Len()) {
			if place := b.at(e.Seq); place.envelope == e {
				place.released = true
			}
		}
	}
}

// bill brings its destination's count up to date.
func (b *backlog) bill() {
	b.dest.bytes.Add(int64(b.bytes - b.billed))
	b.billed = b.bytes
}

func (b *backlog) checkBy(deadline int64) {
	if deadline != 0 && (b.deadline == 0 || deadline < b.deadline) {
		b.deadline = deadline
	}
}

func (b *backlog) pop() entry {
	e := b.queue.Pop()
	if b.bytes -= int(e.size); !e.plain {
		b.box.uncountCopy(e.envelope)
	}
	if b.sent >= b.low {
		b.transit -= int(e.size)
	} else {
		b.sent = b.low
	}
	b.low++
	return e
}

// rewind makes the messages from seq on count as not transmitted.
func (b *backlog) rewind(seq uint64) {
	for seq = max(seq, b.low); b.sent >= seq; b.sent-- {
		b.repeated = max(b.repeated, b.exposed)
		b.transit -= int(b.at(b.sent).size)
	}
}

// nextFrame fills f with what may be transmitted now over the link with that
// index, and reports whether there is anything.
func (b *backlog) nextFrame(f *Frame, r *route, link int, mode transmitMode, window int) (bytes int, ready bool) {
	if b.box.frozen {
		return 0, false
	}
	b.node, b.unknown = r.Node, !r.known
	low := b.floor()
	if link < 0 || low == 0 || b.closed && mode != transmitLast {
		return 0, false
	}
	if r.known && r.Incarnation != b.receiver {
		b.turnTo(r.Incarnation)
	}
	// A claim that lands very late can bring a durable agent's incarnation back. One
	// that really has ended says so again.
	b.ended = b.ended && (!r.known || r.version == b.version)
	if b.ended || r.Incarnation != b.receiver || b.box.ep.hold != nil && b.awaitsCommit() {
		return 0, false
	}
	if r.version != b.version || link != int(b.link) {
		b.version, b.link = r.version, int16(link)
		b.rewind(b.low)
	}
	f.Channel, f.Receiver, f.Low, f.First, f.Envelopes = &b.Channel, b.receiver, low, b.sent+1, f.Envelopes[:0]
	if !r.known {
		// Only the receiver's last node can still say what became of its mail.
		f.First = b.next()
		return 0, mode != transmitNew
	}
	for next := b.next(); b.sent+1 < next; b.sent++ {
		e := b.at(b.sent + 1)
		if b.wanting = b.transit >= window; b.wanting || !e.released {
			break
		}
		f.Envelopes = append(f.Envelopes, e.envelope)
		b.transit += int(e.size)
		bytes += int(e.size)
	}
	b.exposed = max(b.exposed, b.sent)
	return bytes, len(f.Envelopes) > 0 || mode != transmitNew
}

// acknowledge applies a, and reports whether there is more to transmit.
func (b *backlog) acknowledge(a Ack, window int) bool {
	if a.Receiver != b.receiver {
		return false
	}
	b.silent = 0
	var failures []Failure
	if a.Trouble != nil {
		failures = a.Trouble.Failures
	}
	o, recycles := b.box, b.box.ep.t.recycles.Load()
	for b.queue.Len() > 0 && b.low <= a.Handled {
		b.quiet = 0
		seq := b.low
		e := b.pop()
		for len(failures) > 0 && failures[0].Last < seq {
			failures = failures[1:]
		}
		switch {
		case len(failures) > 0 && failures[0].First <= seq:
			o.report(e.envelope, b.qualify(seq, failures[0].Err))
		case !e.plain && (e.envelope.tracked || e.envelope.Header().Receipt):
			o.report(e.envelope, nil)
		case !recycles || seq <= b.repeated || seq > b.exposed:
		case e.plain:
			o.spares.addPlain(e.envelope)
		default:
			o.spares.add(e.envelope)
		}
	}
	b.trim()
	switch {
	case a.Trouble == nil:
	case a.Trouble.Ended:
		b.rewind(b.low)
		b.ended, b.exposed = true, max(b.low-1, b.elsewhere)
		return false
	case a.Trouble.Resend != 0 && a.Trouble.Resend <= b.sent:
		b.rewind(a.Trouble.Resend)
		o.lost = true
		return true
	}
	if b.wanting && b.transit <= window/2 {
		b.wanting = false
		return true
	}
	return false
}

// clear closes a backlog whose messages have gone elsewhere.
func (b *backlog) clear() {
	b.queue = ring.Ring[entry]{}
	b.closed, b.sent, b.bytes, b.transit = true, b.low-1, 0, 0
	b.bill()
}
