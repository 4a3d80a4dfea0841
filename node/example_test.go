package node_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
)

type Add struct{ N int }
type Get struct{}

type Counter struct{ Total int }

func (c *Counter) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Add:
		c.Total += m.N
	case Get:
		return ctx.Reply(c.Total)
	}
	return nil
}

var (
	counterKind = agent.NewKind[Counter]("counter", Add{}, Get{})
	background  = context.Background()
	silent      = node.WithLogger(slog.New(slog.DiscardHandler))
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

// pair starts nodes a and b, with a counter "visits" on a.
func pair() (a, b *node.Node, closeBoth func()) {
	a, err := node.Start(background, node.WithName("a"), node.WithKinds(counterKind), silent)
	check(err)
	b, err = node.Start(background, node.WithName("b"), node.WithKinds(counterKind), node.WithJoin(a.GossipAddress()), silent)
	check(err)
	check(b.Spawn(background, "visits", "counter", agent.On("a")))
	check(errors.Join(a.Sync(background), b.Sync(background)))
	return a, b, func() { a.Close(); b.Close() }
}

func ExampleStart() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	n, err := node.Start(ctx, node.WithName("a"), node.WithKinds(counterKind))
	check(err)
	check(n.Spawn(ctx, "visits", "counter", agent.Params(Counter{Total: 40})))
	check(n.Send(ctx, "visits", Add{2}))
	total, err := node.Ask[int](ctx, n, "visits", Get{})
	check(err)
	fmt.Println(total)
	check(n.Shutdown(ctx))
	// Output: 42
}

func ExampleWithFileText() {
	const file = `
society: shop
nodes:
  - name: a
    agents:
      - {name: till, kind: counter, count: 2, params: {Total: 5}}
`
	n, err := node.Start(background, node.WithFileText("shop.yaml", []byte(file)), node.WithEnv(nil), node.WithKinds(counterKind), silent)
	check(err)
	defer n.Close()
	fmt.Println(node.Ask[int](background, n, "till-1", Get{}))
	// Output: 5 <nil>
}

func ExampleCheck() {
	const file = "society: shop\nnodes: [{name: a, agents: [{name: till, kind: conter}]}]"
	_, err := node.Check(node.WithFileText("shop.yaml", []byte(file)), node.WithEnv(nil), node.WithKinds(counterKind))
	fmt.Println(err)
	// Output: shop.yaml:2: unknown kind "conter"; did you mean "counter"?
}

func ExampleAsk() {
	_, b, closeBoth := pair()
	defer closeBoth()

	check(b.Deliver(background, "visits", Add{3}))
	fmt.Println(node.Ask[int](background, b, "visits", Get{}))
	// Output: 3 <nil>
}

func ExampleNode_Move() {
	a, b, closeBoth := pair()
	defer closeBoth()

	check(a.Send(background, "visits", Add{1}))
	check(a.Move(background, "visits", "b"))
	found, _ := b.Lookup("visits")
	fmt.Println(found.Node, found.Status)
	fmt.Println(node.Ask[int](background, a, "visits", Get{}))
	fmt.Println(errors.Is(a.Move(background, "visits", "atlantis"), agent.ErrUnknownNode))
	// Output:
	// b running
	// 1 <nil>
	// true
}

func ExampleNode_Stop() {
	a, _, closeBoth := pair()
	defer closeBoth()

	check(a.Restart(background, "visits"))
	check(a.Stop(background, "visits"))
	fmt.Println(a.Stop(background, "visits"))
	// Output: stop visits: no agent is named "visits"
}

func ExampleNode_Drain() {
	_, b, closeBoth := pair()
	defer closeBoth()

	check(b.Drain(background, "a"))
	for _, found := range b.Agents("") {
		fmt.Println(found.Name, "is on", found.Node)
	}
	// Output: visits is on b
}

func ExampleNode_Rebalance() {
	a, _, closeBoth := pair()
	defer closeBoth()

	check(a.Spawn(background, "sales", "counter"))
	moves, err := a.Rebalance(background)
	check(a.Sync(background))
	fmt.Println(len(moves), err, a.Count("a"), a.Count("b"))
	// Output: 1 <nil> 1 1
}

func ExampleNode_WatchAgents() {
	_, b, closeBoth := pair()
	defer closeBoth()

	ctx, stop := context.WithCancel(background)
	defer stop()
	b.WatchAgents(ctx, "vis", func(found node.Agent) {
		fmt.Println(found.Name, found.Status)
		if found.Status == node.Running {
			check(b.Stop(ctx, found.Name))
		} else {
			stop()
		}
	})
	// Output:
	// visits running
	// visits gone
}

func ExampleNode_WatchMembers() {
	_, b, closeBoth := pair()
	defer closeBoth()

	members := make(chan cluster.Member, 16)
	defer b.WatchMembers(func(m cluster.Member) { members <- m })()
	for range b.Members() {
		m := <-members
		fmt.Println(m.Name, m.Status)
	}
	// Unordered output:
	// a alive
	// b alive
}

func ExampleNode_Resend() {
	a, _, closeBoth := pair()
	defer closeBoth()

	err := a.Deliver(background, "visits", Add{7}, agent.Deadline(time.Now()))
	letter := a.DeadLetters()[0]
	fmt.Println(err != nil, letter.To, letter.Message(), errors.Is(letter.Err, agent.ErrExpired))
	fmt.Println(a.Resend(background, letter.ID))
	fmt.Println(node.Ask[int](background, a, "visits", Get{}))
	// Output:
	// true visits {7} true
	// 1 <nil>
	// 7 <nil>
}

func ExampleNode_Evacuate() {
	a, b, closeBoth := pair()
	defer closeBoth()

	check(a.Evacuate(background))
	check(a.Shutdown(background))
	fmt.Println(node.Ask[int](background, b, "visits", Get{}))
	// Output: 0 <nil>
}

func ExampleWithData() {
	dir, err := os.MkdirTemp("", "rove")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	start := func() *node.Node {
		n, err := node.Start(background, node.WithName("a"), node.WithData(dir), node.WithKinds(counterKind), silent)
		check(err)
		return n
	}

	n := start()
	check(n.Spawn(background, "visits", "counter", agent.Declared(), agent.Params(Counter{Total: 5})))
	check(n.Spawn(background, "sales", "counter", agent.Declared()))
	check(n.Stop(background, "visits"))
	check(n.Remove(background, "sales"))
	check(n.Shutdown(background))

	n = start()
	defer n.Close()
	fmt.Println(len(n.Agents("")))
	fmt.Println(node.Ask[int](background, n, "visits", Get{}))
	// Output:
	// 1
	// 5 <nil>
}

func ExampleNode_ParseMessage() {
	a, _, closeBoth := pair()
	defer closeBoth()

	msg, err := a.ParseMessage("visits", "Add", []byte(`{"N": 2}`))
	fmt.Printf("%#v %v\n", msg, err)
	// Output: node_test.Add{N:2} <nil>
}
