package host

import (
	"cmp"
	"errors"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/names"
	"github.com/rove-agents/rove/proto/agentpb"
)

// operation is the one thing that the control agent is doing to a cell.
type operation struct {
	move    *moveOut
	waiting []func()
}

// moving returns the move that is under way on a cell, or nil.
func (c *cell) moving() *moveOut {
	if c.operation == nil {
		return nil
	}
	return c.operation.move
}

// Move moves an agent on any node. Success means that it runs on the new node,
// and that both nodes have stored that.
func (h *Host) Move(name, node string, timeout time.Duration, done func(error)) {
	h.submit(&agentpb.Order{Verb: agentpb.Order_MOVE, Agent: &agentpb.Tenant{Name: name}, Node: node}, timeout, done)
}

// Stop stops an agent on any node and, with undeclare, removes it from its
// home's configuration. Success means that it is stored.
func (h *Host) Stop(name string, undeclare bool, timeout time.Duration, done func(error)) {
	h.submit(&agentpb.Order{Verb: agentpb.Order_STOP, Agent: &agentpb.Tenant{Name: name}, Declare: undeclare}, timeout, done)
}

// Restart replaces an agent, where it is, by one restored from its snapshot.
func (h *Host) Restart(name string, timeout time.Duration, done func(error)) {
	h.submit(&agentpb.Order{Verb: agentpb.Order_RESTART, Agent: &agentpb.Tenant{Name: name}}, timeout, done)
}

func (h *Host) submit(order *agentpb.Order, timeout time.Duration, done func(error)) {
	deadline := h.cfg.Clock.Now().Add(timeout)
	h.do(func() { h.take(order, deadline, done) })
}

func (h *Host) receiveAtControl(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case *agentpb.MoveStep:
		h.receiveSteps(ctx.Sender()[min(2, len(ctx.Sender())):], m)
	case *agentpb.Order:
		caller, deadline := ctx.Caller(), time.Unix(0, cmp.Or(h.control.current.Header().Deadline, h.after(orderTimeout)))
		h.take(m, h.sooner(deadline), func(err error) {
			var reply any = &agentpb.Outcome{Fault: fault.Encode(err)}
			if err == nil && m.GetResult() != nil {
				reply = m.GetResult()
			}
			h.sendWave()
			_ = h.control.Send(caller.Name, reply,
				&hosting.SendOptions{Answers: uint64(caller.Request), Deadline: deadline}) // no limit applies
		})
	case agent.Undeliverable: // each step of a move is made up for when its node returns
	default:
		return fault.Refused.New("%s takes no %T", h.control.name, msg)
	}
	return nil
}

func (h *Host) take(order *agentpb.Order, deadline time.Time, done func(error)) {
	h.work(h.newJob(order, deadline, done))
}

func (h *Host) work(j *job) {
	if j.done == nil {
		return
	}
	switch o := j.order; o.GetVerb() {
	case agentpb.Order_STOP, agentpb.Order_MOVE, agentpb.Order_RESTART, agentpb.Order_INSPECT, agentpb.Order_REDECLARE, agentpb.Order_COMMAND:
		h.workOnAgent(j)
	case agentpb.Order_ANNOUNCE:
		j.waitsFor = "the other nodes"
		// The order is mail, and may have overtaken the task that binds the agent's interests.
		h.do(func() { h.cfg.Pages.Publish(func(err error) { h.do(func() { j.finish(err) }) }) })
	case agentpb.Order_SPAWN, agentpb.Order_DRAIN:
		if o.GetNode() != h.cfg.Node && !o.GetRelayed() {
			h.relay(j, o.GetNode(), j.finish)
		} else if o.GetVerb() == agentpb.Order_SPAWN {
			h.spawn(j)
		} else {
			h.drainAndQuit(j)
		}
	case agentpb.Order_ADOPT:
		h.adopt(j)
	case agentpb.Order_INHERIT:
		j.finish(h.inherit(o.GetEndpoint()))
	case agentpb.Order_UNDECLARE:
		h.undeclare(o.GetAgent().GetName(), j.finish)
	case agentpb.Order_FORGET:
		h.forget(j)
	case agentpb.Order_CATCH_UP:
		h.syncFor(j, func() { h.journal.write(func() { j.finish(nil) }) })
	case agentpb.Order_CONFIRM_WHOLE:
		j.finish(h.confirmWhole())
	case agentpb.Order_CONFIRM_FAILED:
		j.finish(h.confirmFailed(o.GetNode()))
	case agentpb.Order_CONFIRM_DATABASE:
		h.db.confirm(j)
	case agentpb.Order_SUMMON:
		h.wake(j)
	case agentpb.Order_LEARN_RULES:
		h.learnRules(j)
	case agentpb.Order_COUNT_TOPICS:
		h.countTopics(j)
	case agentpb.Order_SERVE:
		h.serve(j)
	default:
		j.finish(fault.Refused.New("node %s does not know order %d; upgrade it", h.cfg.Node, o.GetVerb()))
	}
}

// workOnAgent carries out an order here, or follows the agent until it can be.
func (h *Host) workOnAgent(j *job) {
	name := j.order.GetAgent().GetName()
	if err := names.CheckAgent(name); err != nil {
		j.finish(fault.Invalid.New("%v", err))
		return
	}
	if c := h.cells.Get(name); c != nil {
		if !j.spares(&c.tenant) {
			h.workOnCell(j, c)
		}
		return
	}
	e, known := h.cfg.Pages.Lookup(name)
	rule, _ := h.demand.rule(name)
	switch r := h.reserved.Get(name); {
	case r != nil && e.Node == h.cfg.Node:
		if !j.spares(&r.tenant) {
			h.workOnReservation(j, r)
		}
	case j.order.GetRelayed():
		j.finish(errGone)
	case (!known || !e.Reachable) && !j.synced:
		j.synced, j.waitsFor = true, "the white pages"
		h.syncAll(func(map[string]bool) { h.work(j) })
	case !known && rule.spec != nil && rule.spec.GetDurable() || known && h.mayBePutAway(e):
		h.workOnPutAway(j, rule)
	case known && !e.Reachable && IsDurable(e.Binding) && h.roster.view().lost(e.Node) && h.db.ready():
		h.workOnUnclaimed(j)
	case !known && !j.searched && h.db.ready() && h.db.refusal() == nil:
		h.workOnUnlisted(j)
	case !known:
		if at, _ := h.Lookup(name); at.Node != "" {
			j.finish(fault.Unreachable.New("its node %s has not started", at.Node))
		} else if err := h.db.refusal(); err != nil && h.db.unsure.Load() {
			j.finish(err)
		} else {
			j.finish(fault.UnknownName.New("no agent is named %q", name))
		}
	case e.Node == h.cfg.Node:
		h.retry(j) // it is on its way here, or has just gone
	default:
		h.relay(j, e.Node, func(err error) { h.finishOrFollow(j, err) })
	}
}

func (h *Host) workOnCell(j *job, c *cell) {
	if j.order.GetVerb() == agentpb.Order_INSPECT {
		h.inspectCell(j, c)
		return
	}
	if j.order.GetVerb() == agentpb.Order_COMMAND {
		h.commandCell(j, c)
		return
	}
	if c.operation != nil {
		j.waitsFor = "an earlier move, stop or restart of it"
		c.operation.waiting = append(c.operation.waiting, func() { h.work(j) })
		return
	}
	j.waitsFor = "its handler to return"
	switch j.order.GetVerb() {
	case agentpb.Order_MOVE:
		j.waitsFor = j.order.GetNode() + " to confirm the move, which is committed"
		h.moveCell(c, j.order.GetNode(), h.sooner(j.deadline), func(err error) {
			if c.durable != nil && errors.Is(err, fault.Elsewhere) { // it resumes, here or elsewhere
				h.retry(j)
			} else {
				j.finish(err)
			}
		})
	case agentpb.Order_STOP:
		h.stopCell(j, c)
	case agentpb.Order_REDECLARE:
		h.redeclareCell(j, c)
	default:
		h.restartCell(j, c)
	}
}

// endOperation lets the next order for a cell begin.
func (h *Host) endOperation(c *cell) {
	op := c.operation
	c.operation = nil
	for _, next := range op.waiting {
		next()
	}
}
