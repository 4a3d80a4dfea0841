package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

// flushTime is how long the last spans may take to leave, once the node has ended.
const flushTime = 2 * time.Second

// tracerProvider returns the program's own or, if the OTEL_* variables ask for one,
// a new one. Otherwise it returns nil.
func (p *program) tracerProvider(ctx context.Context, society, node string, logger *slog.Logger) (trace.TracerProvider, error) {
	if own := p.setup().TracerProvider; own != nil {
		return own, nil
	}
	exporter, err := newSpanExporter(ctx, p.stdout, logger)
	if exporter == nil || err != nil {
		return nil, err
	}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { logger.Warn("tracing has a fault", "error", err) }))
	about, err := resource.New(ctx, resource.WithTelemetrySDK(),
		resource.WithAttributes(attribute.String("service.name", cmp.Or(society, "rove")), attribute.String("service.instance.id", node)),
		resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES: %w", err)
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(about)), nil
}

// newSpanExporter departs from the standard in one way: with no variable set it
// returns nil, and not an exporter to localhost.
func newSpanExporter(ctx context.Context, stdout io.Writer, logger *slog.Logger) (sdktrace.SpanExporter, error) {
	if strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") {
		return nil, nil
	}
	variable, endpoint := otlpSetting("ENDPOINT")
	switch name := strings.ToLower(os.Getenv("OTEL_TRACES_EXPORTER")); {
	case name == "none" || name == "" && endpoint == "":
		return nil, nil
	case name == "console":
		return stdouttrace.New(stdouttrace.WithWriter(stdout))
	case name != "otlp" && name != "":
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %.40q; it must be otlp, console or none", name)
	}
	// The exporter would pass over a bad one, and send the spans to its default.
	if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return nil, errors.New(variable + " must be a URL such as http://collector:4318")
	}
	if variable, protocol := otlpSetting("PROTOCOL"); protocol != "" && protocol != "http/protobuf" {
		return nil, fmt.Errorf("%s is %.40q, and this program exports only http/protobuf, which collectors take on port 4318", variable, protocol)
	}
	// And it would log a bad header, which may be a key.
	variable, headers := otlpSetting("HEADERS")
	for header := range strings.SplitSeq(headers, ",") {
		if _, err := url.PathUnescape(header); headers != "" && (err != nil || !strings.Contains(header, "=")) {
			return nil, errors.New(variable + " must be percent-encoded name=value pairs, with commas between them")
		}
	}
	otel.SetLogger(logr.FromSlogHandler(muffled{logger.Handler(), slog.LevelWarn}))
	return otlptracehttp.New(ctx)
}

// otlpSetting prefers the variable for traces to that for all signals.
func otlpSetting(name string) (variable, value string) {
	for _, variable = range []string{"OTEL_EXPORTER_OTLP_TRACES_" + name, "OTEL_EXPORTER_OTLP_" + name} {
		if value = strings.TrimSpace(os.Getenv(variable)); value != "" {
			break
		}
	}
	return variable, value
}

// flushSpans does so for the program's own provider too, since Main never returns to it.
func (s *served) flushSpans() {
	provider, ok := s.tracing.(interface{ Shutdown(context.Context) error })
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTime)
	defer cancel()
	if err := provider.Shutdown(ctx); err != nil {
		s.logger.Warn("the last spans may be lost", "error", err)
	}
}
