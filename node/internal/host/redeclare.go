package host

import (
	"errors"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// Redeclaration is a change of the agents that this node declares. It is made in
// two steps, and the configuration is stored between them.
type Redeclaration struct {
	// Declared has those that are new or different, and Removed the names that go.
	Declared []Declaration
	Removed  []string
	// Whole is set for a file or a rollback, which deletes no durable state.
	Whole bool
	// Society is every declaration of a file that the change comes from, or nil.
	// Only a file may give a running agent another home.
	Society []Declaration

	fresh, kept     []tenant
	replaced        []*replacement
	aborted         bool
	claimed         []string
	values          map[string]any
	stopped, spared []string
}

// Prepare finds out whether a change can be made, and claims its new names. After
// nil, [Host.Commit] or [Host.Abort] must follow.
func (h *Host) Prepare(r *Redeclaration, done func(error)) {
	h.do(func() {
		h.syncAll(func(map[string]bool) {
			var failed failures
			h.sortOut(r, &failed)
			all := join(func() {
				if failed.count > 0 || r.aborted {
					h.releaseNames(r)
				}
				done(failed.err("cannot be changed"))
			})
			for _, t := range r.fresh {
				h.prepareFresh(r, t, &failed, all.add())
			}
			all.start()
		})
	})
}

func (h *Host) sortOut(r *Redeclaration, failed *failures) {
	h.prepared, r.values = r, map[string]any{}
	for i := range r.Declared {
		t := h.tenantFor(&r.Declared[i])
		e, bound := h.cfg.Pages.Lookup(t.name)
		was := h.spec(e.Spec)
		owed := h.replacing.Get(t.name) != nil && !t.spec.GetDurable()
		replaces := owed || e.Kind != t.kind.Name || e.Incarnation == 0 && !was.GetDurable()
		value, err := instantiate(&t)
		switch r.values[t.name] = value; {
		case err != nil:
		case replaces && (h.draining || h.closing.Load()):
			err = fault.Refused.New("%s is draining", h.cfg.Node)
		case !bound && owed:
			r.replaced = append(r.replaced, &replacement{tenant: t, old: e.Lineage})
		case !bound:
			r.fresh = append(r.fresh, t)
		case was.GetHome() != h.cfg.Node && (was.GetHome() == "" || r.Society == nil):
			err = fault.NameTaken.New("the name is taken, on node %s", e.Node)
		case h.outOfReach(e) != nil:
			err = h.outOfReach(e)
		case was.GetDurable() != t.spec.GetDurable(), was.GetDurable() && e.Kind != t.kind.Name:
			err = fault.Refused.New("that would cost it its state; stop it first")
		case replaces:
			r.replaced = append(r.replaced, &replacement{tenant: t, old: e.Lineage})
		default:
			r.kept = append(r.kept, t)
		}
		failed.add(t.name, err)
	}
	elsewhere := map[string]*Declaration{}
	for i, d := range r.Society {
		if d.Home != h.cfg.Node && len(r.Removed) > 0 {
			elsewhere[d.Name] = &r.Society[i]
		}
	}
	for _, name := range r.Removed {
		e, bound := h.cfg.Pages.Lookup(name)
		switch was := h.spec(e.Spec); {
		case !bound || was.GetHome() != h.cfg.Node:
		case elsewhere[name] != nil: // its new home may have started with the file, and so have nothing to change
			if d := elsewhere[name]; e.Reachable && e.Incarnation != 0 && d.Kind == e.Kind && d.Durable == was.GetDurable() {
				r.kept = append(r.kept, h.tenantFor(d))
			}
		case was.GetDurable() && r.Whole:
			r.spared = append(r.spared, name)
		case h.outOfReach(e) != nil:
			failed.add(name, h.outOfReach(e))
		default:
			r.stopped = append(r.stopped, name)
		}
	}
}

// outOfReach says why the agent of an entry cannot be told of a change, or returns nil.
func (h *Host) outOfReach(e whitepages.Entry) error {
	durable := h.spec(e.Spec).GetDurable()
	switch r := h.reserved.Get(e.Name); {
	case !e.Reachable:
		return fault.Unreachable.New("it is on node %s, which cannot be reached; wait for that node, or forget it", e.Node)
	case durable:
		return h.db.refusal()
	case e.Incarnation == 0 && (r == nil || r.why != broken):
		return fault.Unreachable.New("node %s only holds its name, and it may be running on a node that cannot be reached", e.Node)
	}
	return nil
}

func (h *Host) prepareFresh(r *Redeclaration, t tenant, failed *failures, done func()) {
	claim := func(err error) {
		if err != nil {
			failed.add(t.name, err)
			done()
			return
		}
		h.cfg.Pages.Claim(t.name, func(err error) {
			h.do(func() {
				if failed.add(t.name, claimError(err)); err == nil {
					r.claimed = append(r.claimed, t.name)
				}
				done()
			})
		})
	}
	if rule, ok := h.demand.rule(t.name); !t.spec.GetDurable() && (!ok || !rule.spec.GetDurable()) {
		claim(nil)
		return
	}
	h.db.ifReady(func(err error) { // the name may be that of an agent that is put away
		if err != nil {
			claim(err)
			return
		}
		h.find(t.name, func(row *vault.Row) {
			if row != nil {
				err = errOwned
			}
			claim(err)
		})
	})
}

// Abort gives up a change that has been prepared, or is still being.
func (h *Host) Abort(r *Redeclaration) {
	h.do(func() {
		r.aborted = true
		h.releaseNames(r)
	})
}

func (h *Host) releaseNames(r *Redeclaration) {
	for _, name := range r.claimed {
		h.cfg.Pages.Release(name)
	}
	if r.claimed = nil; h.prepared == r {
		h.prepared = nil
	}
}

// Commit starts, changes and stops the agents. The error names those for which
// that has not been done in time, or at all.
func (h *Host) Commit(r *Redeclaration, timeout time.Duration, done func(error)) {
	deadline := h.cfg.Clock.Now().Add(timeout)
	h.do(func() {
		h.prepared = nil
		var failed failures
		all := join(func() { h.journal.write(func() { done(failed.err("did not follow")) }) })
		order := func(verb agentpb.Order_Verb, t *agentpb.Tenant, then func()) *job {
			done := all.add()
			return h.newJob(&agentpb.Order{Verb: verb, Agent: t, Node: h.cfg.Node}, deadline, func(err error) {
				if errors.Is(err, fault.UnknownName) { // it has stopped meanwhile
					err = nil
				}
				if failed.add(t.GetName(), err); err == nil && then != nil {
					then()
				}
				done()
			})
		}
		if r.Society != nil {
			h.cfg.Declared = r.Society
			h.indexDeclarations()
			h.cfg.Declared = nil
			h.transport.AllNamesChanged()
		}
		for _, name := range r.spared {
			h.complain("a durable agent that is no longer declared runs on until it is stopped", "agent", name)
		}
		for _, name := range r.Removed {
			h.endReplacement(name)
		}
		for _, t := range r.fresh {
			h.spawnClaimed(order(agentpb.Order_SPAWN, t.record(), nil), t, r.values[t.name], nil)
		}
		for _, t := range r.replaced {
			done := all.add()
			h.replace(t, deadline, func(err error) {
				failed.add(t.name, err)
				done()
			})
		}
		for _, t := range r.kept {
			h.work(order(agentpb.Order_REDECLARE, t.record(), func() { h.noteAway(&t) }))
		}
		for _, name := range r.stopped {
			h.work(order(agentpb.Order_STOP, &agentpb.Tenant{Name: name}, func() { h.forgetAway(name) }))
		}
		all.start()
	})
}

func (h *Host) bearsNot(name string) bool {
	return h.cells.Get(name) == nil && h.reserved.Get(name) == nil && h.arriving.Get(name) == nil
}

// noteAway keeps a new home from starting a second copy after a restart.
func (h *Host) noteAway(t *tenant) {
	if h.bearsNot(t.name) && !t.spec.GetDurable() {
		h.journal.write(nil, h.gone(t))
	}
}

func (h *Host) forgetAway(name string) {
	if h.bearsNot(name) {
		h.journal.write(nil, unhosted(name))
	}
}
