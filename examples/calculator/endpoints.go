package main

import (
	"errors"
	"math"

	"github.com/rove-agents/rove/agent/flow"
)

// The messages.
type (
	Input struct{ A, B, C, D, E float64 }
	Terms struct{ C, D, E float64 }
	Pair  struct{ X, Y float64 }
)

// The states, which travel in the message while their endpoints wait for a reply.
type (
	formulaState struct {
		Rest    Terms
		Product float64
	}
	sumState struct{ E float64 }
)

// formula replies with a*b - (c/d + e).
var formula = flow.Staged("formula",
	flow.Stage(func(c *flow.Context, state *formulaState, in Input) error {
		state.Rest = Terms{in.C, in.D, in.E}
		return c.Request("multiply", Pair{in.A, in.B})
	}),
	flow.Stage(func(c *flow.Context, state *formulaState, product float64) error {
		state.Product = product
		return c.Request("divide-and-add", state.Rest)
	}),
	flow.Last(func(_ *flow.Context, state *formulaState, sum float64) (float64, error) {
		return finite(state.Product - sum)
	}),
)

var multiply = flow.Single("multiply", func(_ *flow.Context, p Pair) (float64, error) {
	return finite(p.X * p.Y)
})

// divideAndAdd replies with c/d + e.
var divideAndAdd = flow.Staged("divide-and-add",
	flow.Stage(func(c *flow.Context, state *sumState, t Terms) error {
		state.E = t.E
		return c.Request("divide", Pair{t.C, t.D})
	}),
	flow.Last(func(_ *flow.Context, state *sumState, quotient float64) (float64, error) {
		return finite(quotient + state.E)
	}),
)

var divide = flow.Single("divide", func(_ *flow.Context, p Pair) (float64, error) {
	if p.Y == 0 {
		// A plain error would be tried again. This ends the flow, and its caller is told why.
		return 0, flow.Refuse(errors.New("division by zero"))
	}
	return finite(p.X / p.Y)
})

func finite(x float64) (float64, error) {
	if math.IsInf(x, 0) {
		return 0, flow.Refuse(errors.New("the result is too large"))
	}
	return x, nil
}
