package host

import (
	"fmt"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/proto/agentpb"
)

// reservation holds a name, so that its mail waits, for an agent that this node
// may have to start but cannot yet.
type reservation struct {
	tenant
	why   reason
	cause error
}

type reason uint8

const (
	doubtful reason = iota // a move of it was open when this node last stopped
	wanted                 // this is its home, and it may be running elsewhere
	broken                 // this build cannot start it
)

// Start learns what the live nodes know, and then starts the agents that are
// this node's to run.
func (h *Host) Start(done func()) {
	h.do(func() {
		h.readMembers()
		for _, m := range h.cfg.Stored.Roster {
			if h.roster.entries.Get(m.GetName()) == nil {
				h.enrolUnseen(m.GetName(), m.GetRun(), m.GetRun())
			}
		}
		h.syncAll(func(answered map[string]bool) {
			h.recover(answered)
			done()
		})
	})
}

func (h *Host) recover(answered map[string]bool) {
	stored := h.cfg.Stored
	var own table.Table[string, declared]
	for name, d := range h.eachDeclared {
		if d.spec.GetHome() == h.cfg.Node {
			own.Put(name, d)
		}
	}
	// The agents of a forgotten node have been started elsewhere.
	forgotten := stored.LastRun != 0 && h.cfg.Pages.Forgotten(h.cfg.Node, stored.LastRun)
	h.recoverMoves(stored.Intents, forgotten)

	for _, r := range stored.Tenants {
		t := h.tenantOf(r)
		d, isOwn := own.Get(t.name), t.spec.GetHome() == h.cfg.Node
		if other := h.foreign[t.name]; !isOwn {
			if d = (declared{t.kind, t.spec}); other.spec != nil && other.spec.GetHome() == t.spec.GetHome() {
				d = other
			}
		}
		switch {
		case h.reserved.Get(t.name) != nil:
		case d.spec == nil && r.GetAway():
			h.disowned = append(h.disowned, t.name)
		case d.spec == nil || forgotten && !isOwn:
			h.journal.write(nil, unhosted(t.name))
		case r.GetAway() || forgotten:
			h.reserve(tenant{name: t.name, kind: d.kind, spec: d.spec}, wanted, nil)
		default:
			t.kind, t.spec = d.kind, d.spec
			h.startAgain(t, answered)
		}
		if isOwn {
			own.Delete(t.name)
		}
	}
	for name, d := range own.All() {
		t := tenant{name: name, kind: d.kind, spec: d.spec}
		if e, bound := h.cfg.Pages.Lookup(name); h.cells.Get(name) != nil || h.reserved.Get(name) != nil {
			continue
		} else if forgotten || bound && e.Node != h.cfg.Node || h.arriving.Get(name) != nil {
			h.reserve(t, wanted, nil)
		} else {
			t.epoch, t.failovers = e.Epoch+1, e.Failovers
			h.startFresh(t)
		}
	}
	h.open()
}

func (h *Host) open() {
	h.cfg.Declared, h.cfg.Stored = nil, nil
	h.cfg.Pages.Open(nil)
	h.opened = true
	h.nodesChanged()
	h.control.run()
	for _, c := range h.cells.Values() {
		c.post(c.run)
	}
	for _, m := range h.roster.view().live {
		h.peerFound(m.Name)
	}
	for _, m := range h.arriving.Values() {
		h.nameChanged(m.agent.name)
	}
}

func (h *Host) recoverMoves(intents []*agentpb.Intent, forgotten bool) {
	for _, i := range intents {
		t, now := h.tenantOf(i.GetAgent()), h.cfg.Clock.Now()
		if forgotten {
			h.journal.write(nil, dropIntent(i.GetMove()))
			continue
		}
		if h.roster.entries.Get(i.GetPeer()) == nil {
			h.enrolUnseen(i.GetPeer(), i.GetPeerRun(), 0)
		}
		if !i.GetOutgoing() {
			m := &moveIn{id: i.GetMove(), agent: t, source: i.GetPeer(), sourceRun: i.GetPeerRun(), step: committed, began: now}
			if h.incoming.Put(m.id, m); !i.GetCommitted() {
				m.step = orphaned
				h.arriving.Put(t.name, m)
			}
			continue
		}
		m := &moveOut{id: i.GetMove(), next: t, target: i.GetPeer(), targetRun: i.GetPeerRun(), step: inDoubt, began: now}
		if h.outgoing.Put(m.id, m); i.GetCommitted() {
			m.step, m.stored = settling, true
			if h.reserved.Get(t.name) == nil {
				h.cfg.Pages.HandOff(t.binding(m.target, m.targetRun, 0), m.id)
			}
		} else {
			t.epoch--
			h.reserve(t, doubtful, nil)
		}
	}
}

// startAgain starts afresh an agent that the ledger gives to this node, unless
// the society has started it elsewhere meanwhile. A copy of lower rank counts
// too, if its node has just answered: it has a state, and this one has none.
func (h *Host) startAgain(t tenant, answered map[string]bool) {
	t.epoch++
	e, bound := h.cfg.Pages.Lookup(t.name)
	switch {
	case h.cells.Get(t.name) != nil:
	case bound && e.Node != h.cfg.Node && (e.Outranks(h.binding(&t, 0)) || answered[e.Node] && e.Reachable && e.Incarnation != 0):
		h.journal.write(nil, h.gone(&t))
	default:
		h.journal.write(nil, hosted(&t))
		h.startFresh(t)
	}
}

func (h *Host) startFresh(t tenant) {
	var value any
	err := fault.UnknownKind.New("%s has no kind %q", h.cfg.Node, t.kind.Name)
	if h.closing.Load() {
		err = h.errClosed()
	} else if t.kind.New != nil {
		value, err = instantiate(&t)
	}
	if err != nil {
		h.complain("cannot start an agent; its mail waits", "agent", t.name, "error", err)
		h.reserve(t, broken, err)
	} else if c := h.create(t, value); h.opened {
		c.post(c.run)
	}
}

func (h *Host) reserve(t tenant, why reason, cause error) {
	h.reserved.Put(t.name, &reservation{t, why, cause})
	h.cfg.Pages.Bind(h.binding(&t, 0))
}

func (h *Host) unreserve(name string) {
	h.reserved.Delete(name)
	h.cfg.Pages.Unbind(name)
}

// reconcile brings the society in line with this node's configuration, as far
// as what it knows allows.
func (h *Host) reconcile() {
	for _, r := range h.reserved.Values() {
		h.checkWanted(r)
	}
	if !h.roster.view().whole {
		return
	}
	for _, name := range h.disowned {
		forget := func(err error) {
			if err == nil && h.cells.Get(name) == nil && h.reserved.Get(name) == nil {
				h.journal.write(nil, unhosted(name))
			}
		}
		if e, bound := h.cfg.Pages.Lookup(name); bound && h.spec(e.Spec).GetHome() == h.cfg.Node {
			h.Stop(name, false, orderTimeout, forget)
		} else {
			forget(nil)
		}
	}
	h.disowned = nil
}

// checkWanted starts a declared agent once it is certain that no node has it.
func (h *Host) checkWanted(r *reservation) {
	if r.why != wanted || h.closing.Load() {
		return
	}
	switch e, _ := h.cfg.Pages.Lookup(r.name); {
	case e.Node != h.cfg.Node && e.Reachable && e.Incarnation != 0 && h.spec(e.Spec).GetHome() == h.cfg.Node:
		h.unreserve(r.name)
		h.journal.write(nil, h.gone(&r.tenant))
	case e.Node == h.cfg.Node && e.Epoch == 0 && h.roster.view().whole && h.arriving.Get(r.name) == nil:
		h.startAgain(r.tenant, nil)
	}
}

func (h *Host) workOnReservation(j *job, r *reservation) {
	switch {
	case r.why == doubtful:
		j.finish(fault.Unreachable.New("%s restarted during a move of it, and waits to hear from the other node", h.cfg.Node))
	case j.order.GetVerb() == agentpb.Order_STOP:
		h.undeclareAtHome(j, &r.tenant, func(err error) {
			if err != nil || h.reserved.Get(r.name) != r {
				j.finish(err)
				return
			}
			h.unreserve(r.name)
			h.journal.write(func() { j.finish(nil) }, unhosted(r.name))
		})
	case r.why == wanted:
		j.finish(fault.Unreachable.New("it is not running, unless on a node that cannot be reached"))
	default:
		j.finish(fmt.Errorf("it is not running: %w", r.cause))
	}
}
