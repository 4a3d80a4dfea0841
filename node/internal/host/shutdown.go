package host

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/agentpb"
)

// The longest that a shutdown spends on each step that it can do without.
const (
	settleWait = 2 * time.Second
	orphanWait = 100 * time.Millisecond
	answerWait = 500 * time.Millisecond
)

// shutdown is the node's orderly end. Each step calls the next.
type shutdown struct {
	h        *Host
	deadline time.Time
	done     func(error)
	left     []error
}

// Shutdown stops the agents where they are, and hands what they have sent to a
// peer. It ends by the time-out, and the error names what it had to leave.
func (h *Host) Shutdown(timeout time.Duration, done func(error)) {
	s := &shutdown{h: h, deadline: h.cfg.Clock.Now().Add(timeout), done: done}
	h.closing.Store(true)
	h.do(func() {
		h.setDraining(true)
		for _, m := range h.outgoing.Values() {
			h.abort(m, h.errClosed())
		}
		s.until(settleWait, func() bool {
			return h.gateway.ep.Outstanding()+h.gateway.calls.count()+h.outgoing.Len()+h.incoming.Len() == 0
		}, s.finishRelays)
	})
}

// until calls next once met says so, or after limit or half of the time left.
func (s *shutdown) until(limit time.Duration, met func() bool, next func()) {
	s.h.until(min(limit, s.deadline.Sub(s.h.cfg.Clock.Now())/2), met, next)
}

func (s *shutdown) stopAgents() {
	h := s.h
	for _, m := range h.incoming.Values() {
		if m.step < prepared {
			h.drop(m)
			h.refuse(m.source, m.id, h.errClosed())
		} else if m.step == prepared { // the ledger keeps the intent for the next run
			m.cell.vacate()
			m.step, m.cell = orphaned, nil
		}
	}
	for _, r := range h.reserved.Values() {
		if r.why == wanted || h.cfg.Ledger == nil && r.why < stored {
			h.unreserve(r.name)
		}
	}
	for _, c := range h.cells.All() {
		c.post(func() { c.end(c.shutdownCause(), nil) })
	}
	for _, c := range h.remnants.All() {
		c.post(c.depart)
	}
	s.until(century, func() bool { return h.cells.Len() == 0 }, s.stopGateway)
}

func (s *shutdown) stopGateway() {
	h := s.h
	var stuck failures
	for name := range h.cells.All() {
		stuck.add(name, fault.Timeout.New("its handler has not returned"))
		if h.cfg.Ledger == nil {
			h.cfg.Pages.Unbind(name)
		}
	}
	s.left = append(s.left, stuck.err("did not stop"))
	h.gateway.post(func() {
		h.gateway.calls.endAll(h.errClosed())
		h.gateway.end(nil, func() { s.until(orphanWait, s.delivered, s.handOver) })
	})
}

// delivered reports whether nothing waits to go to another node.
func (s *shutdown) delivered() bool { return s.undelivered(func(string) bool { return true }) == 0 }

// undelivered counts the channels with messages for other nodes of some sort.
func (s *shutdown) undelivered(sort func(node string) bool) (channels int) {
	for _, ep := range s.h.transport.Orphans() {
		for _, u := range ep.Pending() {
			if at, known := s.h.Lookup(u.To); known && at.Node != s.h.cfg.Node && sort(at.Node) {
				channels++
			}
		}
	}
	return channels
}

func (s *shutdown) handOver() {
	h := s.h
	all := join(func() {
		// With no peer to take them, messages can only wait for a partition to heal.
		cutOff := func(node string) bool { return h.roster.view().members[node].Status == cluster.Failed }
		s.until(century, func() bool { return s.undelivered(cutOff) == 0 }, s.flush)
	})
	for i, ep := range h.transport.Orphans() {
		s.offer(ep, h.roster.view().open, i, all.add())
	}
	all.start()
}

// offer tries the peers in turn. Should one take the messages without saying so,
// they have two senders, which does no harm: receivers drop what they have had.
func (s *shutdown) offer(ep *mts.Endpoint, peers []cluster.Member, first int, done func()) {
	snapshot, err := ep.Freeze()
	var try func(n int)
	try = func(n int) {
		if n == len(peers) || err != nil {
			ep.Thaw()
			done()
			return
		}
		now := s.h.cfg.Clock.Now()
		order := &agentpb.Order{Verb: agentpb.Order_INHERIT, Endpoint: snapshot, Encrypted: ep.Confidential()}
		s.h.ask(peers[(first+n)%len(peers)].Name, order, now.Add(s.deadline.Sub(now)/2), func(err error) {
			if err != nil {
				try(n + 1)
				return
			}
			ep.Leave()
			done()
		})
	}
	try(0)
}

func (h *Host) inherit(snapshot []byte) error {
	if h.closing.Load() {
		return h.errClosed()
	}
	ep, err := h.transport.Restore(snapshot, nil)
	if err == nil {
		ep.Thaw()
	}
	return err
}

func (s *shutdown) flush() {
	h := s.h
	s.reportLost()
	stored, published := false, false
	h.journal.write(func() { stored = true })
	h.cfg.Pages.Publish(func(error) { h.do(func() { published = true }) })
	s.until(century, func() bool { return stored }, func() {
		s.until(answerWait, func() bool { return published && !s.owesAnswers() }, func() {
			if !stored {
				s.left = append(s.left, errors.Join(errors.New("the ledger was not written"), h.journal.err))
			}
			s.done(errors.Join(s.left...))
		})
	})
}

func (s *shutdown) owesAnswers() bool {
	s.h.sendWave()
	for _, u := range s.h.control.ep.Pending() {
		if at, known := s.h.Lookup(u.To); known && at.Node != s.h.cfg.Node && !s.h.roster.view().lost(at.Node) {
			return true
		}
	}
	return false
}

func (s *shutdown) reportLost() {
	messages := 0
	var example mts.Pending
	for _, ep := range s.h.transport.Orphans() {
		for _, u := range ep.Pending() {
			s.h.complain("messages are lost with the node", "from", u.From, "to", u.To, "messages", u.Messages)
			if s.shouldHaveArrived(u.To) {
				messages, example = messages+u.Messages, u
			}
		}
	}
	if messages > 0 {
		s.left = append(s.left, fmt.Errorf("%w: %d messages for other nodes were left, such as from %s to %s",
			fault.OutcomeUnknown, messages, example.From, example.To))
	}
}

// shouldHaveArrived reports false for a receiver that is ending too, whose mail
// is only logged: when a whole society stops, nobody is left to take it.
func (s *shutdown) shouldHaveArrived(to string) bool {
	at, known := s.h.Lookup(to)
	m, member := s.h.roster.view().members[at.Node]
	return known && member && (m.Status == cluster.Alive || m.Status == cluster.Failed)
}

// Close ends the host at once, as a crash would: agents hear nothing, but their
// timers and background work are cancelled. It calls done when that is under way.
func (h *Host) Close(done func()) {
	h.closing.Store(true)
	h.db.closed.Store(true)
	for _, cancel := range h.unwatch {
		cancel()
	}
	h.do(func() {
		cells := slices.Concat(h.cells.Values(), h.remnants.Values(), []*cell{h.gateway})
		for _, m := range h.incoming.All() {
			if m.cell != nil {
				cells = append(cells, m.cell)
			}
		}
		for _, c := range cells {
			c.post(func() {
				if c.phase != ended {
					c.discard()
				}
			})
		}
		h.gateway.calls.endAll(h.errClosed())
		h.control.discard()
		done()
	})
}
