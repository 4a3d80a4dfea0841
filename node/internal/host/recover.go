package host

import (
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/table"
)

// startWait bounds how long a node's start waits for its durable agents.
const startWait = 10 * time.Second

// Start learns what the live nodes know, and then starts the agents that are
// this node's to run.
func (h *Host) Start(done func()) {
	h.do(func() {
		h.readMembers()
		for _, m := range h.cfg.Stored.Roster {
			if m.GetForgotten() {
				h.cfg.Pages.ForgetRun(m.GetName(), m.GetRun())
			} else if h.roster.entries.Get(m.GetName()) == nil {
				h.enrolUnseen(m.GetName(), m.GetRun(), m.GetRun())
			}
		}
		h.syncAll(func(answered map[string]bool) {
			h.recover(answered)
			h.whenResumed(done)
		})
	})
}

// whenResumed calls done once the node runs the durable agents that it finds to
// be its own at its start, or knows why it cannot.
func (h *Host) whenResumed(done func()) {
	h.until(startWait, func() bool {
		busy := h.db.unsure.Load() || h.claims.pursuits.Len() > 0
		return !busy || h.db.refusal() != nil || h.closing.Load()
	}, done)
}

func (h *Host) recover(answered map[string]bool) {
	stored := h.cfg.Stored
	var own table.Table[string, declared]
	for name, d := range h.eachDeclared {
		if d.spec.GetHome() == h.cfg.Node && d.spec.GetDurable() {
			h.provide(tenant{name: name, kind: d.kind, spec: d.spec})
		} else if d.spec.GetHome() == h.cfg.Node {
			own.Put(name, d)
		}
	}
	trustPeers := len(stored.Roster)+len(stored.Tenants)+len(stored.Intents) == 0 && h.halfAnswered(answered)
	for _, e := range h.cfg.Pages.On(h.cfg.Node) { // as the peers remember them
		if t := h.tenantAt(e.Binding); t.spec.GetDurable() {
			h.awaitOwner(t)
		} else if trustPeers && t.spec.GetRestart() && t.spec.GetHome() != h.cfg.Node && own.Get(t.name).spec == nil {
			h.wantBack(t)
		}
	}
	// The agents of a forgotten node have been started elsewhere.
	forgotten := stored.LastRun != 0 && h.cfg.Pages.Forgotten(h.cfg.Node, stored.LastRun)
	handedOff := h.recoverMoves(stored.Intents, forgotten)

	for _, r := range stored.Tenants {
		t := h.tenantOf(r)
		if !r.GetAway() && h.stoppedElsewhere(&t) { // if this is its home, it starts like a new declaration
			h.journal.write(nil, unhosted(t.name))
			continue
		}
		d, isOwn := own.Get(t.name), t.spec.GetHome() == h.cfg.Node
		if other := h.foreigners()[t.name]; !isOwn {
			if d = (declared{t.kind, t.spec}); other.spec != nil && other.spec.GetHome() == t.spec.GetHome() {
				d = other
			}
		}
		switch {
		case h.provided[t.name] || d.spec != nil && d.spec.GetDurable(): // the file has made it durable since
			h.journal.write(nil, unhosted(t.name))
		case h.reserved.Get(t.name) != nil:
		case d.spec == nil && r.GetAway():
			h.disowned = append(h.disowned, t.name)
		case d.spec == nil || forgotten && !isOwn:
			h.journal.write(nil, unhosted(t.name))
		case r.GetAway() && handedOff[t.name]: // a reservation would replace the hand-off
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
			t.epoch, t.failovers, t.lineage = e.Epoch+1, e.Failovers, e.Lineage
			h.giveLineage(&t)
			h.startFresh(t)
		}
	}
	h.open()
}

// halfAnswered reports whether this node has heard whatever most of its peers have.
func (h *Host) halfAnswered(answered map[string]bool) bool {
	count := 0
	for name := range h.roster.entries.All() {
		if answered[name] {
			count++
		}
	}
	return 2*count >= h.roster.entries.Len()
}

// wantBack notes an agent that the peers remember here, and this node's new ledger
// lacks. This run would drop its binding before any heir had taken it. The peers may
// be behind, so it is treated as one that was given away.
func (h *Host) wantBack(t tenant) {
	r := t.awayRecord()
	h.cfg.Stored.Tenants = append(h.cfg.Stored.Tenants, r)
	h.journal.write(nil, recorded(r))
}

func (h *Host) open() {
	h.cfg.Declared, h.cfg.Stored = nil, nil
	h.cfg.Pages.Open(nil)
	h.opened = true
	h.nodesChanged()
	if h.control.run(); h.cfg.OpenVault {
		h.db.open()
	}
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

// startAgain starts afresh an agent that the ledger gives to this node, unless
// the society has started or stopped it elsewhere. A copy of lower rank counts
// too, if its node has just answered: it has a state, and this one has none. An
// earlier move's hand-off is no such copy. Only a start raises the epoch, so an
// agent that waits gains no rank.
func (h *Host) startAgain(t tenant, answered map[string]bool) {
	e, bound := h.cfg.Pages.Lookup(t.name)
	elsewhere, higher := bound && e.Node != h.cfg.Node, e.Outranks(h.binding(&t, 0))
	switch {
	case h.cells.Get(t.name) != nil:
	case h.stoppedElsewhere(&t) || elsewhere && e.Reachable && (higher || answered[e.Node] && e.Incarnation != 0 && e.Move == 0):
		h.journal.write(nil, h.gone(&t))
	case elsewhere && higher:
		h.journal.write(nil, hosted(&t))
		h.reserve(t, outranked, nil)
	default:
		t.epoch++
		h.giveLineage(&t)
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
