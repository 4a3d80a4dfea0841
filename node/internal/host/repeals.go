package host

import (
	"slices"

	"github.com/rove-agents/rove/whitepages"
)

// An agent that has failed over or moved from this node may stop before this node is back.
// The white pages then hold a repeal of its lineage, which ends what is left of it here.

// giveLineage makes t a new bearer of its name, unless it descends from one.
func (h *Host) giveLineage(t *tenant) {
	for t.lineage == 0 {
		h.lastLineage++
		t.lineage = h.lastLineage
	}
}

func (h *Host) stoppedElsewhere(t *tenant) bool {
	return slices.ContainsFunc(h.cfg.Pages.Repeals(t.name), func(r whitepages.Binding) bool {
		return r.Lineage == t.lineage && !t.binding("", 0, 0).Outranks(r)
	})
}

// obeyRepeals ends this node's copy or reservation of an agent that has stopped elsewhere.
func (h *Host) obeyRepeals(name string) {
	if c := h.cells.Get(name); c != nil && h.stoppedElsewhere(&c.tenant) {
		h.giveWay(c)
	}
	if r := h.reserved.Get(name); r != nil && h.stoppedElsewhere(&r.tenant) {
		h.renounce(r)
	}
}
