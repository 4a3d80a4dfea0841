package admin

import (
	"context"
	"encoding/json"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/node"
)

// messageTimeout is for a request that names none. The node bounds the other orders itself.
const messageTimeout = 30 * time.Second

func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, messageTimeout)
}

func parse(ctx context.Context, n *node.Node, m Message) (any, error) {
	msg, err := n.ParseMessage(m.To, m.Type, m.Body)
	// The receiver's kind may settle a short name, and it may have just been spawned elsewhere.
	if _, known := n.Lookup(m.To); err != nil && !known && n.Sync(ctx) == nil {
		return n.ParseMessage(m.To, m.Type, m.Body)
	}
	return msg, err
}

func send(ctx context.Context, n *node.Node, m Message) (nothing, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	msg, err := parse(ctx, n, m)
	if err != nil {
		return nothing{}, err
	}
	return nothing{}, afterSending(n, m.To, n.Deliver(ctx, m.To, msg, sendOptions(m.Encrypted)...))
}

func ask(ctx context.Context, n *node.Node, m Message) (json.RawMessage, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	msg, err := parse(ctx, n, m)
	if err != nil {
		return nil, err
	}
	_, known := n.Lookup(m.To)
	reply, err := node.Ask[any](ctx, n, m.To, msg, sendOptions(m.Encrypted)...)
	if err != nil {
		return nil, afterAsking(n, m.To, known, err)
	}
	text, err := codec.ToJSON(reply)
	if err != nil {
		return nil, acted{fault.Other.New("%s replied with a %T that has no form in JSON: %v", m.To, reply, err)}
	}
	return text, nil
}

func spawn(ctx context.Context, n *node.Node, d Declaration) (nothing, error) {
	options := []agent.SpawnOption{agent.Declared()}
	if d.Node != "" {
		options = append(options, agent.On(d.Node))
	}
	if len(d.Params) > 0 {
		options = append(options, agent.Params(d.Params))
	}
	if d.Restart {
		options = append(options, agent.Restart())
	}
	if d.Durable {
		options = append(options, agent.Durable())
	}
	for label, value := range d.Requires {
		options = append(options, agent.Requires(label, value))
	}
	return nothing{}, n.Spawn(ctx, d.Name, d.Kind, options...)
}

func move(ctx context.Context, n *node.Node, o moveOrder) (nothing, error) {
	return nothing{}, n.Move(ctx, o.Agent, o.Node)
}

func stop(ctx context.Context, n *node.Node, o agentOrder) (nothing, error) {
	return nothing{}, n.Remove(ctx, o.Agent)
}

func restart(ctx context.Context, n *node.Node, o agentOrder) (nothing, error) {
	return nothing{}, n.Restart(ctx, o.Agent)
}

func drain(ctx context.Context, n *node.Node, o nodeOrder) (nothing, error) {
	return nothing{}, n.Drain(ctx, o.Node)
}

func forget(ctx context.Context, n *node.Node, o nodeOrder) (nothing, error) {
	return nothing{}, n.Forget(ctx, o.Node)
}

// rebalance succeeds once it has tried its moves: each says how it went.
func rebalance(ctx context.Context, n *node.Node, _ nothing) ([]Relocation, error) {
	moves, err := n.Rebalance(ctx)
	if err != nil && len(moves) == 0 {
		return nil, err
	}
	list := make([]Relocation, len(moves))
	for i, m := range moves {
		if list[i] = (Relocation{Agent: m.Agent, From: m.From, To: m.To}); m.Err != nil {
			list[i].Error = m.Err.Error()
		}
	}
	return list, nil
}

func resend(ctx context.Context, n *node.Node, o resendOrder) (resent, error) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	sent, err := n.Resend(ctx, o.IDs...)
	return resent{sent}, err
}
