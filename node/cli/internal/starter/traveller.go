package main

import (
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
)

// A kind lists every type of message that its agents receive or send.
var traveller = agent.NewKind[Traveller]("traveller", Add{}, Get{}, Report{}, moveOn{})

// Add raises a traveller's total.
type Add struct{ N int }

// Get asks for a Report.
type Get struct{}

// Report is where a traveller is, and what it carries.
type Report struct {
	Node         string
	Moves, Total int
}

type moveOn struct{}

// Traveller goes from node to node. Its exported fields go with it.
type Traveller struct {
	// Stay is its time on each node. The society file sets it.
	Stay         time.Duration
	Moves, Total int
}

// Receive handles one message at a time.
func (t *Traveller) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case agent.Started:
		ctx.After(t.Stay, moveOn{})
	case moveOn:
		ctx.After(t.Stay, moveOn{}) // timers move too
		if nodes := ctx.Nodes(); len(nodes) > 1 {
			ctx.MoveTo(nodes[(slices.Index(nodes, ctx.Node())+1)%len(nodes)])
		}
	case agent.Moved:
		t.Moves++
		ctx.Logger().Info("arrived", "from", m.From, "total", t.Total)
	case Add:
		t.Total += m.N
	case Get:
		return ctx.Reply(Report{Node: ctx.Node(), Moves: t.Moves, Total: t.Total})
	}
	return nil
}
