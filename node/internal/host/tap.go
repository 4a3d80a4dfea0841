package host

import (
	"errors"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
)

// tapKind is that of the relays which stand in for a caller outside any agent. They
// end with this run of the node: the ledger has no record of them, a drain leaves them
// for the shutdown, and no other node inherits them.
var tapKind = &hosting.Definition{Name: "rove/tap", Relay: true, Immovable: errors.New("it serves a caller on its node")}

// Tap starts such a relay. Its name must be one that no other agent can have.
func (h *Host) Tap(name string, relay interface {
	agent.Agent
	hosting.Relay
}, done func(error),
) {
	h.do(func() {
		if h.closing.Load() {
			done(h.errClosed())
			return
		}
		c := h.create(tenant{name: name, kind: tapKind, spec: h.spec(""), epoch: 1}, relay)
		c.post(c.run)
		done(nil)
	})
}

// Untap frees the name of a tap that has been released.
func (h *Host) Untap(name string, done func(error)) {
	h.do(func() {
		if c := h.cells.Get(name); c != nil {
			h.cellEnded(c, true)
		}
		done(nil)
	})
}

// Closing reports whether the node has begun to shut down or close.
func (h *Host) Closing() bool { return h.closing.Load() }

// tenants returns the cells that a drain has to move.
func (h *Host) tenants() (cells []*cell) {
	for _, c := range h.cells.Values() {
		if c.kind != tapKind {
			cells = append(cells, c)
		}
	}
	return cells
}

// shutdownCause is nil for an agent whose mail waits for the node's next run.
func (c *cell) shutdownCause() error {
	if c.kind == tapKind {
		return c.h.errClosed()
	}
	return nil
}
