// Aspect is a whole program with an aspect of its own, which gives each agent a
// quota of sends. In this folder, run
//
//	go run . up society.yaml
//
// and from another terminal:
//
//	go run . ask crier int 2       # it sends 2 of its 4
//	go run . move crier b
//	go run . ask crier int 5       # only 2 of them fit now
//	go run . aspects quota used    # the aspect's own route
//	go run . config set quota sends=100 --node b
//
// Its metric is at /metrics on each node's admin address, which "members" shows.
package main

import (
	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/cli"
)

// Crier sends as many messages as it is asked to.
type Crier struct{ To string }

// Receive answers with how many it could send.
func (c *Crier) Receive(ctx *agent.Context, msg any) error {
	wanted, ok := msg.(int)
	if !ok {
		return nil
	}
	sent := 0
	for ; sent < wanted; sent++ {
		if err := ctx.Send(c.To, "hear ye"); err != nil {
			ctx.Logger().Warn("cannot cry", "error", err)
			break
		}
	}
	return ctx.Reply(sent)
}

// Listener takes whatever comes.
type Listener struct{}

// Receive does nothing.
func (*Listener) Receive(*agent.Context, any) error { return nil }

func main() {
	cli.Main(
		node.WithKinds(agent.NewKind[Crier]("crier"), agent.NewKind[Listener]("listener")),
		node.WithAspectTypes(quota),
	)
}
