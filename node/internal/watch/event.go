package watch

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/rove-agents/rove/node/internal/host"
)

// Event is something that has happened.
type Event struct {
	// Time is by the clock of the node that recorded it.
	Time time.Time `json:"time"`
	Node string    `json:"node"`
	Kind EventKind `json:"kind"`
	// Text says all of it, for people.
	Text  string `json:"text"`
	Agent string `json:"agent,omitempty"`
	// From and To are the nodes of a move or a fail-over.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Count is set if it stands for so many, and it then names no agent.
	Count int `json:"count,omitempty"`
}

// EventKind is one of those below, or a [host.NewsKind].
type EventKind string

const (
	joined      EventKind = "joined"
	left        EventKind = "left"
	failed      EventKind = "failed"
	draining    EventKind = "draining"
	drainEnded  EventKind = "drain-ended"
	deadLetters EventKind = "dead-letters"
	configured  EventKind = "configured"
	missed      EventKind = "missed"
)

// aboutMember reports whether every node records the event.
func (e Event) aboutMember() bool {
	return slices.Contains([]EventKind{joined, left, failed, draining, drainEnded}, e.Kind)
}

func (e Event) sentence() string {
	agent, node, times := e.Agent, "node "+e.Node, ""
	if e.Count > 0 {
		agent, times = counted(e.Count, "more agent"), ", "+counted(e.Count, "more time")
		if e.aboutMember() {
			node = counted(e.Count, "more node")
		}
	}
	switch e.Kind {
	case EventKind(host.Spawned):
		return agent + " started on " + e.Node
	case EventKind(host.Stopped):
		return agent + " stopped on " + e.Node
	case EventKind(host.Moved):
		return fmt.Sprintf("%s moved from %s to %s", agent, e.From, e.To)
	case EventKind(host.FailedOver):
		return fmt.Sprintf("%s failed over from %s to %s", agent, e.From, e.To)
	case EventKind(host.DatabaseAway):
		return node + " cannot use the database" + times
	case EventKind(host.DatabaseBack):
		return node + " has the database back" + times
	case configured:
		return "the configuration of " + node + " changed" + times
	case draining:
		return node + " began to drain"
	case drainEnded:
		return node + " stopped draining"
	case deadLetters:
		return counted(e.Count, "dead letter") + " on " + e.Node
	case missed:
		return counted(e.Count, "event") + " of " + node + " came too fast to be shown"
	default:
		return node + " " + string(e.Kind)
	}
}

// counted returns "1 agent" or "2 agents".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
