package host

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/ledger"
	"github.com/rove-agents/rove/proto/agentpb"
)

// Forget declares that a failed node will not return. Its agents start afresh
// elsewhere; the error names any for which no node is suitable.
func (h *Host) Forget(node string, timeout time.Duration, done func(error)) {
	h.submit(&agentpb.Order{Verb: agentpb.Order_FORGET, Node: node}, timeout, done)
}

func (h *Host) forget(j *job) {
	node := j.order.GetNode()
	if j.order.GetRelayed() {
		if m, ok := h.roster.view().members[node]; !ok || !m.Status.Live() {
			h.forgotten(node)
		}
		h.journal.write(func() { j.finish(nil) })
		return
	}
	h.syncFor(j, func() {
		m, err := h.peer(node)
		estate := h.estate(node)
		switch {
		case err == nil:
			j.finish(fault.Refused.New("it is %s; drain it instead", m.Status))
		case errors.Is(err, fault.UnknownNode) && len(estate) == 0:
			j.finish(err)
		default:
			h.finishMoves(j, estate)
		}
	})
}

// estate returns the agents that a node holds, or would start.
func (h *Host) estate(node string) (estate []tenant) {
	for _, e := range h.cfg.Pages.On(node) {
		estate = append(estate, h.tenantAt(e.Binding))
	}
	if h.roster.view().heard[node] {
		return estate
	}
	foreigners := h.foreigners()
	for _, name := range slices.Sorted(maps.Keys(foreigners)) {
		d := foreigners[name]
		if _, bound := h.cfg.Pages.Lookup(name); !bound && d.spec.GetHome() == node {
			estate = append(estate, tenant{name: name, kind: d.kind, spec: d.spec})
		}
	}
	return estate
}

// bequeath starts the agents elsewhere before their names are dropped, so that
// mail for them never finds the name unknown.
func (h *Host) bequeath(j *job, estate []tenant) {
	var homeless, failed failures
	j.waitsFor = "other nodes to start its agents"
	all := join(func() {
		if failed.count > 0 {
			j.finish(failed.err("could not be started elsewhere; try again"))
		} else {
			h.announceForgotten(j, homeless.err("had no node to go to, and were dropped"))
		}
	})
	for _, t := range estate {
		if isPinned(t.kind) {
			continue
		}
		heir := h.heir(&t)
		if t.spec.GetDurable() && !h.neverStarted(j.order.GetNode(), t.name) {
			h.awaitOwner(t) // a survey finds it, if it is still that node's
			continue
		}
		if heir == "" {
			homeless.add(t.name, fault.Refused.New("no node has kind %s and the labels that it requires", t.kind.Name))
			continue
		}
		t.failovers++
		done := all.add()
		h.ask(heir, &agentpb.Order{Verb: agentpb.Order_ADOPT, Agent: t.record()}, h.sooner(j.deadline), func(err error) {
			failed.add(t.name, err)
			done()
		})
	}
	all.start()
}

// neverStarted reports whether a name of a node's estate is known only from the file.
func (h *Host) neverStarted(node, name string) bool {
	e, _ := h.cfg.Pages.Lookup(name)
	return e.Node != node
}

func (h *Host) adopt(j *job) {
	t := h.tenantOf(j.order.GetAgent())
	if t.spec.GetDurable() {
		h.provide(t)
		j.finish(nil)
	} else if e, bound := h.cfg.Pages.Lookup(t.name); bound && e.Failovers >= t.failovers {
		j.finish(nil)
	} else if err := h.welcomes(&t); err != nil {
		j.finish(err)
	} else {
		h.takeOver(t, func() { j.finish(nil) })
	}
}

func (h *Host) announceForgotten(j *job, result error) {
	node := j.order.GetNode()
	j.waitsFor = "the other nodes to hear of it"
	h.syncAll(func(map[string]bool) {
		if m, ok := h.roster.view().members[node]; ok && m.Status.Live() {
			j.finish(fault.Refused.New("it has just returned"))
			return
		}
		h.cfg.Pages.Forget(node)
		all := join(func() {
			h.cfg.Pages.Publish(func(error) { h.do(func() { j.finish(result) }) })
		})
		for _, m := range h.roster.view().live {
			done := all.add()
			h.ask(m.Name, &agentpb.Order{Verb: agentpb.Order_FORGET, Node: node}, h.sooner(j.deadline), func(error) { done() })
		}
		all.start()
	})
}

// forgotten ends all that waited for a node.
func (h *Host) forgotten(node string) {
	h.cfg.Cluster.Forget(node)
	e := h.roster.entries.Get(node)
	if h.strike(node); e != nil {
		// The white pages would not remember it through a restart of every node.
		h.journal.write(nil, ledger.Change{Table: ledger.Roster, Key: node, Record: &agentpb.Member{Name: node, Run: e.Run, Forgotten: true}})
	}
	h.peerLost(cluster.Member{Name: node, Status: cluster.Failed})
	for _, m := range h.outgoing.Values() {
		if m.target == node && m.step == inDoubt {
			h.keep(m)
		} else if m.target == node && m.step == settling {
			h.settle(m, 0, 0, fault.Unreachable.New("node %s was forgotten after the commit", node))
		}
	}
	for _, m := range h.incoming.Values() {
		if m.source == node {
			h.drop(m)
		}
	}
}
