package host

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/proto/agentpb"
)

// A move, as its source sees it:
//
//	offering   Both nodes store the intent, while the agent still runs.
//	pausing    The agent finishes its message and is saved.
//	preparing  The target restores it, and holds it.
//	           ── The commit: the source gives the agent up, for good. ──
//	settling   The target runs it. Both store that, and then drop the intent.
//
// The source alone decides. A move that it has no record of did not happen, so
// calling one off takes no write. A source that restarts with an open intent
// does not know whether it committed, and is in doubt until the target says.
type outStep uint8

const (
	offering outStep = iota
	pausing
	preparing
	settling
	inDoubt
)

// encryptedWait is how long a move gives a link that encrypts to connect, if it needs one.
const encryptedWait = 2 * time.Second

type moveOut struct {
	id        uint64
	cell      *cell           // nil after the commit
	next      tenant          // the agent as it will be at the target
	record    *agentpb.Tenant // next, once it has been needed
	target    string
	targetRun uint64
	step      outStep
	began     time.Time
	stored    bool // the intent or, when settling, the commit
	accepted  bool
	silent    string // a node whose answer would end a doubt
	calledOff atomic.Bool
	timer     clock.Timer
	done      func(error)
}

func (m *moveOut) agent() *agentpb.Tenant {
	if m.record == nil {
		m.record = m.next.record()
	}
	return m.record
}

// moveCell moves an agent on which no other operation is under way.
func (h *Host) moveCell(c *cell, node string, deadline time.Time, done func(error)) {
	done = h.traceMove(c, node, done)
	if node == h.cfg.Node {
		done(nil)
		return
	}
	target, err := h.moveTarget(c, node)
	if err != nil {
		done(err)
		return
	}
	h.lastMove++
	m := &moveOut{id: h.lastMove, cell: c, next: c.tenant, target: node, targetRun: target.Run, began: h.cfg.Clock.Now(), done: done}
	m.next.epoch++
	c.operation = &operation{move: m}
	h.outgoing.Put(m.id, m)
	m.timer = h.later(min(deadline.Sub(m.began), h.cfg.MoveTimeout), func() {
		h.abort(m, fault.Timeout.New("timed out waiting for %s; it stays on %s", m.waitsFor(), h.cfg.Node))
	})
	if c.durable != nil {
		h.handOver(m)
		return
	}
	h.sendStep(node, m.id, agentpb.MoveStep_OFFER, &agentpb.MoveStep{Agent: m.agent(), TargetRun: target.Run}, nil)
	h.journal.write(func() {
		if m.step == offering {
			m.stored = true
			h.pauseIfAgreed(m)
		}
	}, m.intent())
}

func (h *Host) moveTarget(c *cell, node string) (cluster.Member, error) {
	target, err := h.peer(node)
	switch {
	case err != nil:
		return target, err
	case h.cells.Get(c.name) != c: // on news that the look-up brought
		return target, errGone
	case h.closing.Load():
		return target, h.errClosed()
	case c.kind.State == nil:
		return target, fault.Refused.New("kind %s cannot move: %v", c.kind.Name, c.kind.Immovable)
	}
	return target, suits(&target, c.kind.Name, c.spec)
}

func (h *Host) pauseIfAgreed(m *moveOut) {
	if !m.stored || !m.accepted || m.calledOff.Load() {
		return
	}
	m.step = pausing
	c := m.cell
	c.post(func() {
		if m.calledOff.Load() {
			return
		}
		var snapshot *agentpb.Snapshot
		err := errSnapshotExited
		defer h.do(func() { h.paused(m, snapshot, err) })
		snapshot, err = c.pause()
	})
}

func (h *Host) paused(m *moveOut, snapshot *agentpb.Snapshot, err error) {
	if err != nil || m.calledOff.Load() {
		h.abort(m, err)
		return
	}
	encrypted := m.cell.ep.Confidential()
	if encrypted && !h.transport.EncryptsTo(m.target) {
		h.abort(m, fault.Refused.New("it holds messages that require encryption, and %s and %s share no link that encrypts", h.cfg.Node, m.target))
		return
	}
	if encrypted && !h.transport.EncryptsNow(m.target) { // the step would hold up all those behind it
		if h.cfg.Clock.Now().Sub(m.began) > encryptedWait {
			h.abort(m, fault.Unreachable.New("it holds messages that require encryption, and no link that encrypts reaches %s now", m.target))
		} else {
			h.later(encryptedWait/100, func() { h.paused(m, snapshot, nil) })
		}
		return
	}
	m.step = preparing
	h.snapshotSize += (len(snapshot.GetState()) + len(snapshot.GetEndpoint()) - h.snapshotSize) / 4
	h.sendStep(m.target, m.id, agentpb.MoveStep_PREPARE, &agentpb.MoveStep{Snapshot: snapshot},
		&hosting.SendOptions{Timeout: 2 * h.cfg.MoveTimeout, HasTimeout: true, Encrypted: encrypted})
}

// abort calls a move off, unless it is committed, and lets the agent run on.
func (h *Host) abort(m *moveOut, cause error) {
	if m.cell != nil && m.cell.durable != nil {
		h.callOff(m, cause)
		return
	}
	if m.step >= settling || m.calledOff.Swap(true) {
		return
	}
	m.timer.Stop()
	h.outgoing.Delete(m.id)
	h.journal.write(nil, dropIntent(m.id))
	h.sendStep(m.target, m.id, agentpb.MoveStep_DROP, nil, nil)
	m.cell.post(m.cell.run)
	m.done(cause)
	h.endOperation(m.cell)
}

func (h *Host) commit(m *moveOut) {
	c := m.cell
	m.timer.Stop()
	m.cell = nil
	h.cells.Delete(c.name)
	h.sendStep(m.target, m.id, agentpb.MoveStep_COMMIT, nil, nil)
	h.journal.putOff()
	h.handOff(m, c.ep.Incarnation(), c.publishedInterests())
	c.vacate()
	h.endOperation(c)
}

func (h *Host) handOff(m *moveOut, incarnation uint64, interests string) {
	m.step, m.stored = settling, false
	changes := append(make([]ledger.Change, 0, 2), m.intent())
	if h.cells.Get(m.next.name) == nil { // after a doubt, the agent may be back already
		h.cfg.Pages.HandOff(m.handedOff(incarnation, interests), m.id)
		changes = append(changes, h.gone(&m.next))
	}
	h.journal.write(func() {
		m.stored = true
		h.sendStep(m.target, m.id, agentpb.MoveStep_SETTLE, nil, nil)
	}, changes...)
}

// settle ends a committed move. Version 0 withdraws the hand-off.
func (h *Host) settle(m *moveOut, run, version uint64, err error) {
	h.outgoing.Delete(m.id)
	h.cfg.Pages.Settle(m.next.name, m.id, run, version)
	h.journal.write(nil, dropIntent(m.id))
	if m.done != nil {
		m.done(err)
	}
}

func (h *Host) stepFromTarget(from string, s *agentpb.MoveStep) {
	m, step := h.outgoing.Get(s.GetMove()), s.GetStep()
	if m == nil || m.target != from {
		if step == agentpb.MoveStep_QUERY {
			h.sendStep(from, s.GetMove(), agentpb.MoveStep_DROP, nil, nil)
		}
		return
	}
	switch {
	case m.step < settling && s.GetRun() != m.targetRun:
		h.abort(m, fault.Unreachable.New("node %s restarted", from))
	case step == agentpb.MoveStep_REFUSED:
		h.abort(m, cmp.Or(fault.Decode(s.GetFault()), error(fault.Refused)))
	case step == agentpb.MoveStep_ACCEPTED && m.step == offering:
		m.accepted = true
		h.pauseIfAgreed(m)
	case step == agentpb.MoveStep_READY && m.step == preparing:
		h.commit(m)
	case step == agentpb.MoveStep_SETTLED && m.step == preparing:
		h.handedOver(m, s.GetVersion())
	case step == agentpb.MoveStep_SETTLED && m.step == settling:
		h.settle(m, s.GetRun(), s.GetVersion(), nil)
	case step == agentpb.MoveStep_ABORTED && m.step == inDoubt:
		h.keep(m)
	case step == agentpb.MoveStep_TAKEN && m.step == inDoubt:
		h.reserved.Delete(m.next.name)
		h.handOff(m, 0, "")
	case step == agentpb.MoveStep_QUERY:
		h.remind(m)
	}
}

// remind repeats what the target of a move must answer.
func (h *Host) remind(m *moveOut) {
	if m.step == inDoubt {
		h.sendStep(m.target, m.id, agentpb.MoveStep_ABORT, nil, nil)
	} else if m.step == settling && m.stored {
		h.sendStep(m.target, m.id, agentpb.MoveStep_SETTLE, nil, nil)
	}
}
