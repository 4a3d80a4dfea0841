package host

import (
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
)

// These keep a durable agent's name in step with who owns its row.

// recall resumes the agent of an abandoned cell, if its row is still this node's.
func (h *Host) recall(c *cell) {
	head := vault.Head{Incarnation: c.ep.Incarnation(), Name: c.name}
	if head.Ended = h.remnants.Get(head.Incarnation) == c; head.Ended {
		h.remnants.Delete(head.Incarnation)
	} else if h.cells.Get(c.name) == c {
		h.cells.Delete(c.name)
		defer h.interrupt(c)
	} else {
		return
	}
	h.pursue(&pursuit{
		name: pursuitName(&head), claim: vault.Claim{Incarnation: head.Incarnation, Spec: c.durable.respec}, recovery: c.durable.inherited(),
		done: func(now vault.Head, err error) {
			if !head.Ended && (now.Ended || fault.ClassOf(err) == fault.NameTaken) {
				h.letGo(c.tenant, now)
			}
		},
	})
}

// letGo gives up the name of a durable agent that this node does not own.
func (h *Host) letGo(t tenant, row vault.Head) {
	if h.cells.Get(t.name) != nil || h.reserved.Get(t.name) != nil {
		return
	}
	if row.Incarnation == 0 || row.Ended || t.spec.GetIdle() > 0 {
		h.cfg.Pages.Unbind(t.name)
	} else {
		h.awaitOwner(t)
	}
}

// awaitOwner keeps the name of a durable agent from seeming unknown.
func (h *Host) awaitOwner(t tenant) {
	if h.cells.Get(t.name) != nil || h.reserved.Get(t.name) != nil || t.spec.GetIdle() > 0 {
		return
	}
	h.db.open()
	if e, _ := h.cfg.Pages.Lookup(t.name); e.Node != h.cfg.Node && e.Reachable && IsDurable(e.Binding) {
		h.unreserve(t.name)
		return
	}
	t.epoch, t.failovers = 0, 0
	h.reserve(t, stored, nil)
}

// provide makes sure that a declared durable agent has a row, and runs it unless
// another node owns that.
func (h *Host) provide(t tenant) {
	h.awaitOwner(t)
	h.pursue(&pursuit{
		name: t.name, claim: vault.Claim{Name: t.name, Spec: []byte(t.spec.encoded), Seed: h.seed(&t)},
		done: func(row vault.Head, _ error) {
			if row.Kind != "" && row.Kind != t.kind.Name {
				h.complain("a durable agent keeps its stored kind until it is stopped", "agent", t.name, "stored", row.Kind, "declared", t.kind.Name)
			}
		},
	})
}

// verifyOwner asks the database about a cell whose name has a higher binding.
func (h *Host) verifyOwner(c *cell) {
	e, bound := h.cfg.Pages.Lookup(c.name)
	if !bound || e.Node == h.cfg.Node || h.cells.Get(c.name) != c {
		return
	}
	if m := c.moving(); m != nil && m.step == preparing {
		if e.Node == m.target && e.Incarnation == c.ep.Incarnation() && e.Epoch > c.epoch {
			h.handedOver(m, 0)
		}
		return
	}
	if e.Incarnation == c.ep.Incarnation() && e.Epoch > c.epoch {
		c.post(c.abandon)
		return
	}
	h.find(c.name, func(row *vault.Row) {
		now, _ := h.cfg.Pages.Lookup(c.name)
		switch {
		case h.cells.Get(c.name) != c || now.Node == h.cfg.Node:
		case c.operation != nil:
			h.later(pollAgain, func() { h.checkRival(c) })
		case row == nil || row.Incarnation != c.ep.Incarnation() || row.Owner != h.owner():
			c.post(c.abandon)
		case !h.db.isStranger(now.Node): // the rival is a failed node's memory of an earlier life
			c.failovers = now.Failovers + 1
			h.bind(c)
		}
	})
}

func (h *Host) find(name string, then func(*vault.Row)) {
	h.db.whenReady(func() {
		var row *vault.Row
		h.db.call(reading, func() (err error) {
			row, err = h.cfg.Vault.Find(name)
			return err
		}, func() { then(row) })
	})
}
