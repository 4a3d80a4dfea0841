package flow_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

// Clerk has a flow work out the answer to each number. It serves one caller at a time.
type Clerk struct{ Waiting agent.Caller }

func (c *Clerk) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case int:
		c.Waiting = ctx.Caller()
		_, err := flow.Request(ctx, "sum-1", "double", m, time.Minute)
		return err
	case agent.Response:
		if m.Err != nil {
			return ctx.ReplyTo(c.Waiting, m.Err.Error())
		}
		return ctx.ReplyTo(c.Waiting, fmt.Sprint("the flow says ", m.Message))
	}
	return nil
}

func ExampleRequest() {
	n, stop := start(node.WithEndpoints(double), node.WithKinds(agent.NewKind[Clerk]("clerk")))
	defer stop()

	ctx := context.Background()
	if err := n.Spawn(ctx, "clerk", "clerk"); err != nil {
		log.Panic(err)
	}
	fmt.Println(node.Ask[string](ctx, n, "clerk", 21))
	// Output: the flow says 42 <nil>
}

type Bank struct{}

func (*Bank) Receive(ctx *agent.Context, msg any) error {
	if amount, ok := msg.(int); ok {
		return ctx.Reply(amount <= 100)
	}
	return nil
}

func ExampleContext_Ask() {
	pay := flow.Staged("pay",
		flow.Stage(func(c *flow.Context, state *int, amount int) error {
			*state = amount
			return c.Ask("bank", amount, time.Minute)
		}),
		flow.Last(func(_ *flow.Context, amount *int, covered bool) (string, error) {
			return fmt.Sprint(*amount, " is covered: ", covered), nil
		}),
	)
	n, stop := start(node.WithEndpoints(pay), node.WithKinds(agent.NewKind[Bank]("bank")))
	defer stop()

	ctx := context.Background()
	if err := n.Spawn(ctx, "bank", "bank"); err != nil {
		log.Panic(err)
	}
	fmt.Println(flow.Call[string](ctx, n.Initiator("shop"), "order-1", "pay", 42))
	// Output: 42 is covered: true <nil>
}
