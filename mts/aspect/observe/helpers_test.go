package observe_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// world is two nodes with the same aspects: ann is on a, and bob on b.
type world struct {
	*nodetest.Society
	t        *testing.T
	ann, bob *nodetest.Probe
	log      *log
}

func simulate(t *testing.T, aspects string, test func(*testing.T, *world), options ...node.Option) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{t: t, log: new(log)}
		file := fmt.Sprintf("society: s\nnodes: [{name: a, aspects: [%s]}, {name: b, aspects: [%[1]s]}]", aspects)
		w.Society = nodetest.FromFile(t, file, append(options, node.WithLogger(slog.New(sticky{slog.NewTextHandler(w.log, nil), w.log})))...)
		w.ann, w.bob = w.Probe("a", "ann"), w.Probe("b", "bob")
		w.AwaitAgent("ann", "a")
		w.AwaitAgent("bob", "b")
		w.Node("a").Ways() // connects; a frame that meets a new connection may be transmitted twice
		time.Sleep(time.Second)
		test(t, w)
	})
}

// twice repeats every frame, as a link may.
var twice = node.WithAspects(mts.Aspect{Pace: mts.Prompt, DestinationLink: func(_, _, _ string, next mts.DestinationLink) mts.DestinationLink {
	return mts.Forwarding(next, func(f *mts.Frame) { next.Forward(f); next.Forward(f) })
}})

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// report returns one as a caller of the API would see it.
func report[T any](w *world, on, aspect string) (value T) {
	w.t.Helper()
	status, err := w.Node(on).Status(w.t.Context())
	must(w.t, err)
	text, err := json.Marshal(status.Aspects[aspect])
	must(w.t, err)
	must(w.t, json.Unmarshal(text, &value))
	return value
}

func (w *world) get(on, aspect, route string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	w.Node(on).AspectRoutes(aspect).ServeHTTP(answer, httptest.NewRequestWithContext(w.t.Context(), http.MethodGet, route, nil))
	return answer
}

type log struct {
	mu    sync.Mutex
	lines []string
	// A record with tabs waits until this is closed, if it is set.
	stuck atomic.Pointer[chan struct{}]
}

func (l *log) Write(line []byte) (int, error) {
	l.mu.Lock()
	l.lines = append(l.lines, string(line))
	l.mu.Unlock()
	return len(line), nil
}

// sticky waits outside its handler's lock, which would stop the bubble's time.
type sticky struct {
	slog.Handler
	log *log
}

func (s sticky) WithAttrs(attrs []slog.Attr) slog.Handler {
	return sticky{s.Handler.WithAttrs(attrs), s.log}
}

func (s sticky) Handle(ctx context.Context, r slog.Record) error {
	if stuck := s.log.stuck.Load(); stuck != nil && strings.Contains(r.Message, "\t") {
		<-*stuck
	}
	return s.Handler.Handle(ctx, r)
}

// with returns the lines that have all of these texts, once the society is idle.
func (l *log) with(texts ...string) (found []string) {
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
lines:
	for _, line := range l.lines {
		for _, text := range texts {
			if !strings.Contains(line, text) {
				continue lines
			}
		}
		found = append(found, line)
	}
	return found
}

func (w *world) wantLogged(count int, texts ...string) {
	if w.t.Helper(); len(w.log.with(texts...)) != count {
		w.t.Fatalf("want %d lines with %q in:\n%s", count, texts, strings.Join(w.log.with("aspect="), ""))
	}
}
