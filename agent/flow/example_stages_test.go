package flow_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

var double = flow.Single("double", func(_ *flow.Context, n int) (int, error) { return 2 * n, nil })

func ExampleTerminator() {
	results := make(chan string, 1)
	done := flow.Terminator("done", func(c *flow.Context, customer *string, n int) error {
		line := fmt.Sprintf("%s: %d for %s", c.TraceID(), n, *customer)
		c.AfterCommit(func() { results <- line })
		return nil
	})
	n, stop := start(node.WithEndpoints(double, done))
	defer stop()

	if err := n.Initiator("shop").Request(context.Background(), "order-1", "double", 21, flow.To("done", "Ann")); err != nil {
		log.Panic(err)
	}
	fmt.Println(<-results)
	// Output: order-1: 42 for Ann
}

func ExampleSubscription() {
	heard := make(chan string, 1)
	prices := flow.Subscription("prices", func(c *flow.Context, _ *struct{}, price int) error {
		heard <- fmt.Sprintf("node %s has %d from %s", c.Node(), price, c.From())
		return nil
	})
	n, stop := start(node.WithEndpoints(prices))
	defer stop()

	if err := n.Initiator("market").Publish(context.Background(), "tick-1", "prices", 42); err != nil {
		log.Panic(err)
	}
	fmt.Println(<-heard)
	// Output: node a has 42 from market
}

func ExampleContext_Scatter() {
	both := flow.Staged("both",
		flow.Stage(func(c *flow.Context, _ *struct{}, n int) error {
			return c.Scatter(time.Minute,
				flow.Part{Name: "this", To: "double", Message: n},
				flow.Part{Name: "next", To: "double", Message: n + 1})
		}),
		flow.Last(func(_ *flow.Context, _ *struct{}, g flow.Gathered[int]) (string, error) {
			return fmt.Sprint(g.Replies, ", missing ", g.Missing), nil
		}),
	)
	n, stop := start(node.WithEndpoints(double, both))
	defer stop()

	fmt.Println(flow.Call[string](context.Background(), n.Initiator("shop"), "quote-1", "both", 20))
	// Output: map[next:42 this:40], missing [] <nil>
}

// A flow waits outside Rove, here for someone's approval.
func ExampleUnstash() {
	stashes, results := make(chan []byte, 1), make(chan string, 1)
	approve := flow.Terminator("approve", func(c *flow.Context, _ *struct{}, _ string) error {
		stash, err := c.Stash()
		c.AfterCommit(func() { stashes <- stash }) // a real one stores it through c.Tx
		return err
	})
	done := flow.Terminator("done", func(c *flow.Context, _ *struct{}, verdict string) error {
		c.AfterCommit(func() { results <- verdict })
		return nil
	})
	n, stop := start(node.WithEndpoints(approve, done))
	defer stop()

	ctx, in := context.Background(), n.Initiator("shop")
	if err := in.Request(ctx, "order-1", "approve", "refund", flow.To("done", nil)); err != nil {
		log.Panic(err)
	}
	err := flow.Unstash(ctx, in, <-stashes, func(c *flow.Context, _ *struct{}, what string) error {
		return c.Reply(what + " approved")
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(<-results)
	// Output: refund approved
}

func ExampleInterceptor() {
	tenants := flow.Interceptor{
		Sending: func(_ context.Context, m flow.Outgoing) error {
			if m.Properties["tenant"] == "" {
				return fmt.Errorf("%s names no tenant", m.From)
			}
			return nil
		},
		Stage: func(c *flow.Context, run func() error) error {
			fmt.Println(c.Stage(), "runs for", c.Property("tenant"))
			return run()
		},
	}
	n, stop := start(node.WithEndpoints(double), node.WithInterceptors(tenants))
	defer stop()

	ctx, in := context.Background(), n.Initiator("shop")
	fmt.Println(flow.Call[int](ctx, in, "order-1", "double", 21, flow.Property("tenant", "acme")))
	fmt.Println("refused:", in.Send(ctx, "order-2", "double", 21) != nil)
	// Output:
	// double runs for acme
	// 42 <nil>
	// refused: true
}
