package cli_test

import (
	"errors"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// flowsMain is a program whose endpoint price refuses any item but one.
func flowsMain() {
	cli.Main(node.WithEndpoints(
		flow.Staged("order",
			flow.Stage(func(c *flow.Context, _ *struct{}, item string) error { return c.Request("price", item) }),
			flow.Last(func(_ *flow.Context, _ *struct{}, price int) (int, error) { return price, nil }),
		),
		flow.Single("price", func(_ *flow.Context, item string) (int, error) {
			if item != "kettle" {
				return 0, flow.Refuse(errors.New("no price for " + item))
			}
			return 6, nil
		}),
	))
}
