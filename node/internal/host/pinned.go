package host

import (
	"errors"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// The kinds of relay that belong to one run of a node: the ledger has no record of
// them, a drain leaves them for the shutdown, and no other node inherits them.
const (
	TapKind  = "rove/tap"   // stands in for a subscriber or a consumer outside any agent
	PortKind = "rove/flows" // sends and receives for the node's flows
)

var pinnedKinds = map[string]*hosting.Definition{
	TapKind:  {Name: TapKind, Relay: true, Immovable: errors.New("it serves a caller on its node")},
	PortKind: {Name: PortKind, Relay: true, Immovable: errors.New("it serves the flows of its node")},
}

func isPinned(kind *hosting.Definition) bool { return kind.Relay && pinnedKinds[kind.Name] == kind }

// Pin starts a relay of such a kind.
func (h *Host) Pin(name, kind string, relay interface {
	agent.Agent
	hosting.Relay
}, done func(error),
) {
	h.do(func() {
		if h.closing.Load() {
			done(h.errClosed())
			return
		}
		if h.cells.Get(name) != nil {
			done(fault.NameTaken.New("the node needs the name %s, which an agent has", name))
			return
		}
		c := h.create(tenant{name: name, kind: pinnedKinds[kind], spec: h.spec(""), epoch: 1}, relay)
		c.post(c.run)
		done(nil)
	})
}

// Unpin frees the name of one that has been released.
func (h *Host) Unpin(name string, done func(error)) {
	h.do(func() {
		if c := h.cells.Get(name); c != nil {
			h.cellEnded(c, true)
		}
		done(nil)
	})
}

// tenants returns the cells that a drain has to move.
func (h *Host) tenants() (cells []*cell) {
	for _, c := range h.cells.Values() {
		if !isPinned(c.kind) {
			cells = append(cells, c)
		}
	}
	return cells
}

// shutdownCause is nil for an agent whose mail waits for the node's next run.
func (c *cell) shutdownCause() error {
	if isPinned(c.kind) {
		return c.h.errClosed()
	}
	return nil
}
