package host

import (
	"cmp"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// A durable agent's move needs no intents, since the database decides it.
//
//	pausing    The source holds the agent, and commits.
//	preparing  The target restores the state, claims the row and runs the agent.
//
// To call it off, the source claims the row itself. Of the two claims one wins.

func (h *Host) handOver(m *moveOut) {
	c := m.cell
	m.step = pausing
	c.post(func() {
		if m.calledOff.Load() {
			return
		}
		if c.phase != running {
			h.do(func() { h.abort(m, errGone) })
			return
		}
		c.phase, c.durable.boundFor = held, m.target
		c.ep.Suspend()
		c.whenStored(func(stored bool) {
			if state := c.durable.state; stored {
				h.do(func() { h.offerRow(m, state) })
			}
		})
	})
}

func (h *Host) offerRow(m *moveOut, state []byte) {
	if m.calledOff.Load() {
		return
	}
	m.step = preparing
	h.snapshotSize += (len(state) - h.snapshotSize) / 4
	h.sendStep(m.target, m.id, agentpb.MoveStep_TAKE, &agentpb.MoveStep{
		Agent: m.next.record(), TargetRun: m.targetRun, Incarnation: m.cell.ep.Incarnation(),
		Snapshot: &agentpb.Snapshot{Version: snapshotVersion, State: state},
	}, &hosting.SendOptions{Timeout: h.cfg.MoveTimeout, HasTimeout: true})
}

// takeRow is the target's side.
func (h *Host) takeRow(from string, s *agentpb.MoveStep) {
	t, state := h.tenantOf(s.GetAgent()), s.GetSnapshot().GetState()
	answer := func(_ vault.Head, err error) {
		if err != nil {
			h.refuse(from, s.GetMove(), err)
		} else {
			h.sendStep(from, s.GetMove(), agentpb.MoveStep_SETTLED, &agentpb.MoveStep{Version: h.cfg.Pages.Version()}, nil)
		}
	}
	h.db.ifReady(func(err error) {
		if err = cmp.Or(h.welcomes(&t), err); err == nil && h.db.isStranger(from) {
			err = fault.Refused.New("%s has another database than %s", h.cfg.Node, from)
		}
		if err != nil {
			answer(vault.Head{}, err)
			return
		}
		p := &pursuit{name: t.name, claim: vault.Claim{Incarnation: s.GetIncarnation(), Epoch: t.epoch - 1}, state: state, done: answer}
		h.offControl(func() (err error) {
			p.value, err = h.reviveStored(&t, state)
			return err
		}, func(err error) {
			if err != nil {
				h.endPursuit(p, vault.Head{}, fault.Refused.New("%s cannot restore it: %v", h.cfg.Node, err))
			} else {
				h.pursue(p)
			}
		})
	})
}

// handedOver ends a move that the target has won. Version is of the target's
// white pages, or 0 if this node has those already.
func (h *Host) handedOver(m *moveOut, version uint64) {
	c := m.cell
	h.cells.Delete(c.name)
	if version == 0 {
		h.cfg.Pages.Unbind(c.name)
	} else {
		h.cfg.Pages.HandOff(m.handedOff(c.ep.Incarnation(), c.publishedInterests()), m.id)
		h.cfg.Pages.Settle(c.name, m.id, m.targetRun, version)
	}
	c.vacate()
	h.endHandOver(m, nil)
}

// callOff is abort for a durable agent.
func (h *Host) callOff(m *moveOut, cause error) {
	c := m.cell
	runOn := func(epoch uint64) {
		c.post(func() {
			d := c.durable
			d.epoch, d.boundFor, d.dirty = epoch, "", true
			c.run()
		})
		h.endHandOver(m, cause)
	}
	if m.calledOff.Swap(true) {
		return
	}
	if m.step != preparing {
		runOn(c.epoch)
		return
	}
	h.claim(vault.Claim{Incarnation: c.ep.Incarnation()}, func(r *vault.Claimed) {
		switch {
		case h.outgoing.Get(m.id) != m:
			if r.Granted { // the target won, and has put the agent away since
				h.survey.take(&r.Head, 0)
			}
		case r.Granted && r.Commits == c.durable.commits: // the cell is held, and does not touch that
			c.epoch = r.Epoch
			h.bind(c)
			runOn(r.Epoch)
		case r.Owner.Node == m.target:
			c.post(c.abandon)
			h.endHandOver(m, nil)
		default:
			c.post(c.abandon)
			h.endHandOver(m, errGone)
		}
	})
}

func (h *Host) endHandOver(m *moveOut, err error) {
	if h.outgoing.Get(m.id) != m {
		return
	}
	m.calledOff.Store(true)
	m.timer.Stop()
	h.outgoing.Delete(m.id)
	m.done(h.db.explain(err))
	h.endOperation(m.cell)
}
