package tracing_test

import (
	"log/slog"
	"testing"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

type (
	// Juggler sends itself so many balls, one after another, and then answers.
	Juggler struct {
		Left   int
		Caller agent.Caller
	}
	Ball struct{}
)

func (j *Juggler) Receive(ctx *agent.Context, msg any) error {
	switch m := msg.(type) {
	case int:
		j.Left, j.Caller = m, ctx.Caller()
	case Ball:
		if j.Left--; j.Left == 0 {
			return ctx.ReplyTo(j.Caller, true)
		}
	default:
		return nil
	}
	return ctx.Send(ctx.Name(), Ball{})
}

func juggling(tb testing.TB, options ...node.Option) func(balls int) {
	n, err := node.Start(tb.Context(), append(options, node.WithName("a"), node.WithSingleNode(),
		node.WithLogger(slog.New(slog.DiscardHandler)), node.WithKinds(agent.NewKind[Juggler]("juggler", Ball{})))...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(n.Close)
	if err := n.Spawn(tb.Context(), "j", "juggler"); err != nil {
		tb.Fatal(err)
	}
	return func(balls int) {
		if _, err := node.Ask[bool](tb.Context(), n, "j", balls); err != nil {
			tb.Fatal(err)
		}
	}
}

func TestANodeThatDoesNotTraceAllocatesNothingForAMessage(t *testing.T) {
	const balls = 5000
	juggle := juggling(t)
	if each := testing.AllocsPerRun(1, func() { juggle(balls) }) / balls; each >= 1 {
		t.Errorf("a message takes %.2f allocations", each)
	}
}

func BenchmarkMessage(b *testing.B) {
	sampling := func(s sdktrace.Sampler) []node.Option {
		return []node.Option{node.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSampler(s)))}
	}
	for name, options := range map[string][]node.Option{"off": nil, "unsampled": sampling(sdktrace.NeverSample()), "sampled": sampling(sdktrace.AlwaysSample())} {
		b.Run(name, func(b *testing.B) {
			juggle := juggling(b, options...)
			b.ReportAllocs()
			b.ResetTimer()
			juggle(b.N)
		})
	}
}
