package host

import (
	"fmt"
	"sync"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

func (h *Host) stopCell(j *job, c *cell) {
	c.operation = new(operation)
	h.undeclareAtHome(j, &c.tenant, func(err error) {
		if err != nil {
			j.finish(err)
			h.endOperation(c)
			return
		}
		j.waitsFor = "its handler to return"
		c.post(func() {
			c.end(fault.Stopped.New("agent %s was stopped", c.name), func() {
				if h.endOperation(c); c.durable != nil && !c.durable.stopped {
					h.retry(j)
				} else {
					h.journal.write(func() { h.finishStop(j, &c.tenant) })
				}
			})
		})
	})
}

// finishStop first lets the peers hear of the end of an agent that they would
// start again if this node failed.
func (h *Host) finishStop(j *job, t *tenant) {
	if !t.spec.GetRestart() {
		j.finish(nil)
		return
	}
	j.waitsFor = "the other nodes to hear that it has stopped"
	h.stops.waiting = append(h.stops.waiting, j)
	h.spreadStops()
}

// stopNewsWait bounds the wait for a peer that is counted live and does not answer.
const stopNewsWait = 500 * time.Millisecond

// stopNews lets the stops that gather during one publication share the next.
type stopNews struct {
	waiting   []*job
	spreading bool
}

func (h *Host) spreadStops() {
	jobs := h.stops.waiting
	if h.stops.spreading || len(jobs) == 0 {
		return
	}
	h.stops = stopNews{spreading: true}
	finish := sync.OnceFunc(func() {
		h.stops.spreading = false
		for _, j := range jobs {
			j.finish(nil)
		}
		h.spreadStops()
	})
	h.later(stopNewsWait, finish)
	h.cfg.Pages.Publish(func(error) { h.do(finish) })
}

// undeclareAtHome comes before the stop itself, so that a crash in between
// leaves an agent that its home will stop, not one that it will start again.
func (h *Host) undeclareAtHome(j *job, t *tenant, done func(error)) {
	home := t.spec.GetHome()
	if _, member := h.roster.view().members[home]; !member || !j.order.GetDeclare() {
		done(nil)
		return
	}
	j.waitsFor = "its home, " + home
	h.ask(home, &agentpb.Order{Verb: agentpb.Order_UNDECLARE, Agent: &agentpb.Tenant{Name: t.name}}, h.sooner(j.deadline), func(err error) {
		if err != nil {
			err = fault.ClassOf(err).New("its home would start it again: %v", err)
		}
		done(err)
	})
}

func (h *Host) undeclare(name string, done func(error)) {
	h.offControl(func() error { return h.cfg.Store.Undeclare(name) }, func(err error) {
		if err != nil {
			err = fmt.Errorf("cannot store the configuration of %s: %w", h.cfg.Node, err)
		} else {
			h.endReplacement(name)
		}
		done(err)
	})
}

func (h *Host) restartCell(j *job, c *cell) {
	c.operation = new(operation)
	c.post(func() {
		err := fault.Refused.New("its Snapshot or Restore ended its goroutine")
		defer h.do(func() {
			if err == nil && h.cells.Get(c.name) == c && c.durable == nil {
				c.epoch++
				h.bind(c)
				h.journal.write(nil, hosted(&c.tenant))
			}
			h.finishOrFollow(j, err)
			h.endOperation(c)
		})
		err = c.restart()
	})
}

// dismiss ends a copy of an agent whose name has gone to another copy.
func (h *Host) dismiss(c *cell) {
	h.cfg.Logger.Warn("stopped a second copy of an agent", "agent", c.name)
	if h.cells.Get(c.name) == c {
		h.cells.Delete(c.name)
	}
	if m := c.moving(); m != nil {
		h.abort(m, errGone)
	}
	c.post(func() { c.end(nil, nil) })
}

// cellEnded is told of every agent that has stopped.
func (h *Host) cellEnded(c *cell, stopped bool) {
	if h.cells.Get(c.name) != c {
		return
	}
	h.cells.Delete(c.name)
	if isPinned(c.kind) { // its start was neither news nor in the ledger
		h.cfg.Pages.Unbind(c.name)
		return
	}
	h.report(News{Kind: Stopped, Agent: c.name})
	if stopped || h.cfg.Ledger == nil { // otherwise the node is shutting down, and will start it again
		if stopped {
			h.cfg.Pages.Repeal(c.name)
		}
		h.cfg.Pages.Unbind(c.name)
		h.journal.write(nil, unhosted(c.name))
	}
	if m := c.moving(); m != nil {
		h.abort(m, fault.Stopped.New("it stopped"))
	}
}
