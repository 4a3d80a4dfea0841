package mts

import "github.com/rove-agents/rove/internal/fault"

// A channel outlives its receiver: what is open goes on to the name's next bearer.
// No incarnation knows what another did with it, so the sender has to.

// turnTo points the channel at another incarnation of its receiver.
func (b *backlog) turnTo(incarnation uint64) {
	if b.receiver != 0 {
		b.elsewhere = b.exposed
	}
	b.receiver, b.ended, b.heard, b.cleared = incarnation, false, 0, 0
}

// qualify turns one incarnation's word that a message went unhandled into doubt,
// if another may have seen it.
func (b *backlog) qualify(seq uint64, err error) error {
	if class := fault.ClassOf(err); seq <= b.elsewhere && class != fault.HandlerFailed && class != fault.OutcomeUnknown {
		return fault.OutcomeUnknown.New("%v; another life of %s may have handled it", err, b.To)
	}
	return err
}

// awaitsCommit reports whether a durable sender has yet to store which incarnation
// it sends to, and asks it to. That fences a copy which has been replaced and does
// not know it. It still holds messages whose fate its successor has settled, and a
// new incarnation has no cursor by which to refuse them.
func (b *backlog) awaitsCommit() bool {
	if b.cleared == b.receiver || b.queue.Len() == 0 {
		return false
	}
	b.box.noteChange(b, 0)
	b.box.askForCommit()
	return true
}

// aim finds the receivers of a durable sender's new channels before a checkpoint,
// so that their first messages need only the one commit.
func (o *outbox) aim() {
	var fresh []*backlog
	o.mu.Lock()
	for _, b := range o.ep.hold.changed {
		if b.receiver == 0 {
			fresh = append(fresh, b)
		}
	}
	o.mu.Unlock()
	for _, b := range fresh {
		at, known := o.ep.t.lookUp(b.To)
		o.mu.Lock()
		if known && b.receiver == 0 {
			b.turnTo(at.Incarnation)
		}
		o.mu.Unlock()
	}
}
