package host

import (
	"cmp"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/mts"
)

// SetLinks puts links that have been started in the place of the node's. Those that go are the
// caller's to close once done has been called.
func (h *Host) SetLinks(links []mts.NamedLink, done func()) {
	h.do(func() {
		h.cfg.Transport.Links = links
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
	for _, link := range h.cfg.Transport.Links {
		if m.Status == cluster.Left {
			link.SetAddress(m.Name, m.Run, "")
		} else {
			link.SetAddress(m.Name, m.Run, m.Links[link.Type])
		}
	}
}

// SetMoveTimeout applies to the moves that begin afterwards.
func (h *Host) SetMoveTimeout(d time.Duration) {
	h.do(func() { h.cfg.MoveTimeout = cmp.Or(d, h.cfg.MoveTimeout) })
}
