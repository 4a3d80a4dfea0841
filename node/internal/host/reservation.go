package host

import (
	"cmp"
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/fault"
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
	doubtful  reason = iota // a move of it was open when this node last stopped
	wanted                  // it is this node's to start, and may be running elsewhere
	outranked               // a node that cannot be reached has, or had, taken it over
	broken                  // this build cannot start it
	stored                  // it is durable, and its owner has yet to be heard of
	halted                  // it is durable and this node's, and cannot be resumed
)

func (h *Host) reserve(t tenant, why reason, cause error) {
	h.reserved.Put(t.name, &reservation{t, why, cause})
	b := h.binding(&t, 0)
	if t.spec.GetDurable() { // for the nodes that start before it is resumed
		b.Interests = h.lastInterests(t.name)
	}
	h.cfg.Pages.Bind(b)
}

func (h *Host) unreserve(name string) {
	h.reserved.Delete(name)
	h.cfg.Pages.Unbind(name)
}

// renounce leaves a reserved agent to the other nodes.
func (h *Host) renounce(r *reservation) {
	h.unreserve(r.name)
	h.journal.write(nil, h.gone(&r.tenant))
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

// checkWanted starts a wanted agent once it is certain that no node has it.
func (h *Host) checkWanted(r *reservation) {
	if r.why != wanted || h.closing.Load() {
		return
	}
	switch e, _ := h.cfg.Pages.Lookup(r.name); {
	case e.Node != h.cfg.Node && e.Reachable && e.Incarnation != 0 && (h.spec(e.Spec).GetHome() == h.cfg.Node || r.spec.GetHome() != h.cfg.Node):
		h.renounce(r)
	case h.nowhere(r):
		h.searchForWanted()
	}
}

// nowhere reports whether, as far as this node has heard, no node has a wanted agent.
func (h *Host) nowhere(r *reservation) bool {
	e, _ := h.cfg.Pages.Lookup(r.name)
	return r.why == wanted && e.Node == h.cfg.Node && e.Epoch == 0 && h.roster.view().whole && h.arriving.Get(r.name) == nil
}

// searchForWanted asks every node before it believes that none has an agent. It
// may have gone on to a node that only a peer's roster has. And a node that
// restarts drops the hand-offs that bridge a move for those who are behind.
func (h *Host) searchForWanted() {
	if h.searching {
		return
	}
	h.searching = true
	before := h.roster.view()
	var doubt error
	all := join(func() {
		h.syncAll(func(answered map[string]bool) {
			for _, m := range h.roster.view().live {
				if doubt == nil && (!answered[m.Name] || before.members[m.Name].Run != m.Run) {
					doubt = fault.Unreachable.New("node %s has not answered", m.Name)
				}
			}
			h.endSearch(doubt)
		})
	})
	for _, m := range before.live {
		done := all.add()
		h.ask(m.Name, &agentpb.Order{Verb: agentpb.Order_CONFIRM_WHOLE}, h.cfg.Clock.Now().Add(pollTimeout), func(err error) {
			doubt = cmp.Or(doubt, err)
			done()
		})
	}
	all.start()
}

func (h *Host) endSearch(doubt error) {
	if doubt == nil {
		h.searching, h.searches = false, 0
		for _, r := range h.reserved.Values() {
			if h.nowhere(r) && !h.closing.Load() {
				h.startAgain(r.tenant, nil)
			}
		}
		return
	}
	if h.searches++; h.searches == 8 {
		h.cfg.Logger.Warn("declared agents wait, since they may be running elsewhere", "cause", doubt)
	}
	h.later(50*time.Millisecond<<min(h.searches, 6), func() {
		h.searching = false
		h.reconcile()
	})
}

// confirmWhole is this node's answer to a search.
func (h *Host) confirmWhole() error {
	for _, m := range h.Roster() {
		if !m.Status.Live() || !h.cfg.Pages.Opened(m.Name) {
			return fault.Unreachable.New("node %s has not heard from %s; if that is gone for good, forget it there", h.cfg.Node, m.Name)
		}
	}
	return nil
}

func (h *Host) workOnReservation(j *job, r *reservation) {
	switch {
	case r.why == halted:
		h.workOnHalted(j, r)
	case r.why == stored:
		h.workOnUnclaimed(j)
	case r.why == doubtful:
		j.finish(fault.Unreachable.New("%s restarted during a move of it, and waits to hear from the other node", h.cfg.Node))
	case j.order.GetVerb() == agentpb.Order_STOP:
		h.undeclareAtHome(j, &r.tenant, func(err error) {
			if err != nil || h.reserved.Get(r.name) != r {
				j.finish(err)
				return
			}
			h.cfg.Pages.Repeal(r.name)
			h.unreserve(r.name)
			h.journal.write(func() { h.finishStop(j, &r.tenant) }, unhosted(r.name))
		})
	case r.why == wanted || r.why == outranked:
		j.finish(fault.Unreachable.New("it is not running, unless on a node that cannot be reached"))
	default:
		j.finish(fmt.Errorf("it is not running: %w", r.cause))
	}
}
