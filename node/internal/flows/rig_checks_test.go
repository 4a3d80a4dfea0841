package flows_test

import (
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/sqlqueue"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func checkEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, want %+v", got, want)
	}
}

func checkSameSet[T any](t *testing.T, got, want []T) {
	t.Helper()
	sorted := func(all []T) (texts []string) {
		for _, v := range all {
			texts = append(texts, fmt.Sprintf("%#v", v))
		}
		slices.Sort(texts)
		return texts
	}
	checkEqual(t, sorted(got), sorted(want))
}

// checkSays takes an error or a text.
func checkSays(t *testing.T, got any, parts ...string) {
	t.Helper()
	if !holdsAll(fmt.Sprint(got), parts) {
		t.Fatalf("got %q, want it to say %q", fmt.Sprint(got), parts)
	}
}

func holdsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// inbox takes what stages tell a test.
type inbox[T any] struct {
	t *testing.T
	c chan T
}

func newInbox[T any](t *testing.T) inbox[T] { return inbox[T]{t, make(chan T, 2000)} }

func (in inbox[T]) put(v T) { in.c <- v }

// keep puts v once the stage has committed.
func (in inbox[T]) keep(c *flow.Context, v T) error {
	c.AfterCommit(func() { in.put(v) })
	return nil
}

// at returns a terminator that keeps its messages.
func (in inbox[T]) at(name string) flow.Endpoint { return sink(name, in.keep) }

func (in inbox[T]) take() (v T) {
	in.t.Helper()
	select {
	case v = <-in.c:
	case <-time.After(time.Minute):
		in.t.Fatalf("no %T came", v)
	}
	return v
}

// expect waits for these, in any order.
func (in inbox[T]) expect(want ...T) {
	in.t.Helper()
	got := make([]T, len(want))
	for i := range got {
		got[i] = in.take()
	}
	checkSameSet(in.t, got, want)
}

func (in inbox[T]) expectNoMore() {
	in.t.Helper()
	if len(in.c) > 0 {
		in.t.Fatalf("got %+v, want nothing", <-in.c)
	}
}

// sink returns an endpoint of one stage, with no state and no reply of its own.
func sink[M any](name string, f func(*flow.Context, M) error) flow.Endpoint {
	return flow.Terminator(name, func(c *flow.Context, _ *struct{}, msg M) error { return f(c, msg) })
}

func times(name string, factor int) flow.Endpoint {
	return flow.Single(name, func(_ *flow.Context, n int) (int, error) { return factor * n, nil })
}

// gate holds stages up until it is opened, or the test ends.
type gate struct {
	open func()
	c    <-chan struct{}
}

func newGate(t *testing.T) gate {
	c := make(chan struct{})
	g := gate{sync.OnceFunc(func() { close(c) }), c}
	t.Cleanup(g.open)
	return g
}

func (g gate) wait() { <-g.c }

// logBook keeps all that the nodes log, and shows it if the test fails.
type logBook struct {
	mu    sync.Mutex
	lines []string
}

func (l *logBook) open(t *testing.T) *slog.Logger {
	t.Cleanup(func() {
		if all := l.with(); t.Failed() {
			t.Log(strings.Join(all[max(0, len(all)-60):], ""))
		}
	})
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

func (l *logBook) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, string(line))
	return len(line), nil
}

func (l *logBook) with(parts ...string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.lines), func(line string) bool { return !holdsAll(line, parts) })
}

func (r *rig) awaitLog(parts ...string) {
	r.t.Helper()
	r.Await(func() error {
		if len(r.log.with(parts...)) == 0 {
			return fmt.Errorf("no log line says %q", parts)
		}
		return nil
	})
}

// dead waits for a stage's one dead letter.
func (r *rig) dead(stage string) (letter sqlqueue.Message) {
	r.t.Helper()
	r.Await(func() (err error) {
		var found []sqlqueue.Message
		if r.mode != inMemory {
			found, err = r.store().Browse(r.ctx, sqlqueue.Selection{Queue: "flow/" + stage, State: sqlqueue.Dead, Limit: 10})
			must(r.t, err)
		} else {
			for _, name := range r.Running() {
				for _, d := range r.Node(name).DeadLetters() {
					if strings.Contains(d.Err.Error(), " at stage "+stage+" on ") {
						found = append(found, sqlqueue.Message{Cause: d.Err.Error()})
					}
				}
			}
		}
		if len(found) != 1 {
			return fmt.Errorf("stage %s has %d dead letters, want 1", stage, len(found))
		}
		letter = found[0]
		return nil
	})
	return letter
}
