//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

const pair = "society: shop\nnodes: [{name: a}, {name: b, agents: [{name: counter, kind: counter}]}]"

// with returns the lab with these variables, and no other for OpenTelemetry.
func (l *lab) with(variables ...string) *lab {
	env := slices.DeleteFunc(slices.Clone(l.env), func(pair string) bool { return strings.HasPrefix(pair, "OTEL_") })
	return &lab{T: l.T, dir: l.dir, env: append(env, variables...)}
}

// collect serves OTLP over HTTP, and writes a line for each span.
func collect(l *lab) (url string, spans *transcript) {
	spans = new(transcript)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var data tracepb.TracesData // which is encoded as the request is
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the node ended as it sent
		}
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" {
			l.Errorf("the collector cannot read a request for %s: %v", r.URL, err)
		}
		for _, from := range data.GetResourceSpans() {
			about := map[string]string{}
			for _, a := range from.GetResource().GetAttributes() {
				about[a.GetKey()] = a.GetValue().GetStringValue()
			}
			for _, scope := range from.GetScopeSpans() {
				for _, s := range scope.GetSpans() {
					fmt.Fprintf(spans, "%s %s %s %s %x %s\n", r.Header.Get("Key"), about["service.name"], about["site"], about["service.instance.id"], s.GetTraceId(), s.GetName())
				}
			}
		}
	}))
	l.Cleanup(server.Close)
	return server.URL, spans
}

func TestUpLogsJSONAndExportsItsSpans(t *testing.T) {
	const id = "0af7651916cd43dd8448eb211c80319c"
	l := newLab(t, pair)
	url, spans := collect(l)
	up := l.with("ROVE_LOG_FORMAT=text", "ROVE_LOG_LEVEL=debug", "OTEL_EXPORTER_OTLP_ENDPOINT="+url, "OTEL_EXPORTER_OTLP_HEADERS=key=sesame",
		"OTEL_EXPORTER_OTLP_TIMEOUT=soon", // which is logged, and passed over
		"OTEL_RESOURCE_ATTRIBUTES=site=north", "OTEL_TRACES_SAMPLER=parentbased_always_off", "OTEL_BSP_SCHEDULE_DELAY=10",
	).start("rove up society.yaml --log-format json")
	address := up.await(`"msg":"node a is ready: admin (\S+),`)[0]

	ask, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/api/v1/ask", strings.NewReader(`{"to": "counter", "type": "Get"}`))
	l.must(err)
	ask.Header.Set("Traceparent", "00-"+id+"-b7ad6b7169203331-01")
	answer, err := http.DefaultClient.Do(ask)
	l.must(err)
	l.must(answer.Body.Close())
	up.eventually("three spans", func() bool { return strings.Count(spans.String(), "\n") >= 3 })

	output := up.signal(syscall.SIGTERM).exits(0)
	l.match(output, `^\{"time":"\d{4}-.*"level":"INFO",.*"node":"b"`)
	for line := range strings.Lines(output) {
		if !json.Valid([]byte(line)) {
			t.Errorf("this is not JSON: %s", line)
		}
	}
	from := "sesame shop north "
	want := []string{from + "a " + id + " ask cli_test.Get\n", from + "b " + id + " handle cli_test.Get\n", from + "b " + id + " send int\n"}
	if got := slices.Sorted(strings.Lines(spans.String())); !slices.Equal(got, want) {
		t.Errorf("the collector has %q, want %q", got, want)
	}
}

func TestBadTelemetrySettingsAreRefused(t *testing.T) {
	l := newLab(t, pair)
	url, _ := collect(l)
	for variable, want := range map[string]string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":        `PROTOCOL is "grpc", and this program exports only http/protobuf`,
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=4318": `TRACES_ENDPOINT must be a URL`,
		"OTEL_EXPORTER_OTLP_HEADERS=sesame":       `HEADERS must be percent-encoded name=value pairs`,
		"OTEL_TRACES_EXPORTER=zipkin":             `must be otlp, console or none`,
		"ROVE_LOG_FORMAT=xml":                     `ROVE_LOG_FORMAT is "xml": it must be text or json`,
	} {
		l.match(l.with("OTEL_EXPORTER_OTLP_ENDPOINT="+url, variable).start(runA).exits(1), want)
	}
}

func TestSpansGoToTheConsoleUnlessDisabled(t *testing.T) {
	l := newLab(t, "society: shop\nnodes: [{name: a, agents: [{name: counter, kind: counter}]}]")
	l = l.with("OTEL_TRACES_EXPORTER=console", "OTEL_SERVICE_NAME=till", "OTEL_BSP_SCHEDULE_DELAY=1")
	a := l.node(runA)
	a.await(`"Name":"handle agent.Started".*"till"`)
	a.signal(syscall.SIGTERM).exits(0)

	l.env = append(l.env, "OTEL_SDK_DISABLED=true")
	if output := l.node(runA).signal(syscall.SIGTERM).exits(0); strings.Contains(output, "SpanContext") {
		t.Errorf("there are spans in:\n%s", output)
	}
}
