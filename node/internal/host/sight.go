package host

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/proto/agentpb"
)

// maxUnanswered is how many tasks may wait for a handler before no more questions are added.
const maxUnanswered = 64

// Sighting is what the control agent knows of one name.
type Sighting struct {
	// Endpoint is nil unless the agent runs here. Problem then says why this node holds its name, if it does.
	Endpoint *mts.Endpoint
	Problem  string
	Relay    bool
	Move     *MoveStatus
	// Database is why durable work waits, or nil.
	Database error

	cell *cell
}

// Sight passes on a sighting, without waiting for the agent.
func (h *Host) Sight(name string, done func(Sighting)) {
	h.do(func() {
		s := Sighting{Database: h.db.refusal()}
		if c := h.cells.Get(name); c != nil {
			s.cell, s.Endpoint, s.Relay = c, c.ep, c.kind.Relay
		} else if r := h.reserved.Get(name); r != nil {
			s.Problem = r.problem(h.cfg.Node)
		}
		if m := h.arriving.Get(name); m != nil {
			s.Move = new(m.status(h.cfg.Node))
		}
		for _, m := range h.outgoing.All() {
			if m.next.name == name && m.cell == s.cell {
				s.Move = new(m.status(h.cfg.Node))
			}
		}
		done(s)
	})
}

func (r *reservation) problem(node string) string {
	switch r.why {
	case doubtful:
		return node + " restarted during a move of it, and waits to hear from the other node"
	case wanted, outranked:
		return node + " will start it once every node has said that it does not run there"
	case stored:
		return "it is in the database, and no node has resumed it yet"
	default:
		return r.cause.Error()
	}
}

// Tick advances the coarse clock by which a handler's time is known. Reading the
// real one for each message would cost more than the message.
func (h *Host) Tick() { h.coarse.Store(h.after(0)) }

// InTurn reports whether the agent is known to be in a turn, and if so the last
// tick before it began its latest message. A turn that is only scheduled is none.
func (s Sighting) InTurn() (since time.Time, ok bool) {
	stepped := s.cell.stepped.Load()
	return time.Unix(0, stepped), stepped != 0
}

// Types returns the wire names of the messages that the agent's kind lists.
func (s Sighting) Types() (types []string) {
	for _, sample := range s.cell.kind.Messages {
		if p, err := s.cell.h.cfg.Types.Pack(sample, true); err == nil {
			types = append(types, p.Type.Name)
		}
	}
	return types
}

// Wait is a timer, with the type of its message, or a request, with its receiver.
type Wait struct {
	What string
	Due  time.Time
}

// Gathering is a publication whose answers, or receipts, have yet to come.
type Gathering struct {
	Topic    string
	Receipts bool
	// Silent is how many subscribers have not been heard from, and First the first by name.
	Silent int
	First  string
	Due    time.Time
}

// Waits is what an agent is waiting for, beside mail.
type Waits struct {
	// Timers and Requests are the first that are due.
	Timers, Requests                     []Wait
	TimerCount, RequestCount, Background int
	Committing, Flushing                 bool
	// Gathering is the first that is due, or nil.
	Gathering *Gathering
}

// Waits calls done between two of the agent's messages, if that time comes.
func (s Sighting) Waits(limit int, done func(Waits)) {
	c := s.cell
	if c.tasks.Len() >= maxUnanswered {
		return
	}
	c.post(func() {
		found := Waits{Committing: c.durable != nil && c.durable.writing}
		if c.waits != nil {
			c.waits.list(&found, limit)
		}
		done(found)
	})
}

func (ws *waits) list(into *Waits, limit int) {
	into.Background, into.Flushing = ws.working, len(ws.flushes) > 0
	byDue := slices.SortedFunc(slices.Values(ws.byDue), func(a, b *wait) int { return cmp.Compare(a.due, b.due) })
	for _, w := range byDue {
		switch w.sort {
		case agentpb.Pending_TIMER:
			if into.TimerCount++; into.TimerCount <= limit {
				into.Timers = append(into.Timers, Wait{w.payload.Type.Name, time.Unix(0, w.due)})
			}
		case agentpb.Pending_REQUEST:
			if into.RequestCount++; into.RequestCount <= limit {
				into.Requests = append(into.Requests, Wait{w.to, time.Unix(0, w.due)})
			}
		case agentpb.Pending_GATHER:
			if g := w.gathering; into.Gathering == nil && !g.over() {
				first := slices.Min(slices.Collect(maps.Keys(g.open)))
				into.Gathering = &Gathering{g.topic, g.receipts, len(g.open), first, time.Unix(0, w.due)}
			}
		default:
		}
	}
}

// Activity is what the control agent has under way.
type Activity struct {
	OpenMoves int
	Moves     []MoveStatus
	// DrainBegan is zero unless the node is being drained.
	DrainBegan            time.Time
	DrainMoved, DrainLeft int
	Database              error
}

// Activity passes on the node's, with up to limit moves.
func (h *Host) Activity(limit int, done func(Activity)) {
	h.do(func() {
		a := Activity{OpenMoves: h.outgoing.Len() + h.incoming.Len(), Moves: h.openMoves(limit), Database: h.db.refusal()}
		if h.draining {
			a.DrainBegan, a.DrainMoved, a.DrainLeft = h.drained.began, h.drained.moved, len(h.tenants())
		}
		done(a)
	})
}
