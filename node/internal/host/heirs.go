package host

import (
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node/internal/vault"
)

// These share out the rows that a survey finds to need an owner.

// inherit takes this node's share of an owner's rows if that is gone, and keeps
// the names of the others from seeming unknown.
func (s *survey) inherit(owner vault.Owner, gone, overdue bool, done func()) {
	h := s.h
	s.list(owner, func(heads []vault.Head) {
		defer done()
		for i := range heads {
			head := &heads[i]
			t := h.tenantIn(head)
			if _, bound := h.cfg.Pages.Lookup(t.name); !bound && !head.Ended && !h.closing.Load() {
				h.awaitOwner(t)
			}
			if !gone {
				continue
			}
			switch heir := h.heirOf(head, &t, overdue); heir {
			case "":
				s.noteHomeless(&t)
			case h.cfg.Node:
				if s.take(head, head.Epoch) && !head.Ended && t.spec.GetHome() == heir && !h.provided[t.name] && owner.Node == heir {
					h.complain("a durable agent that is no longer declared as one runs on until it is stopped", "agent", t.name)
				}
			}
		}
	})
}

func (h *Host) heirOf(head *vault.Head, t *tenant, overdue bool) string {
	switch {
	case (overdue || head.Owner.Node == h.cfg.Node) && (head.Ended || h.welcomes(t) == nil):
		return h.cfg.Node
	case head.Ended: // it needs no kind
		return h.choose(t.name, func(m *cluster.Member) bool { return !h.db.isStranger(m.Name) })
	}
	return h.choose(t.name, func(m *cluster.Member) bool { return h.canHost(m, t) })
}

// canHost reports whether a member suits an agent and, for a durable one, has the database.
func (h *Host) canHost(m *cluster.Member, t *tenant) bool {
	return (!t.spec.GetDurable() || !h.db.isStranger(m.Name)) && suits(m, t.kind.Name, t.spec) == nil
}

// take reports false if the row is being seen to already.
func (s *survey) take(head *vault.Head, epoch uint64) bool {
	name := pursuitName(head)
	if c := s.h.cells.Get(name); c != nil && c.durable != nil {
		if c.operation == nil && (head.Incarnation != c.ep.Incarnation() || head.Epoch > c.epoch) {
			c.post(c.abandon) // it was taken from this node, by one that has failed since
		}
		return false
	}
	if r := s.h.reserved.Get(name); s.h.claims.pursuits.Get(name) != nil || r != nil && r.why == halted && head.Owner == s.h.owner() {
		return false
	}
	if head.Owner == s.h.owner() && head.Commits == 0 {
		s.h.deleteSeed(head)
		return false
	}
	s.h.pursue(&pursuit{name: name, claim: vault.Claim{Incarnation: head.Incarnation, Epoch: epoch}})
	return true
}

// wake takes this node's share of the agents that are due, and those that their
// heirs have left for a while. The ones that it cannot run widen the next survey.
func (s *survey) wake(due []vault.Head) {
	h, now := s.h, s.h.cfg.Clock.Now()
	full, passedOver := len(due) >= maxDue, map[uint64]time.Time{}
	for i := range due {
		head := &due[i]
		t := h.tenantIn(head)
		since, known := s.passedOver[head.Incarnation]
		if !known {
			since = now
		}
		switch h.heirOf(head, &t, now.Sub(since) > dueWait) {
		case h.cfg.Node:
			s.again = s.take(head, 0) && full || s.again
			continue
		case "":
			s.noteHomeless(&t)
		}
		passedOver[head.Incarnation] = since
	}
	s.passedOver = passedOver
}

// noteHomeless is for an agent that no live node can run.
func (s *survey) noteHomeless(t *tenant) {
	if s.count%complainEvery == 1 {
		s.h.complain("no node can resume a durable agent; its mail waits", "agent", t.name, "kind", t.kind.Name)
	}
	if len(s.noting) < maxHomeless {
		s.noting = append(s.noting, Halt{t.name, errHomeless(t)})
	}
}

func errHomeless(t *tenant) error {
	return fault.Refused.New("no live node has kind %s and the labels that it requires", t.kind.Name)
}

// deleteSeed is for a row that a claim created long after it seemed to fail. Its
// repeat had created the agent already, and that has stopped since.
func (h *Host) deleteSeed(head *vault.Head) {
	release := h.guardRow(head.Name)
	w := vault.Write{Incarnation: head.Incarnation, Epoch: head.Epoch, Number: 1, Fate: vault.Delete}
	h.committer.add(commit{w, func(bool) { h.do(release) }})
}
