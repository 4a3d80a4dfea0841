package acceptance

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestMain(m *testing.M) {
	// protoactor's dead-letter log keeps a goroutine for a second after each entry.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/asynkron/protoactor-go/actor.NewThrottle.func1"))
}

// patience bounds every wait. Only a failing test uses it up.
const patience = time.Minute

// soon is a time-out that a test means to reach.
const soon = 150 * time.Millisecond

// worlds lets an agent find its test from a parameter, on any node.
var worlds sync.Map

// world is one test's society.
type world struct {
	t       *testing.T
	id      string
	society string // its own, or a node that got a dead one's port would hear that one's peers
	ctx     context.Context
	options []node.Option
	nodes   map[string]*node.Node
	first   *node.Node

	mu           sync.Mutex
	scripts      []func(*probe, *agent.Context) error
	actorScripts []func(*legacy, actor.Context)
	inboxes      map[string]chan event
}

// newWorld runs the test in parallel, with nodes of these names that have met.
func newWorld(t *testing.T, names string, options ...node.Option) *world {
	t.Helper()
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	w := &world{t: t, id: t.Name(), ctx: ctx, nodes: map[string]*node.Node{}, inboxes: map[string]chan event{}}
	w.society = fmt.Sprint("test-", rand.Uint32())
	w.options = append([]node.Option{node.WithSociety(w.society), node.WithLogger(slog.New(slog.DiscardHandler)), node.WithKinds(probeKind)}, options...)
	worlds.Store(w.id, w)
	t.Cleanup(cancel)
	for name := range strings.FieldsSeq(names) {
		w.join(name)
	}
	return w
}

func worldOf(id string) *world {
	stored, _ := worlds.Load(id)
	w, _ := stored.(*world)
	return w
}

// everywhere runs a test whose second agent belongs on node a, and again on node b.
func everywhere(t *testing.T, test func(t *testing.T, w *world, there string), options ...node.Option) {
	t.Helper()
	t.Parallel()
	t.Run("one node", func(t *testing.T) { test(t, newWorld(t, "a", options...), "a") })
	t.Run("two nodes", func(t *testing.T) { test(t, newWorld(t, "a b", options...), "b") })
}

// shortGrace is for tests that wait for a name to be given up.
var shortGrace = node.WithLimits(society.Limits{Grace: 2 * soon})

// tryStart starts a node that is closed with the test.
func (w *world) tryStart(name string, options ...node.Option) (*node.Node, error) {
	all := append([]node.Option{node.WithName(name)}, w.options...)
	n, err := node.Start(w.ctx, append(all, options...)...)
	if err == nil {
		w.t.Cleanup(n.Close)
	}
	return n, err
}

func (w *world) start(name string, options ...node.Option) *node.Node {
	w.t.Helper()
	n, err := w.tryStart(name, options...)
	w.must(err)
	if w.nodes[name] = n; w.first == nil {
		w.first = n
	}
	return n
}

// join starts a node, and waits until all have met.
func (w *world) join(name string, options ...node.Option) *node.Node {
	w.t.Helper()
	if w.first != nil {
		options = append(options, node.WithJoin(w.first.GossipAddress()))
	}
	n := w.start(name, options...)
	w.meet()
	return n
}

func (w *world) meet() {
	w.t.Helper()
	for name, n := range w.nodes {
		w.until(name+" knows every node", func() bool { return len(n.Members()) == len(w.nodes) })
	}
	w.sync()
}

func (w *world) sync() {
	w.t.Helper()
	for _, n := range w.nodes {
		w.must(n.Sync(w.ctx))
	}
}

func (w *world) move(name, to string) {
	w.t.Helper()
	w.must(w.first.Move(w.ctx, name, to))
}

func (w *world) until(what string, met func() bool) {
	w.t.Helper()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for !met() {
		select {
		case <-tick.C:
		case <-w.ctx.Done():
			w.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (w *world) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(w.ctx, d)
	w.t.Cleanup(cancel)
	return ctx
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// check is must for use inside a handler.
func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Error(err)
	}
}

func ask[T any](w *world, to string, msg any) T {
	w.t.Helper()
	reply, err := node.Ask[T](w.ctx, w.first, to, msg)
	w.must(err)
	return reply
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// fails checks an error's identity, unless that is nil, and parts of its text.
func fails(t *testing.T, err, identity error, parts ...string) {
	t.Helper()
	if err == nil || identity != nil && !errors.Is(err, identity) {
		t.Errorf("got error %v, want %v %q", err, identity, parts)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q lacks %q", err, part)
		}
	}
}
