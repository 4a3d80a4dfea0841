package host

import (
	"errors"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

// replaceAgain is the wait between two attempts at a replacement.
const replaceAgain = time.Second

// replacement is a declared agent that has yet to start as its new kind. The attempts go on
// until it has or its declaration changes, since a stop that has timed out may yet take effect.
type replacement struct {
	tenant
	old  uint32 // the lineage of the bearer to stop, or zero
	step *job   // the latest
}

// replace stops the old bearer of a name, and starts the new one here. done hears how
// the first attempt ended.
func (h *Host) replace(r *replacement, deadline time.Time, done func(error)) {
	h.endReplacement(r.name)
	h.replacing.Put(r.name, r)
	h.tryReplacement(r, deadline, func(err error) {
		h.replaceLater(r)
		done(err)
	})
}

func (h *Host) tryReplacement(r *replacement, deadline time.Time, done func(error)) {
	start := func(err error) {
		if err != nil && !errors.Is(err, fault.UnknownName) || !h.owes(r) {
			done(err)
			return
		}
		r.step = h.newJob(&agentpb.Order{Verb: agentpb.Order_SPAWN, Agent: r.record()}, deadline, done)
		h.startReplacement(r.step, r)
	}
	if r.old == 0 {
		start(nil)
		return
	}
	r.step = h.newJob(&agentpb.Order{Verb: agentpb.Order_STOP, Agent: &agentpb.Tenant{Name: r.name, Lineage: r.old}}, deadline, start)
	h.work(r.step)
}

// startReplacement does so on a draining node too, whose drain waits for it.
func (h *Host) startReplacement(j *job, r *replacement) {
	j.waitsFor = "the society to grant the name"
	h.cfg.Pages.Claim(r.name, func(err error) {
		h.do(func() {
			if err != nil {
				j.finish(claimError(err))
			} else if !h.owes(r) || h.prepared != nil { // that change was worked out without this agent
				h.cfg.Pages.Release(r.name)
				j.finish(fault.Refused.New("another change is under way"))
			} else {
				value, err := instantiate(&r.tenant)
				h.spawnClaimed(j, r.tenant, value, err)
			}
		})
	})
}

func (h *Host) replaceLater(r *replacement) {
	h.later(replaceAgain, func() {
		switch e, bound := h.cfg.Pages.Lookup(r.name); {
		case !h.owes(r):
		case h.closing.Load(), bound && (r.old == 0 || e.Lineage != r.old):
			h.endReplacement(r.name)
		default:
			h.tryReplacement(r, h.cfg.Clock.Now().Add(orderTimeout), func(error) { h.replaceLater(r) })
		}
	})
}

func (h *Host) owes(r *replacement) bool { return h.replacing.Get(r.name) == r }

func (h *Host) endReplacement(name string) {
	if r := h.replacing.Get(name); r != nil {
		h.replacing.Delete(name)
		r.step.finish(nil)
	}
}

// spares ends a job that is for another bearer of t's name.
func (j *job) spares(t *tenant) bool {
	meant := j.order.GetAgent().GetLineage()
	if meant == 0 || meant == t.lineage {
		return false
	}
	j.finish(fault.NameTaken.New("the name has another bearer by now"))
	return true
}
