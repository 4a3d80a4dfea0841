package host

import "time"

// namesChanged draws the consequences of news in the white pages.
func (h *Host) namesChanged(names []string) {
	for _, name := range names {
		h.nameChanged(name)
	}
}

func (h *Host) nameChanged(name string) {
	e, bound := h.cfg.Pages.Lookup(name)
	if bound && !e.Reachable && e.Node != h.cfg.Node {
		if e.Move == 0 && h.roster.entries.Get(e.Node) == nil {
			h.readMembers()
		}
		if e.Move == 0 && h.roster.entries.Get(e.Node) == nil && !h.cfg.Pages.Forgotten(e.Node, e.Run) {
			h.enrolUnseen(e.Node, e.Run, 0)
		}
		if h.spec(e.Spec).GetRestart() {
			h.considerFailOver()
		}
	}
	if !h.opened {
		return
	}
	h.obeyRepeals(name)
	if m := h.arriving.Get(name); m != nil && m.id == e.Move {
		h.arrive(m)
	}
	if c := h.cells.Get(name); c != nil && bound && e.Node != h.cfg.Node {
		h.checkRival(c)
	}
	if r := h.reserved.Get(name); r != nil && r.why >= stored && e.Node != h.cfg.Node && e.Reachable && IsDurable(e.Binding) {
		h.unreserve(name)
	} else if r != nil && r.why == outranked {
		h.checkOutranked(r)
	} else if r != nil {
		h.checkWanted(r)
	}
}

// checkRival stops an agent whose name another node holds with a higher rank.
// It asks that node first, since the binding may be one that it has dropped.
func (h *Host) checkRival(c *cell) {
	if c.durable != nil {
		h.verifyOwner(c)
		return
	}
	e, bound := h.cfg.Pages.Lookup(c.name)
	if !bound || e.Node == h.cfg.Node || h.cells.Get(c.name) != c {
		return
	}
	h.cfg.Pages.Sync(e.Node, func(err error) {
		h.do(func() {
			now, bound := h.cfg.Pages.Lookup(c.name)
			switch {
			case !bound || h.cells.Get(c.name) != c:
			case now.Binding != e.Binding || err != nil && now.Reachable:
				h.later(10*time.Millisecond, func() { h.checkRival(c) })
			case !now.Reachable || now.Incarnation == 0:
				// That copy may have ended with its run, and the next run may leave the name to this
				// one. The white pages have news once that node has decided, or its heir takes over.
			default:
				h.giveWay(c)
			}
		})
	})
}

// checkOutranked is checkRival for an agent that this node has yet to start again.
func (h *Host) checkOutranked(r *reservation) {
	if e, _ := h.cfg.Pages.Lookup(r.name); !e.Reachable {
		return
	}
	h.syncAll(func(answered map[string]bool) {
		switch e, _ := h.cfg.Pages.Lookup(r.name); {
		case h.reserved.Get(r.name) != r || !e.Reachable || h.closing.Load():
		case !answered[e.Node] || e.Node == h.cfg.Node && h.unanswered(answered) != "":
			h.later(syncAgain, func() { h.checkOutranked(r) })
		default:
			h.unreserve(r.name)
			h.startAgain(r.tenant, answered)
		}
	})
}

// giveWay ends this node's copy of an agent, and its claim to the name.
func (h *Host) giveWay(c *cell) {
	h.dismiss(c)
	h.cfg.Pages.Unbind(c.name)
	h.journal.write(nil, h.gone(&c.tenant))
}
