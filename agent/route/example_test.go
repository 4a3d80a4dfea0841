package route_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
)

// Clerk answers with its name.
type Clerk struct{}

func (*Clerk) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(string); ok {
		return ctx.Reply(ctx.Name())
	}
	return nil
}

var ctx = context.Background()

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// office returns a node with the clerks ann and bob.
func office(options ...node.Option) *node.Node {
	n, err := node.Start(ctx, append(options, node.WithName("a"), node.WithSingleNode(),
		node.WithKinds(agent.NewKind[Clerk]("clerk")), node.WithLogger(slog.New(slog.DiscardHandler)))...)
	check(err)
	check(n.Spawn(ctx, "ann", "clerk"))
	check(n.Spawn(ctx, "bob", "clerk"))
	return n
}

func Example() {
	n := office()
	defer n.Close()

	check(n.SetRoute(ctx, "desk", route.Settings{Policy: route.RoundRobin, Targets: []string{"ann", "bob"}}))
	fmt.Println(node.Ask[string](ctx, n, "desk", "hello"))
	fmt.Println(node.Ask[string](ctx, n, "desk", "hello"))

	check(n.EditRoute(ctx, "desk", func(s *route.Settings) error {
		s.Policy = route.ByRecipient
		return nil
	}))
	fmt.Println(node.Ask[string](ctx, n, "desk", "hello", route.To("bob")))
	fmt.Println(n.Deliver(ctx, "desk", "hello", route.To("eve")))
	// Output:
	// ann <nil>
	// bob <nil>
	// bob <nil>
	// route desk: "eve" is not one of its targets
}

func ExampleKey() {
	n := office()
	defer n.Close()

	check(n.SetRoute(ctx, "desk", route.Settings{Policy: route.ByKey, Targets: []string{"ann", "bob"}}))
	for _, customer := range []string{"kim", "lee", "max", "kim"} {
		clerk, err := node.Ask[string](ctx, n, "desk", "hello", route.Key(customer))
		check(err)
		fmt.Println(customer, clerk)
	}
	// Output:
	// kim bob
	// lee ann
	// max ann
	// kim bob
}

func ExampleFunc() {
	n := office(node.WithRouteFunc("by-length", func(m route.Message, targets []string) ([]string, error) {
		if text, _ := m.Value.(string); len(text) > 10 {
			return targets[1:], nil
		}
		return targets[:1], nil
	}))
	defer n.Close()

	check(n.SetRoute(ctx, "desk", route.Settings{Policy: route.ByFunc, Func: "by-length", Targets: []string{"ann", "bob"}}))
	fmt.Println(node.Ask[string](ctx, n, "desk", "a rather long letter"))
	// Output: bob <nil>
}

func ExampleRecord() {
	n := office()
	defer n.Close()

	check(n.SetRoute(ctx, "desk", route.Settings{Policy: route.Broadcast, Targets: []string{"ann"}, Allow: []string{"shop-*"}, Audit: true}))
	fmt.Println(n.Deliver(ctx, "desk", 7))
	records, err := n.RouteAudit(ctx, "desk")
	check(err)
	fmt.Println(records[0].Sender, records[0].Type, records[0].Outcome)
	fmt.Println(n.Routes(ctx)[0].Refused)
	// Output:
	// route desk: @a is not among the senders that it allows
	// @a int refused
	// 1
}
