package sim

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/internal/host"
)

// unsettled says what has yet to come to rest after the faults, or "".
func (w *world) unsettled() string {
	for _, m := range w.machines {
		if m.life == nil {
			return m.name + " is down"
		}
	}
	if !w.agreed() {
		return "the nodes disagree about each other"
	}
	for _, m := range w.machines {
		if out, in := m.life.host.Transport().Held(); out != 0 || in != 0 {
			return fmt.Sprintf("%s holds %d bytes outbound and %d inbound", m.name, out, in)
		}
	}
	var moves []host.MoveStatus
	for _, m := range w.machines {
		m.life.host.Moves(func(open []host.MoveStatus) { moves = append(moves, open...) })
	}
	if w.advance(time.Millisecond); len(moves) > 0 {
		return fmt.Sprintf("moves are open: %+v", moves)
	}
	for _, d := range w.declared {
		if why := w.unsettledName(d.Name, !w.books.name(d.Name).mayVanish); why != "" && !d.Durable {
			return why
		}
	}
	for _, name := range guests {
		if why := w.unsettledName(name, false); why != "" {
			return why
		}
	}
	if why := w.unsettledTopics(); why != "" {
		return why
	}
	return w.unsettledRows()
}

func (w *world) unsettledName(name string, declared bool) string {
	running := slices.DeleteFunc(slices.Clone(w.books.name(name).copies), func(c *copyOf) bool { return c.ended || c.node.over })
	if len(running) > 1 || len(running) == 0 && declared {
		return fmt.Sprintf("%s runs %d times", name, len(running))
	}
	where := ""
	if len(running) == 1 {
		if where = running[0].node.name; running[0].life.open > 0 {
			return name + " still waits for a timer or a response"
		}
	}
	for _, m := range w.machines {
		if m.life == nil {
			return m.name + " is down"
		}
		if e, bound := m.life.pages.Lookup(name); e.Node != where || bound && (!e.Reachable || e.Incarnation == 0) {
			return fmt.Sprintf("%s runs on %q, and %s has it as %+v", name, where, m.name, e)
		}
	}
	return ""
}

// auditMessages checks "no silent loss", and that what a sender was told is true.
func (w *world) auditMessages() {
	for id, n := range w.books.notes {
		sender := w.books.lives[n.from]
		switch {
		case !n.sent:
		case len(n.handledBy) == 0 && sender.durable && n.to == onDemand[0] && n.request == 0 && !n.timed && !n.panics && n.returned != errWithdrawn: //nolint:errorlint // it is never wrapped
			w.failf("note %d between two durable agents was not handled: %v", id, n.returned)
		case len(n.handledBy) == 0 && n.returned == nil && n.request == 0 && sender.runs():
			w.failf("note %d from %s to %s was lost in silence", id, sender.name, n.to)
		case len(n.handledBy) == 0 && n.returned == nil && sender.stopped && !sender.lossy && !w.deadLettered(id) && !w.anyEnded():
			w.failf("note %d from %s, which stopped, to %s was lost in silence", id, sender.name, n.to)
		case n.poison && n.returned == nil && n.request == 0 && sender.runs():
			w.failf("the failure of note %d was not reported", id)
		case errors.Is(n.returned, agent.ErrHandlerFailed) && !n.panics && (!n.poison || len(n.handledBy) == 0):
			w.failf("note %d is said to have failed, and did not", id)
		case len(n.handledBy) > 0 && isAny(n.returned, errWithdrawn, agent.ErrExpired, agent.ErrUnknownName, agent.ErrStopped):
			w.failf("note %d was handled, and came back with: %v", id, n.returned)
		case errors.Is(n.returned, agent.ErrUnknownName) && !slices.Contains(guests, n.to) && n.to != durableGuest && !w.anyEnded():
			w.failf("note %d did not find %s, which never ceased to exist", id, n.to)
		}
	}
}

// anyEnded reports whether a node has ended, and taken its dead letters with it.
func (w *world) anyEnded() bool { return w.counts["start"] > len(w.machines) }

func (w *world) deadLettered(id int) bool {
	for _, m := range w.machines {
		for _, d := range m.life.host.Transport().DeadLetters() {
			if msg, _ := d.Payload.Value(); msg != nil {
				if n, ok := msg.(note); ok && n.ID == id {
					return true
				}
			}
		}
	}
	return false
}

// auditTables checks that an idle society gives back what its channels took.
func (w *world) auditTables() {
	w.advance(2 * time.Minute)
	for _, m := range w.machines {
		if w.failure != "" || m.life == nil {
			return
		}
		if u := m.life.host.Transport().Usage(); u.Backlogs+u.DestinationQueues > 0 || u.Endpoints != m.life.pages.Count(m.name)+2 {
			w.failf("idle node %s, with %d agents, still holds %+v", m.name, m.life.pages.Count(m.name), u)
		}
		if left := m.life.pages.Repeals(guests[1]); len(left) > 0 {
			w.failf("idle node %s still holds the repeals %+v", m.name, left)
		}
	}
}
