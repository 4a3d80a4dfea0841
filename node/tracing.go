package node

import (
	"go.opentelemetry.io/otel/trace"

	"github.com/rove-agents/rove/node/internal/setup"
)

// WithTracerProvider makes OpenTelemetry spans of the node's sends, handlers, moves
// and stages. A span in the context of a call such as [Node.Send] is their parent.
// The provider is the program's to shut down, after the node. Without one the node
// makes no spans, whatever the global provider is.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(o *setup.Options) { o.TracerProvider = provider }
}
