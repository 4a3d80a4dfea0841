package mts

import "github.com/rove-agents/rove/internal/fault"

// withdraw gives up the messages for which drop returns true. Each leaves an
// empty envelope in its place, so that the numbers have no gap.
func (b *backlog) withdraw(drop func(*Envelope) bool) {
	for i := range b.queue.Len() {
		place := b.queue.At(i)
		if e := place.envelope; !e.Withdrawn() && drop(e) {
			filler := &Envelope{Channel: e.Channel, Seq: e.Seq, size: overhead}
			*place = entry{envelope: filler, size: overhead, released: b.box.ep.hold == nil}
			if b.saved = min(b.saved, e.Seq-1); b.box.ep.hold != nil {
				b.box.noteChange(b, 0)
			}
			b.bytes -= e.Size() - overhead
			b.box.uncountCopy(e)
			if e.Seq <= b.sent {
				b.transit -= e.Size() - overhead
			}
		}
	}
	b.trim()
}

func (b *backlog) trim() {
	for b.queue.Len() > 0 && b.queue.At(0).withdrawn() {
		b.pop()
	}
}

// tick lets one tick pass, and reports whether it is time for a regular probe, or
// for one of those that come before the first.
func (b *backlog) tick(now int64, grace int64) (regular, early bool) {
	b.quiet++
	b.silent++
	if b.deadline != 0 && b.deadline <= now {
		b.expire(now)
	}
	switch {
	case !b.unknown:
		b.graceEnds = 0
	case b.graceEnds <= now:
		if b.graceEnds != 0 {
			b.giveUpOnName()
		}
		b.graceEnds, b.graceCovers = now+grace, b.next()-1
	}
	return b.quiet%probeTicks == 0, b.quiet > 1 && b.quiet < probeTicks && b.quiet&(b.quiet-1) == 0
}

// expire gives up the messages whose deadline has passed. One that a receiver
// may have seen is that receiver's to refuse, for as long as it answers.
func (b *backlog) expire(now int64) {
	b.deadline = 0
	b.withdraw(func(e *Envelope) bool {
		switch deadline := e.Header().Deadline; {
		case deadline == 0 || deadline > now:
			b.checkBy(deadline)
			return false
		case e.Seq > b.exposed:
			b.box.report(e, fault.Expired.New("its deadline passed before it could be sent to %s", b.To))
		case b.silent > silentTicks:
			b.box.report(e, fault.OutcomeUnknown.New("its deadline has passed and %s does not answer; it may have been handled", b.To))
		default:
			b.checkBy(now + int64(probeTicks*tickEvery))
			return false
		}
		return true
	})
}

func (b *backlog) giveUpOnName() {
	b.giveUp(func(e *Envelope) bool { return e.Seq <= b.graceCovers }, fault.UnknownName.New("no agent is named %q", b.To),
		fault.OutcomeUnknown.New("agent %q is gone; it may have handled the message first", b.To))
}

// giveUp returns the messages that pick chooses: with doubt if a receiver may have seen them.
func (b *backlog) giveUp(pick func(*Envelope) bool, unsent, doubt error) {
	b.withdraw(func(e *Envelope) bool {
		switch {
		case !pick(e):
			return false
		case e.Seq > b.exposed:
			b.box.report(e, unsent)
		default:
			b.box.report(e, doubt)
		}
		return true
	})
}
