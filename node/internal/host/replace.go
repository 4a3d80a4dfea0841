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
	step *job // the latest
}

// replace stops the bearer of a declared name, and starts t here in its place. done
// hears how the first attempt ended.
func (h *Host) replace(t tenant, deadline time.Time, done func(error)) {
	h.endReplacement(t.name)
	r := &replacement{tenant: t}
	h.replacing.Put(t.name, r)
	h.stopToReplace(r, deadline, func(err error) {
		h.replaceLater(r)
		done(err)
	})
}

func (h *Host) stopToReplace(r *replacement, deadline time.Time, done func(error)) {
	r.step = h.newJob(&agentpb.Order{Verb: agentpb.Order_STOP, Agent: r.record()}, deadline, func(err error) {
		if err != nil && !errors.Is(err, fault.UnknownName) || !h.owes(r) {
			done(err)
			return
		}
		r.step = h.newJob(&agentpb.Order{Verb: agentpb.Order_SPAWN, Agent: r.record()}, deadline, done)
		h.startReplacement(r.step, r)
	})
	h.work(r.step)
}

// startReplacement does so on a draining node too, whose drain waits for it.
func (h *Host) startReplacement(j *job, r *replacement) {
	j.waitsFor = "the society to grant the name"
	h.cfg.Pages.Claim(r.name, func(err error) {
		h.do(func() {
			if err != nil {
				j.finish(claimError(err))
			} else if !h.owes(r) {
				h.cfg.Pages.Release(r.name)
			} else {
				value, err := instantiate(&r.tenant)
				if h.spawnClaimed(j, r.tenant, value, err); h.cells.Get(r.name) != nil {
					h.endReplacement(r.name) // even if j has timed out
				}
			}
		})
	})
}

func (h *Host) replaceLater(r *replacement) {
	h.later(replaceAgain, func() {
		switch e, bound := h.cfg.Pages.Lookup(r.name); {
		case !h.owes(r):
		case h.closing.Load(), bound && h.spec(e.Spec).GetHome() != h.cfg.Node: // the next run starts it, or the name has another bearer
			h.endReplacement(r.name)
		default:
			h.stopToReplace(r, h.cfg.Clock.Now().Add(orderTimeout), func(error) { h.replaceLater(r) })
		}
	})
}

func (h *Host) owes(r *replacement) bool { return h.replacing.Get(r.name) == r }

// endReplacement also ends its step, since a stop would find the name's next bearer.
func (h *Host) endReplacement(name string) {
	if r := h.replacing.Get(name); r != nil {
		h.replacing.Delete(name)
		r.step.finish(nil)
	}
}
