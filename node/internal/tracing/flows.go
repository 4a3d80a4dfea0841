package tracing

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
)

// flowID is the trace id that the user gave the flow, which is not OpenTelemetry's.
const flowID = attribute.Key("rove.flow")

// ErrUnfinished is the outcome of a handler or a stage that never returned.
var ErrUnfinished = errors.New("it panicked, or ended its goroutine")

// Around returns the interceptors inside one that traces.
func (t *Tracer) Around(interceptors []flow.Interceptor) []flow.Interceptor {
	if t == nil {
		return interceptors
	}
	return append([]flow.Interceptor{{Stage: t.stage, Sending: t.sending}}, interceptors...)
}

func (t *Tracer) stage(c *flow.Context, run func() error) error {
	r := flowing.RunOf((*flowing.Handle)(c))
	s := t.start(continued(r.Context, r.Properties()), trace.SpanKindConsumer, "stage", c.Stage(),
		flowID.String(c.TraceID()), attribute.String("rove.from", c.From()), attribute.Int("rove.attempt", c.Attempt()))
	r.Context = s.ctx
	err := ErrUnfinished
	defer func() { s.end(err) }()
	err = run()
	return err
}

// sending falls back on the properties for a stage that begins a flow with another context than its own.
func (t *Tracer) sending(ctx context.Context, m flow.Outgoing) error {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		ctx = continued(ctx, m.Properties)
	}
	s := t.start(ctx, trace.SpanKindProducer, "flow", typeName(m.Message), destination.String(text(m.To)), flowID.String(m.TraceID))
	delete(m.Properties, "tracestate") // the parent's, which inject leaves if the span has none
	inject(s.ctx, m.Properties)
	return s.End(nil)
}
