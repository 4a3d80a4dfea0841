package tracing_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/tracing"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestATraceCrossesNodesTopicsAndQueues(t *testing.T) {
	traced(t, func(r *rig) {
		a := r.Node("a")
		r.Spawn("b", "x", "echo")
		r.must(a.SetQueue(r.ctx, "work", queue.Settings{}))
		r.must(a.SetQueue(r.ctx, "stored", queue.Settings{Durable: true}))
		r.Probe("a", "p").Do(func(ctx *agent.Context) error {
			r.must(queue.Listen(ctx, "work"))
			r.must(queue.Listen(ctx, "stored"))
			return ctx.Subscribe("news")
		})
		r.Await(func() error {
			if topics, err := r.Node("b").Topics(r.ctx); len(topics) == 0 {
				return errors.Join(errors.New("b has yet to hear of the subscription"), err)
			}
			return nil
		})

		_, err := node.Ask[int](r.ctx, a, "x", "hello")
		r.must(err)
		r.await("test > ask string@a > handle string@b > send int@b")

		r.must(a.Send(r.ctx, "x", Tell{"news"}))
		if s := r.await("test > send Tell@a > handle Tell@b > publish int@b > handle int@a"); attributeOf(s, "rove.topic") != "news" {
			t.Errorf("the subscriber's span has %v", s.Attributes)
		}
		r.must(a.Send(r.ctx, "x", Pass{"work"}))
		r.await("test > send Pass@a > handle Pass@b > send int@b > handle int@a")
		r.must(r.Node("b").Send(r.ctx, "stored", true))
		r.await("test > send bool@b > handle bool@a")
		_, err = a.Multicast(r.ctx, agent.OfKind("echo"), 1.5)
		r.must(err)
		r.await("test > multicast float64@a > handle float64@b")
	})
}

func TestMovesAreSpansAndMailKeepsItsTrace(t *testing.T) {
	traced(t, func(r *rig) {
		r.Spawn("a", "x", "echo", agent.Durable())
		r.must(r.Node("a").Send(r.ctx, "x", Leave{"b"}))
		r.await("test > send Leave@a > handle Leave@a > move echo@a")

		// Its mail waits for a name, and so moves with it.
		r.must(r.Node("b").Deliver(r.ctx, "x", Pass{"late"}))
		r.Move("x", "a")
		r.await("move echo@b")
		r.Spawn("a", "late", "echo")
		r.await("test > deliver Pass@b > handle Pass@b > send int@b > handle int@a")

	})
}

func TestFailuresAreOnSpansUnlessEncrypted(t *testing.T) {
	traced(t, func(r *rig) {
		r.Spawn("a", "x", "echo")
		for name, c := range map[string]struct {
			msg     Fail
			options []agent.SendOption
			want    string
		}{
			"error": {want: "out of ink"}, "panic": {msg: Fail{Panic: true}, want: "out of paper"},
			"encrypted": {options: []agent.SendOption{agent.Encrypted()}, want: agent.ErrHandlerFailed.Error()},
		} {
			ctx, span := r.tracer.Start(r.t.Context(), name)
			span.End()
			_ = r.Node("a").Deliver(ctx, "x", c.msg, c.options...)
			for _, line := range []string{" > deliver Fail@a", " > deliver Fail@a > handle Fail@a"} {
				got := r.await(name + line).Status
				if got.Code != codes.Error || !strings.Contains(got.Description, c.want) || c.options != nil && got.Description != c.want {
					t.Errorf("%s%s has %v, want %q", name, line, got, c.want)
				}
			}
		}
	})
}

func TestAHandlerHasItsSpan(t *testing.T) {
	traced(t, func(r *rig) {
		r.Spawn("b", "x", "echo")
		p, seen := r.Probe("a", "p"), make(chan trace.SpanContext, 2)
		p.Do(func(ctx *agent.Context) error {
			seen <- trace.SpanContextFromContext(ctx.TraceContext())
			ctx.Go(func(ctx context.Context) (any, error) { seen <- trace.SpanContextFromContext(ctx); return nil, nil })
			return nil
		})
		if own, background := <-seen, <-seen; !own.IsValid() || !own.Equal(background) {
			t.Errorf("the handler has %v, and its background work %v", own, background)
		}
		nodetest.Expect[agent.Response](p)

		older := map[string]string{}
		propagation.TraceContext{}.Inject(r.ctx, propagation.MapCarrier(older))
		p.Do(func(ctx *agent.Context) error {
			_, err := ctx.Request("x", "hello", time.Minute, agent.Attribute("traceparent", older["traceparent"]))
			return err
		})
		r.await("test > send string@a > handle string@b > send int@b > handle agent.Response@a")

		r.must(r.Node("a").Send(r.ctx, "x", true, agent.Attribute("traceparent", "nonsense")))
		r.await("test > send bool@a > handle bool@b")
	})
}

func TestATraceThatIsNotSampledStaysSo(t *testing.T) {
	traced(t, func(r *rig) {
		r.Spawn("b", "x", "echo")
		p := r.Probe("a", "p")
		unsampled := trace.ContextWithSpanContext(r.ctx, trace.SpanContextFromContext(r.ctx).WithTraceFlags(0))
		r.must(r.Node("a").Send(unsampled, "x", Pass{"p"}))
		nodetest.Expect[int](p)
		r.must(r.Node("a").Send(r.ctx, "x", Tell{"nobody"}))
		r.await("test > send Tell@a > handle Tell@b")
		for _, s := range r.spans.GetSpans() {
			if strings.HasSuffix(s.Name, "Pass") || strings.HasSuffix(s.Name, " int") && s.Name != "publish int" {
				t.Errorf("%s was recorded", s.Name)
			}
		}
	})
}

func TestTracingThatIsOffAllocatesNothing(t *testing.T) {
	off, ctx := tracing.New(nil, "a"), t.Context()
	allocations := testing.AllocsPerRun(100, func() {
		var o hosting.SendOptions
		if err := off.Send(ctx, "send", "x", 1, &o).End(nil); err != nil || o.Attributes != nil {
			t.Errorf("it gave %v and %v", err, o)
		}
	})
	if allocations != 0 {
		t.Errorf("a send makes %v allocations", allocations)
	}
}
