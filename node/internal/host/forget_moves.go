package host

import (
	"cmp"
	"slices"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
	"github.com/rove-agents/rove/whitepages"
)

// finishMoves sees to the agents that a node which is to be forgotten had given up.
// Its hand-offs are dropped with its names, and may be the only word of those commits.
func (h *Host) finishMoves(j *job, estate []tenant) {
	node := j.order.GetNode()
	var targets []string
	for _, e := range h.handedOffBy(node) {
		switch {
		case !h.roster.view().lost(e.Node):
			targets = append(targets, e.Node)
		case h.handsOffTo(e.Node, node, map[string]bool{}):
			estate = append(estate, h.tenantAt(e.Binding)) // none of the ring could be forgotten first
		default:
			j.finish(fault.Refused.New("%s was on its way to %s, which is not live either; bring that back, or forget %[2]s first", e.Name, e.Node))
			return
		}
	}
	if len(targets) == 0 || j.synced {
		h.bequeath(j, estate)
		return
	}
	var failed error
	j.waitsFor = "the targets of its last moves"
	all := join(func() {
		if failed != nil {
			j.finish(failed)
		}
		j.synced = true
		h.work(j) // from the start, since the node may have returned meanwhile
	})
	for _, m := range h.roster.view().live {
		if slices.Contains(targets, m.Name) {
			done := all.add()
			h.ask(m.Name, &agentpb.Order{Verb: agentpb.Order_CATCH_UP}, h.sooner(j.deadline), func(err error) {
				failed = cmp.Or(failed, err)
				done()
			})
		}
	}
	all.start()
}

// handedOffBy leaves out durable agents, whose rows say where they are.
func (h *Host) handedOffBy(node string) []whitepages.Entry {
	return slices.DeleteFunc(h.cfg.Pages.From(node), func(e whitepages.Entry) bool { return IsDurable(e.Binding) })
}

// handsOffTo reports whether hand-offs lead from one node to another, through nodes that are not live.
func (h *Host) handsOffTo(from, to string, seen map[string]bool) bool {
	if seen[from] || !h.roster.view().lost(from) {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(h.handedOffBy(from), func(e whitepages.Entry) bool { return e.Node == to || h.handsOffTo(e.Node, to, seen) })
}
