package node_test

import (
	"fmt"
	"os"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func Example_durable() {
	dir, err := os.MkdirTemp("", "rove")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	start := func() *node.Node {
		n, err := node.Start(background, node.WithName("a"), node.WithKinds(counterKind), node.WithData(dir), silent)
		check(err)
		return n
	}

	n := start()
	check(n.Spawn(background, "visits", "counter", agent.Durable()))
	check(n.Deliver(background, "visits", Add{3}))
	n.Close() // as a crash would

	n = start()
	defer n.Close()
	fmt.Println(node.Ask[int](background, n, "visits", Get{}))
	// Output: 3 <nil>
}

func ExampleWithOnDemand() {
	n, err := node.Start(background, node.WithName("a"), node.WithKinds(counterKind), silent,
		node.WithOnDemand(society.OnDemand{Prefix: "page/", Kind: "counter"}))
	check(err)
	defer n.Close()

	check(n.Send(background, "page/home", Add{1}))
	fmt.Println(node.Ask[int](background, n, "page/home", Get{}))
	fmt.Println(node.Ask[int](background, n, "page/about", Get{}))
	// Output:
	// 1 <nil>
	// 0 <nil>
}

func ExampleNode_Inspect() {
	a, b, closeBoth := pair()
	defer closeBoth()

	check(a.Deliver(background, "visits", Add{2}))
	state, err := b.Inspect(background, "visits")
	fmt.Println(string(state), err)
	// Output: {"Total":2} <nil>
}
