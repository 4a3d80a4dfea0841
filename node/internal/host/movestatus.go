package host

import (
	"math"
	"time"
)

// MoveStatus is a move that this node has a part in.
type MoveStatus struct {
	Agent, From, To string
	// WaitsFor completes the sentence "the move is waiting for".
	WaitsFor string
	Began    time.Time
}

// Moves passes the open moves to done.
func (h *Host) Moves(done func([]MoveStatus)) {
	h.do(func() { done(h.openMoves(math.MaxInt)) })
}

// openMoves returns up to limit of them, the outgoing ones first.
func (h *Host) openMoves(limit int) (open []MoveStatus) {
	for _, m := range h.outgoing.Values()[:min(limit, h.outgoing.Len())] {
		open = append(open, m.status(h.cfg.Node))
	}
	for _, m := range h.incoming.Values()[:min(limit-len(open), h.incoming.Len())] {
		open = append(open, m.status(h.cfg.Node))
	}
	return open
}

func (m *moveOut) status(here string) MoveStatus {
	return MoveStatus{m.next.name, here, m.target, m.waitsFor(), m.began}
}

func (m *moveIn) status(here string) MoveStatus {
	return MoveStatus{m.agent.name, m.source, here, m.waitsFor(), m.began}
}

func (m *moveOut) waitsFor() string {
	switch {
	case m.step == offering && !m.stored:
		return "the intent to be stored"
	case m.step == offering:
		return m.target + " to accept it"
	case m.step == pausing && m.cell.durable != nil:
		return "its handler to finish, or its commit"
	case m.step == pausing:
		return "its handler or its snapshot to finish"
	case m.step == preparing:
		return m.target + " to restore it"
	case m.step == settling:
		return m.target + " to confirm the commit"
	case m.silent != "":
		return m.silent + " to say whether it has the agent"
	}
	return m.target + " to say whether it took the agent"
}

func (m *moveIn) waitsFor() string {
	switch m.step {
	case offered:
		return m.source + " to send its snapshot"
	case restoring:
		return "its state to be restored"
	case committed:
		return m.source + " to store the commit"
	default:
		return m.source + " to commit or call off the move"
	}
}
