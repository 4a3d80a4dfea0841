package host

import (
	"slices"

	"github.com/rove-agents/rove/whitepages"
)

// An agent that has failed over from this node may stop before this node is back.
// The white pages then hold a repeal of what this node has left of it.

// repealed reports whether a binding of t on this node, as match describes it, is repealed.
func (h *Host) repealed(t *tenant, match func(whitepages.Binding) bool) bool {
	return slices.ContainsFunc(h.cfg.Pages.Repeals(t.name), func(b whitepages.Binding) bool {
		return b.Node == h.cfg.Node && b.Failovers == t.failovers && match(b)
	})
}

// stoppedElsewhere is asked of the ledger's agents at a start. If the last run
// still holds the name, the repeal is of an earlier bearer.
func (h *Host) stoppedElsewhere(t *tenant) bool {
	return h.repealed(t, func(whitepages.Binding) bool {
		e, _ := h.cfg.Pages.Lookup(t.name)
		return e.Node != h.cfg.Node
	})
}

// obeyRepeals ends this node's copy or reservation of an agent that has stopped elsewhere.
func (h *Host) obeyRepeals(name string) {
	if c := h.cells.Get(name); c != nil && h.repealed(&c.tenant, func(b whitepages.Binding) bool {
		return b.Run == h.cfg.Run && b.Incarnation == c.ep.Incarnation()
	}) {
		h.giveWay(c)
	}
	if r := h.reserved.Get(name); r != nil && r.why != wanted && h.repealed(&r.tenant, func(b whitepages.Binding) bool {
		return b.Run == h.cfg.Run && b.Incarnation == 0 || r.why == outranked
	}) {
		h.renounce(r)
	}
}
