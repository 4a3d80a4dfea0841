package node

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node/internal/host"
)

// Spawn starts an agent, on this node unless [agent.On] says otherwise. After
// nil it has its name, and any node can send to it.
func (n *Node) Spawn(ctx context.Context, name, kind string, options ...agent.SpawnOption) error {
	o := spawnOptions(options)
	return n.order(ctx, "spawn "+name, orderTimeout, func(d time.Duration, done func(error)) { n.host.Spawn(name, kind, o, d, done) })
}

func spawnOptions(options []agent.SpawnOption) (o hosting.SpawnOptions) {
	for _, option := range options {
		option(&o)
	}
	return o
}

// Stop stops an agent on any node, after its present message and ahead of those
// that wait. A declared agent stays stopped until its home next starts.
func (n *Node) Stop(ctx context.Context, name string) error {
	return n.order(ctx, "stop "+name, orderTimeout, func(d time.Duration, done func(error)) { n.host.Stop(name, false, d, done) })
}

// Remove is [Node.Stop] that also takes a declared agent out of the stored
// configuration of its home, if that node is in the society.
func (n *Node) Remove(ctx context.Context, name string) error {
	return n.order(ctx, "stop "+name, orderTimeout, func(d time.Duration, done func(error)) { n.host.Stop(name, true, d, done) })
}

// Move moves an agent from any node to another, with its state, mail and timers.
// After nil it runs there. After an error it runs on, whole, where it was, unless
// the error says that the move is committed or that a node failed.
func (n *Node) Move(ctx context.Context, name, node string) error {
	return n.alone(n.order(ctx, "move "+name+" to "+node, n.Limits().Move+orderTimeout, func(d time.Duration, done func(error)) {
		n.host.Move(name, node, d, done)
	}))
}

// Restart replaces an agent, where it is, by one restored from its snapshot. Its
// mail and timers are kept, and it gets [agent.Restarted].
func (n *Node) Restart(ctx context.Context, name string) error {
	return n.order(ctx, "restart "+name, orderTimeout, func(d time.Duration, done func(error)) { n.host.Restart(name, d, done) })
}

// Evacuate moves every agent off this node, which then accepts no more. If some
// cannot be moved the error names them, and the node accepts agents again.
func (n *Node) Evacuate(ctx context.Context) error {
	return n.alone(n.order(ctx, "drain "+n.Name(), n.Limits().Drain, n.host.Evacuate))
}

// Drain evacuates any node and, if that succeeds, waits until it has shut down.
func (n *Node) Drain(ctx context.Context, node string) error {
	before, _ := n.cluster.Member(node)
	err := n.order(ctx, "drain "+node, n.Limits().Drain, func(d time.Duration, done func(error)) { n.host.Drain(node, d, done) })
	if err != nil {
		return n.alone(err)
	}
	gone := make(chan struct{})
	left := sync.OnceFunc(func() { close(gone) })
	defer n.cluster.Watch(func(m cluster.Member) {
		if m.Name == node && node != n.Name() && (!m.Status.Live() || m.Run != before.Run) {
			left()
		}
	})()
	select {
	case <-gone:
	case <-n.done:
	case <-ctx.Done():
		return fmt.Errorf("drain %s: its agents have moved, but it has yet to leave: %w", node, ctx.Err())
	}
	return nil
}

// Forget declares that a node which has failed, or left with agents, will not
// return. Its agents start afresh on other nodes, where their mail reaches them.
// If the node was only cut off, it shuts down when it hears of this.
func (n *Node) Forget(ctx context.Context, node string) error {
	return n.order(ctx, "forget "+node, n.Limits().Drain, func(d time.Duration, done func(error)) { n.host.Forget(node, d, done) })
}

// Relocation is one move of a rebalancing, and its error if it failed.
type Relocation struct {
	Agent, From, To string
	Err             error
}

// Rebalance moves declared agents to their homes, and evens out the number of
// agents on the nodes with the rest. It returns the moves that it tried.
func (n *Node) Rebalance(ctx context.Context) ([]Relocation, error) {
	if err := n.await(ctx, n.host.Sync); err != nil {
		return nil, err
	}
	moves := inParallel(n.host.PlanRebalance(), agentsAtOnce, func(p host.PlannedMove) Relocation {
		return Relocation{p.Agent, p.From, p.To, n.Move(ctx, p.Agent, p.To)}
	})
	var first error
	failed := 0
	for _, m := range moves {
		if m.Err != nil {
			if failed++; first == nil {
				first = m.Err
			}
		}
	}
	if failed > 0 {
		return moves, fmt.Errorf("rebalance: %d of %d moves failed, the first with: %w", failed, len(moves), first)
	}
	return moves, nil
}
