package node_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

// Witness answers with the trace that it is in.
type Witness struct{}

func (*Witness) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(string); !ok {
		return nil
	}
	return ctx.Reply(trace.SpanContextFromContext(ctx.TraceContext()).TraceID().String())
}

func ExampleWithTracerProvider() {
	provider := sdktrace.NewTracerProvider() // a real one has sdktrace.WithBatcher(exporter)
	ctx, span := provider.Tracer("shop").Start(context.Background(), "checkout")
	defer span.End()

	n, err := node.Start(ctx, node.WithName("a"), node.WithSingleNode(), node.WithLogger(slog.New(slog.DiscardHandler)),
		node.WithKinds(agent.NewKind[Witness]("witness")), node.WithTracerProvider(provider))
	if err != nil {
		log.Print(err)
		return
	}
	defer n.Close()
	if err := n.Spawn(ctx, "w", "witness"); err != nil {
		log.Print(err)
		return
	}
	seen, err := node.Ask[string](ctx, n, "w", "which trace?")
	fmt.Println(seen == span.SpanContext().TraceID().String(), err)
	// Output: true <nil>
}
