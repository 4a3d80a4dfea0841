package flow_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

// start runs a node with a database in a temporary folder.
func start(options ...node.Option) (n *node.Node, stop func()) {
	data, err := os.MkdirTemp("", "rove-flow")
	if err != nil {
		log.Fatal(err)
	}
	options = append(options, node.WithName("a"), node.WithSingleNode(), node.WithData(data), node.WithLogger(slog.New(slog.DiscardHandler)))
	if n, err = node.Start(context.Background(), options...); err != nil {
		log.Fatal(err)
	}
	return n, func() {
		n.Close()
		_ = os.RemoveAll(data)
	}
}

func Example() {
	type Order struct {
		Item  string
		Count int
	}
	price := flow.Single("price", func(_ *flow.Context, item string) (int, error) { return len(item), nil })
	total := flow.Staged("total",
		flow.Stage(func(c *flow.Context, state *Order, order Order) error {
			*state = order
			return c.Request("price", order.Item)
		}),
		flow.Last(func(_ *flow.Context, state *Order, price int) (int, error) {
			return state.Count * price, nil
		}),
	)
	n, stop := start(node.WithEndpoints(price, total))
	defer stop()

	fmt.Println(flow.Call[int](context.Background(), n.Initiator("shop"), "order-1", "total", Order{"kettle", 7}))
	// Output: 42 <nil>
}
