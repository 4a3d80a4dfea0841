package node_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func startAlone(data string, options ...node.Option) *node.Node {
	options = append(options, node.WithName("a"), node.WithSingleNode(), node.WithData(data), node.WithLogger(slog.New(slog.DiscardHandler)))
	n, err := node.Start(context.Background(), options...)
	check(err)
	return n
}

func ExampleNode_Flows() {
	data, err := os.MkdirTemp("", "rove-flows")
	check(err)
	defer func() { check(os.RemoveAll(data)) }()
	n, ctx := startAlone(data, node.WithEndpoints(flow.Single("price", func(*flow.Context, string) (int, error) { return 6, nil }))), context.Background()
	defer n.Close()
	check(n.Initiator("shop").Send(ctx, "order-1", "ship", "kettle"))

	stages, err := n.Flows(ctx)
	check(err)
	for _, s := range stages {
		fmt.Println(s.Name, s.Nodes, s.Ready)
	}
	fmt.Println(len(n.ServedFlows()), "of them here")
	// Output:
	// price [a] 0
	// ship [] 1
	// 1 of them here
}

func ExampleNode_TraceFlow() {
	data, err := os.MkdirTemp("", "rove-flows")
	check(err)
	defer func() { check(os.RemoveAll(data)) }()
	n, ctx := startAlone(data), context.Background()
	defer n.Close()
	check(n.Initiator("shop").Send(ctx, "order-1", "ship", "kettle"))

	t, err := n.TraceFlow(ctx, "order-1")
	check(err)
	for _, m := range t.Messages {
		fmt.Printf("%s: %s is %s at %s\n", t.Status, m.Message, m.Status, m.Stage)
	}
	// Output: under way: "kettle" is ready at ship
}
