package node

import (
	"context"
	"time"

	"github.com/rove-agents/rove/mts"
)

// OpenMove is a move that has begun and not yet ended.
type OpenMove struct {
	Agent, From, To string
	// WaitsFor completes the sentence "the move is waiting for".
	WaitsFor string
	Began    time.Time
}

// Status is what one node is doing and holding.
type Status struct {
	Transport mts.Usage
	// Moves are those from or to this node.
	Moves []OpenMove
	// Aspects has the reports of the society file's aspects, by type.
	Aspects  map[string]any
	Database DatabaseStatus
}

// Status returns this node's.
func (n *Node) Status(ctx context.Context) (Status, error) {
	s := Status{Transport: n.host.Transport().Usage(), Aspects: map[string]any{}}
	for _, a := range n.parts.Load().aspects {
		if a.made.Report != nil {
			s.Aspects[a.Type] = a.made.Report()
		}
	}
	moves, err := report(ctx, n, n.host.Moves)
	if err != nil {
		return s, err
	}
	for _, m := range moves {
		s.Moves = append(s.Moves, OpenMove(m))
	}
	s.Database, err = n.databaseStatus(ctx)
	return s, err
}

// Aspect is one in a node's configuration.
type Aspect struct {
	Type string
	// Report is that of [mts.Aspect], and may be nil.
	Report func() any
}

// Aspects returns those of this node's configuration, in their order.
func (n *Node) Aspects() (aspects []Aspect) {
	for _, a := range n.parts.Load().aspects {
		aspects = append(aspects, Aspect{a.Type, a.made.Report})
	}
	return aspects
}

// Lanes returns how this node's are used.
func (n *Node) Lanes() (blocking, compute mts.LaneUsage) {
	return n.env.Lanes.Blocking.Usage(), n.env.Lanes.Compute.Usage()
}
