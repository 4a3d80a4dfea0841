package cli_test

import (
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// shopMain is a program with an endpoint that has settings of its own.
func shopMain() {
	orders := flow.Single("orders", func(_ *flow.Context, item string) (string, error) { return item, nil })
	cli.Main(node.WithEndpoints(orders.With(flow.Settings{Workers: 4})))
}
