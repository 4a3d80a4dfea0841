package node_test

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/rove-agents/rove/node"
)

func ExampleNode_Rotate() {
	ctx := context.Background()
	n, err := node.Start(ctx, node.WithName("a"), node.WithSecret("the first one from keygen"), node.WithLogger(slog.New(slog.DiscardHandler)))
	check(err)
	defer n.Close()

	done, err := n.Rotate(ctx, "the second one from keygen", false)
	check(err)
	fmt.Println(done.Nodes, n.Secrets().All())
	// Output: [a] [the second one from keygen]
}
