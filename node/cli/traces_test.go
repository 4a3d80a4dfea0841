package cli

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/rove-agents/rove/node/admin"
)

func TestTheLastSpansLeaveWhenANodeIsReleased(t *testing.T) {
	server, err := admin.Listen("", "")
	if err == nil {
		err = server.Close(t.Context()) // so that nothing in the bubble waits for a socket
	}
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		var exported strings.Builder
		exporter, err := stdouttrace.New(stdouttrace.WithWriter(&exported))
		if err != nil {
			t.Fatal(err)
		}
		provider := sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithBatcher(exporter, sdktrace.WithBatchTimeout(time.Hour)))
		_, span := provider.Tracer("test").Start(t.Context(), "last words")
		span.End()
		(&served{server: server, tracing: provider, logger: slog.New(slog.DiscardHandler), unregister: func() {}}).release()
		if !strings.Contains(exported.String(), "last words") {
			t.Errorf("the exporter has %q", exported.String())
		}
	})
}
