package host

// These end the doubt of a source that has restarted with an open intent.

// cameBack ends the doubt about a move of an agent that has returned, and so did
// leave. Left open, it would cost this node the agent at its next restart.
func (h *Host) cameBack(name string) {
	for _, m := range h.outgoing.All() {
		if m.step == inDoubt && m.next.name == name {
			h.handOff(m, 0, "")
		}
	}
}

// keep ends a doubt in favour of this node, unless another has the agent. A target
// that was forgotten may have had it, so then every live node must say what it holds.
func (h *Host) keep(m *moveOut) {
	h.syncAll(func(answered map[string]bool) {
		if h.outgoing.Get(m.id) != m || m.step != inDoubt {
			return
		}
		trusted := answered[m.target] && !h.cfg.Pages.Forgotten(m.target, m.targetRun)
		if m.silent = h.unanswered(answered); m.silent != "" && !trusted {
			h.later(syncAgain, func() { h.keep(m) })
			return
		}
		h.outgoing.Delete(m.id)
		if r := h.reserved.Get(m.next.name); r != nil && r.why == doubtful {
			h.unreserve(m.next.name)
			h.startAgain(m.next, answered)
		}
		h.journal.write(nil, dropIntent(m.id))
	})
}
