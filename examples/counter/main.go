// Counter is a whole program with one kind of agent. In this folder, run
//
//	go run . up society.yaml
//
// and from another terminal:
//
//	go run . send counter Add '{"N": 2}'
//	go run . move counter b
//	go run . ask counter Get
package main

import (
	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// Add raises the total.
type Add struct{ N int }

// Get asks for the total.
type Get struct{}

// Counter is the agent. Its exported fields follow it when it moves.
type Counter struct{ Total int }

// Receive handles one message at a time.
func (c *Counter) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case Add:
		c.Total += m.N
	case Get:
		return ctx.Reply(c.Total)
	}
	return nil
}

func main() {
	cli.Main(node.WithKinds(agent.NewKind[Counter]("counter", Add{}, Get{})))
}
