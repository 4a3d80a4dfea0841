package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// rig is nodes a and b, whose spans are kept in memory.
type rig struct {
	*nodetest.Society
	t      *testing.T
	tracer trace.Tracer
	spans  *tracetest.InMemoryExporter
	// ctx has the span "test".
	ctx context.Context
}

func traced(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, spans: tracetest.NewInMemoryExporter()}
		provider := sdktrace.NewTracerProvider(sdktrace.WithSyncer(r.spans))
		r.Society = nodetest.New(t, []string{"a", "b"}, node.WithKinds(echo), node.WithTracerProvider(provider))
		r.tracer = provider.Tracer("test")
		var root trace.Span
		r.ctx, root = r.tracer.Start(t.Context(), "test")
		root.End()
		test(r)
	})
}

func (r *rig) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatal(err)
	}
}

// await returns the span at the end of a line of descent, such as "test > send int@a".
func (r *rig) await(line string) (found tracetest.SpanStub) {
	r.t.Helper()
	r.Await(func() error {
		all, byID := r.spans.GetSpans(), map[trace.SpanID]tracetest.SpanStub{}
		for _, s := range all {
			byID[s.SpanContext.SpanID()] = s
		}
		var lines []string
		for _, found = range all {
			descent := label(found)
			for s := found; s.Parent.IsValid(); descent = label(s) + " > " + descent {
				s = byID[s.Parent.SpanID()]
			}
			if lines = append(lines, descent); descent == line {
				return nil
			}
		}
		return fmt.Errorf("there is no\n%s\namong\n%s", line, strings.Join(lines, "\n"))
	})
	return found
}

func label(s tracetest.SpanStub) string {
	return strings.TrimSuffix(strings.ReplaceAll(s.Name, "tracing_test.", "")+"@"+attributeOf(s, "rove.node"), "@")
}

func attributeOf(s tracetest.SpanStub, key attribute.Key) string {
	set := attribute.NewSet(s.Attributes...)
	value, _ := set.Value(key)
	return value.AsString()
}

// Echo answers a string with its length, and does as the other messages say.
type (
	Echo  struct{}
	Pass  struct{ To string }
	Tell  struct{ Topic string }
	Leave struct{ For string }
	Fail  struct{ Panic bool }
)

var echo = agent.NewKind[Echo]("echo", Pass{}, Tell{}, Leave{}, Fail{})

func (*Echo) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case string:
		return ctx.Reply(len(m))
	case Pass:
		return ctx.Send(m.To, 1)
	case Tell:
		return ctx.Publish(m.Topic, 1)
	case Leave:
		ctx.MoveTo(m.For)
	case Fail:
		if m.Panic {
			panic("out of paper")
		}
		return errors.New("out of ink")
	}
	return nil
}
