package host

import "time"

// These end the doubt of a source that has restarted with an open intent.

// doubtAgain is the wait before a node that did not answer is asked again.
const doubtAgain = 200 * time.Millisecond

// cameBack ends the doubt about a move of an agent that has returned, and so did
// leave. Left open, it would cost this node the agent at its next restart.
func (h *Host) cameBack(name string) {
	for _, m := range h.outgoing.All() {
		if m.step == inDoubt && m.next.name == name {
			h.handOff(m, 0, "")
		}
	}
}

// keep ends a doubt in favour of this node, once every live node has said what it
// holds. A target that was forgotten may have had the agent, and then an heir has.
func (h *Host) keep(m *moveOut) {
	h.syncAll(func(answered map[string]bool) {
		switch {
		case h.outgoing.Get(m.id) != m || m.step != inDoubt:
		case h.unanswered(answered) != "":
			h.later(doubtAgain, func() { h.keep(m) })
		default:
			h.outgoing.Delete(m.id)
			if r := h.reserved.Get(m.next.name); r != nil && r.why == doubtful {
				h.unreserve(m.next.name)
				h.startAgain(m.next, nil)
			}
			h.journal.write(nil, dropIntent(m.id))
		}
	})
}
