package flow

import (
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Send begins a flow from an agent. It is one of the agent's messages, so a durable
// agent's is committed with its state, and one that cannot be stored is [agent.Undeliverable].
func Send(ctx *agent.Context, traceID, to string, msg any, options ...Option) error {
	port, start, err := begin(ctx, traceID, to, msg, options)
	if err != nil {
		return err
	}
	return ctx.Send(port, start)
}

// Request is [Send] whose reply arrives as an [agent.Response], wherever the agent
// then is. Its node must list the reply's type. The Response has the error if the
// flow's message dies, or if timeout passes first; the flow then goes on.
func Request(ctx *agent.Context, traceID, to string, msg any, timeout time.Duration, options ...Option) (agent.ID, error) {
	port, start, err := begin(ctx, traceID, to, msg, options)
	if err != nil {
		return 0, err
	}
	return ctx.Request(port, start, timeout)
}

func begin(ctx *agent.Context, traceID, to string, msg any, options []Option) (port string, _ *flowpb.Start, _ error) {
	site, i := hosting.HostOf((*hosting.Context)(ctx)).Flows(), initiation(traceID, to, msg, options)
	i.From = ctx.Name()
	out, err := site.Begin(ctx.TraceContext(), i, nil)
	return site.Port, &flowpb.Start{Envelope: out.Envelope, Delay: int64(out.Delay), Key: out.Key}, err
}
