package host

import (
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// unseenWait is how long a node that gossip has never shown is given to appear.
	unseenWait = 10 * time.Second
	// A poll that finds no majority is repeated.
	pollTimeout, pollAgain = 2 * time.Second, 200 * time.Millisecond
)

// heir returns the node that is to start an agent afresh. Nodes with the same
// view agree on it without talking, and a failed node's agents spread evenly.
func (h *Host) heir(t *tenant) string {
	return h.choose(t.name, func(m *cluster.Member) bool { return suits(m, t.kind.Name, t.spec) == nil })
}

func (h *Host) choose(name string, suitable func(*cluster.Member) bool) (heir string) {
	var best uint64
	for _, m := range h.roster.view().open {
		if score := hash(m.Name, name); score >= best && suitable(&m) {
			heir, best = m.Name, score
		}
	}
	return heir
}

func (h *Host) considerFailOver() {
	if !h.failingOver {
		h.failingOver = true
		h.do(h.failOver)
	}
}

// failOver starts this node's share of the "restart: true" agents of failed nodes.
func (h *Host) failOver() {
	h.failingOver = false
	v := h.roster.view()
	if !h.opened || h.closing.Load() || 2*len(v.live) <= len(v.members) {
		return
	}
	for _, lost := range h.roster.entries.Values() {
		if !lost.Status.Live() && !lost.polling && !h.cfg.Clock.Now().Before(lost.unseen.Add(unseenWait)) && len(h.share(lost.Name)) > 0 {
			h.poll(lost)
		}
	}
}

func (h *Host) share(node string) (share []tenant) {
	for _, e := range h.cfg.Pages.On(node) {
		if t := h.tenantAt(e.Binding); t.spec.GetRestart() && !e.Reachable && e.Epoch > 0 && h.heir(&t) == h.cfg.Node {
			share = append(share, t)
		}
	}
	return share
}

// poll takes over from a node once a majority of the roster says that it has
// failed. This node's own list will not do: its verdicts on the far side of a
// partition come one by one, and so do the returns when that heals.
func (h *Host) poll(lost *rosterEntry) {
	lost.polling = true
	v, agreed := h.roster.view(), 0
	all := join(func() {
		h.later(pollAgain, func() {
			lost.polling = false
			h.considerFailOver()
		})
	})
	for _, m := range v.live {
		done := all.add()
		order := &agentpb.Order{Verb: agentpb.Order_CONFIRM_FAILED, Node: lost.Name}
		h.ask(m.Name, order, h.cfg.Clock.Now().Add(pollTimeout), func(err error) {
			defer done()
			if err != nil {
				return
			}
			if agreed++; agreed != len(v.members)/2+1 || h.roster.entries.Get(lost.Name) != lost || h.closing.Load() {
				return
			}
			for _, t := range h.share(lost.Name) {
				e, _ := h.cfg.Pages.Lookup(t.name)
				if c := h.cells.Get(t.name); c != nil && c.durable == nil && e.Node == lost.Name {
					h.giveWay(c) // an outranked copy, which gets no mail
				}
				h.complain("restarting an agent of a failed node", "agent", t.name, "failed", lost.Name)
				t.failovers++
				h.takeOver(t, all.add())
			}
		})
	}
	all.start()
}

// confirmFailed is this node's answer to a poll.
func (h *Host) confirmFailed(node string) error {
	if _, err := h.peer(node); err == nil {
		return fault.Refused.New("node %s still hears %s", h.cfg.Node, node)
	}
	return nil
}

// takeOver starts another node's agent afresh. It is stored first: the old copy
// gives way to it for good, so this node must not forget it in a crash.
func (h *Host) takeOver(t tenant, done func()) {
	if h.cells.Get(t.name) != nil {
		done()
		return
	}
	was, _ := h.cfg.Pages.Lookup(t.name)
	h.journal.write(func() {
		if h.startAgain(t, nil); h.cells.Get(t.name) != nil {
			h.report(News{Kind: FailedOver, Agent: t.name, From: was.Node})
		}
		done()
	}, hosted(&t))
}
