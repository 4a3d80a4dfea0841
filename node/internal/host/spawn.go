package host

import (
	"cmp"
	"errors"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// maxSpecBytes bounds an agent's parameters and required labels, which every node holds.
const maxSpecBytes = 256 << 10

// Spawn starts an agent. Success means that it has its name; a declared one is
// also stored by then, and any other moments later.
func (h *Host) Spawn(name, kind string, o hosting.SpawnOptions, timeout time.Duration, done func(error)) {
	if order, err := h.spawnOrder(name, kind, o); err != nil {
		h.do(func() { done(err) })
	} else {
		h.submit(order, timeout, done)
	}
}

func (h *Host) spawnOrder(name, kind string, o hosting.SpawnOptions) (*agentpb.Order, error) {
	if err := names.CheckAgent(name); err != nil {
		return nil, fault.Invalid.New("spawn: %v", err)
	}
	node := cmp.Or(o.Node, h.cfg.Node)
	if o.Restart && o.Durable {
		return nil, fault.Invalid.New("spawn %s: a durable agent resumes by itself, and cannot also be restarted afresh", name)
	}
	s := &agentpb.Spec{Restart: o.Restart, Durable: o.Durable, Requires: o.Requires}
	if o.Declare {
		s.Home = node
	}
	var encoded []byte
	var err error
	if s.Params, err = params.Encode(o.Params); err == nil {
		encoded, err = encodeSpec(s)
	}
	switch {
	case err != nil:
		return nil, fault.Invalid.New("spawn %s: %v", name, err)
	case len(encoded) > maxSpecBytes:
		return nil, fault.TooBig.New("spawn %s: parameters of %d bytes are over the limit of %d; send them as a message", name, len(encoded), maxSpecBytes)
	}
	return &agentpb.Order{Verb: agentpb.Order_SPAWN, Node: node, Declare: o.Declare, Agent: &agentpb.Tenant{Name: name, Kind: kind, Spec: encoded}}, nil
}

func (h *Host) spawn(j *job) {
	if !h.opened { // the ledger may have the name
		h.retry(j)
		j.waitsFor = "the node to start"
		return
	}
	t := h.tenantOf(j.order.GetAgent())
	t.epoch, t.failovers, t.lineage = 1, 0, 0
	value, err := h.prepare(&t)
	if err != nil {
		j.finish(err)
		return
	}
	if rule, ok := h.demand.rule(t.name); ok && rule.spec.GetDurable() && !t.spec.GetDurable() {
		j.finish(fault.NameTaken.New("the name is kept for a durable on-demand agent of kind %s", rule.kind.Name))
		return
	}
	if !t.spec.GetDurable() {
		h.claimName(j, t, value)
		return
	}
	j.waitsFor = "the database"
	h.db.ifReady(func(err error) {
		if err != nil {
			j.finish(err)
		} else if j.done != nil {
			h.claimName(j, t, nil)
		}
	})
}

func (h *Host) claimName(j *job, t tenant, value any) {
	j.waitsFor = "the society to grant the name"
	h.cfg.Pages.Claim(t.name, func(err error) {
		h.do(func() {
			if e, bound := h.cfg.Pages.Lookup(t.name); errors.Is(err, whitepages.ErrTaken) && !bound && !j.refused {
				j.refused = true
				h.claimName(j, t, value) // what stood in its way may have gone since
			} else if t.spec.GetDurable() && err != nil && h.mayHaveStopped(e) && !j.order.GetDeclare() {
				h.spawnDurable(j, t) // the database knows whether that one has stopped since
			} else if err != nil {
				j.finish(claimError(err))
			} else if j.order.GetDeclare() {
				j.waitsFor = "the configuration to be stored"
				h.offControl(func() error { return h.cfg.Store.Declare(t.declaration()) }, func(err error) { h.spawnClaimed(j, t, value, err) })
			} else {
				h.spawnClaimed(j, t, value, nil)
			}
		})
	})
}

func claimError(err error) error {
	if taken, ok := errors.AsType[*whitepages.TakenError](err); ok {
		return fault.NameTaken.New("the name is taken, on node %s", taken.Node)
	} else if err != nil {
		return fault.Unreachable.New("cannot claim the name: %v", err)
	}
	return nil
}

func (t *tenant) declaration() Declaration {
	return Declaration{t.name, t.kind.Name, t.spec.GetHome(), t.spec.GetParams(), t.spec.GetRestart(), t.spec.GetDurable(), t.spec.GetRequires()}
}

// prepare returns the first value of an agent that this node can take.
func (h *Host) prepare(t *tenant) (any, error) {
	if err := names.CheckAgent(t.name); err != nil {
		return nil, fault.Invalid.New("%v", err)
	}
	if err := h.welcomes(t); err != nil {
		return nil, err
	}
	return instantiate(t)
}

func (h *Host) spawnClaimed(j *job, t tenant, value any, err error) {
	if err == nil && h.closing.Load() {
		err = h.errClosed()
	} else if err == nil && h.cells.Get(t.name) != nil {
		err = fault.NameTaken.New("the name is taken, on node %s", h.cfg.Node)
	}
	if err != nil {
		h.cfg.Pages.Release(t.name)
		j.finish(err)
		return
	}
	defer h.endReplacement(t.name)
	if t.spec.GetDurable() {
		h.spawnDurable(j, t)
		return
	}
	h.giveLineage(&t)
	c := h.create(t, value)
	c.post(c.run)
	if j.order.GetDeclare() {
		h.journal.write(func() { j.finish(nil) }, hosted(&t))
	} else {
		h.journal.write(nil, hosted(&t))
		j.finish(nil)
	}
}

// create binds a new incarnation, which is held until it is told to run.
func (h *Host) create(t tenant, value any) *cell {
	c := h.newCell(t)
	c.become(value)
	c.notices = []any{agent.Started{}}
	for err := error(fault.Refused); err != nil; {
		c.ep, err = h.transport.Attach(t.name, max(1, h.cfg.Rand.Uint64()), c)
	}
	if h.install(c); t.failovers == 0 {
		h.report(News{Kind: Spawned, Agent: t.name})
	}
	return c
}

// install makes c the bearer of its name on this node.
func (h *Host) install(c *cell) {
	if old := h.cells.Get(c.name); old != nil {
		h.dismiss(old)
	}
	h.cells.Put(c.name, c)
	if r := h.reserved.Get(c.name); r != nil && r.why == doubtful {
		h.cameBack(c.name)
	}
	h.reserved.Delete(c.name)
	h.bind(c)
}
