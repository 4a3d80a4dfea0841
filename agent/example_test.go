package agent_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

var background = context.Background()

// start runs node a, or a node that joins a peer.
func start(kind agent.Kind, peer ...*node.Node) *node.Node {
	options := []node.Option{node.WithName("a"), node.WithKinds(kind, counterKind), node.WithLogger(slog.New(slog.DiscardHandler))}
	for _, p := range peer {
		options = append(options, node.WithName("b"), node.WithJoin(p.GossipAddress()))
	}
	n, err := node.Start(background, options...)
	check(err)
	return n
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// show prints an agent's answer to a message.
func show(n *node.Node, to string, msg any) {
	reply, err := node.Ask[any](background, n, to, msg)
	check(err)
	fmt.Println(reply)
}

type Add struct{ N int }
type Get struct{}

type Counter struct{ Total int }

func (c *Counter) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Add:
		if m.N < 0 {
			return errors.New("it only counts up")
		}
		c.Total += m.N
	case Get:
		return ctx.Reply(c.Total)
	}
	return nil
}

var counterKind = agent.NewKind[Counter]("counter", Add{}, Get{})

func ExampleNewKind() {
	n := start(agent.NewKind[Counter]("tally", Add{}, Get{}))
	defer n.Close()

	check(n.Spawn(background, "visits", "tally", agent.Params(Counter{Total: 40})))
	check(n.Send(background, "visits", Add{2}))
	show(n, "visits", Get{})
	// Output: 42
}

func ExampleNamed() {
	type Order struct{ Item string }
	n := start(agent.NewKind[Counter]("shop", agent.Named("shop.v1.Order", Order{})))
	defer n.Close()

	msg, err := n.ParseMessage("", "shop.v1.Order", []byte(`{"Item": "tea"}`))
	fmt.Println(msg, err)
	// Output: {tea} <nil>
}

type Fragile struct{ Seen int }

func (f *Fragile) Receive(ctx *agent.Context, msg any) error {
	switch msg.(type) {
	case Add:
		f.Seen++
		panic("half done")
	case Get:
		return ctx.Reply(f.Seen)
	}
	return nil
}

func ExampleKind_RestartOnPanic() {
	n := start(agent.NewKind[Fragile]("fragile").RestartOnPanic())
	defer n.Close()

	check(n.Spawn(background, "f", "fragile"))
	err := n.Deliver(background, "f", Add{})
	fmt.Println(errors.Is(err, agent.ErrHandlerFailed), err)
	show(n, "f", Get{})
	// Output:
	// true f panicked on agent_test.Add: half done
	// 0
}

type Greeter struct{}

func (*Greeter) Receive(ctx *agent.Context, msg any) error {
	if name, ok := msg.(string); ok {
		return ctx.Reply(ctx.Attribute("greeting") + ", " + name)
	}
	return nil
}

func ExampleAttribute() {
	n := start(agent.NewKind[Greeter]("greeter"))
	defer n.Close()

	check(n.Spawn(background, "g", "greeter"))
	fmt.Println(node.Ask[string](background, n, "g", "Ada", agent.Attribute("greeting", "Hej")))
	// Output: Hej, Ada <nil>
}
