package host

import (
	"cmp"
	"maps"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/mts"
)

// SetLinks puts links that have been started in the place of the node's. Those that go are the
// caller's to close once done has been called.
func (h *Host) SetLinks(links []mts.NamedLink, done func()) {
	h.do(func() {
		h.transport.SetLinks(links)
		for _, e := range h.roster.entries.All() {
			if e.unseen.IsZero() {
				h.giveAddresses(&e.Member)
			}
		}
		done()
	})
}

func (h *Host) giveAddresses(m *cluster.Member) {
	if m.Status == cluster.Left {
		h.transport.Meet(m.Name, m.Run, nil)
		return
	}
	addresses := map[string]string{}
	maps.Copy(addresses, m.Links)
	h.transport.Meet(m.Name, m.Run, addresses)
}

// SetMoveTimeout applies to the moves that begin afterwards.
func (h *Host) SetMoveTimeout(d time.Duration) {
	h.do(func() { h.cfg.MoveTimeout = cmp.Or(d, h.cfg.MoveTimeout) })
}
