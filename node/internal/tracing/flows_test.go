package tracing_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/node"
)

func TestATraceFollowsAFlow(t *testing.T) {
	type state struct{}
	quote := flow.Staged("quote",
		flow.Stage(func(c *flow.Context, _ *state, item string) error { return c.Ask("x", item, time.Minute) }),
		flow.Last(func(c *flow.Context, _ *state, price int) (int, error) {
			_, own := trace.SpanFromContext(c).TracerProvider().Tracer("test").Start(c, "own")
			own.End()
			return price, c.Initiator().Send(context.Background(), "audit", "audit", true)
		}))
	audit := flow.Single("audit", func(*flow.Context, bool) (bool, error) { return false, flow.Refuse(errors.New("closed")) })
	traced(t, func(r *rig) {
		r.Spawn("b", "x", "echo")
		r.Add("c", node.WithEndpoints(quote, audit))
		_, err := flow.Call[int](r.ctx, r.Node("a").Initiator("shop"), "order-1", "quote", "kettle")
		r.must(err)
		const asking = "test > flow string@a > stage quote@c > flow string@c"
		r.await(asking + " > stage quote.stage1@c > own")
		s := r.await(asking + " > flow bool@c > stage audit@c") // begun without the stage's context
		if s.Status.Code != codes.Error || attributeOf(s, "rove.flow") != "order-1|audit" {
			t.Errorf("the stage that failed has %v and %v", s.Status, s.Attributes)
		}
		r.await(asking + " > handle string@b")
		r.await(asking + " > stage quote.stage1@c > flow int@c")

		handler := make(chan trace.SpanContext, 1)
		r.Probe("b", "p").Do(func(ctx *agent.Context) error {
			handler <- trace.SpanContextFromContext(ctx.TraceContext())
			return flow.Send(ctx, "from-agent", "audit", true)
		})
		r.awaitIn(<-handler, "stage audit")
	})
}

func (r *rig) awaitIn(of trace.SpanContext, name string) {
	r.t.Helper()
	r.Await(func() error {
		for _, s := range r.spans.GetSpans() {
			if s.Name == name && s.SpanContext.TraceID() == of.TraceID() {
				return nil
			}
		}
		return errors.New("the trace has no " + name)
	})
}
