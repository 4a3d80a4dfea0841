package faults

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"go.uber.org/goleak"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// size chooses how large a case runs.
func size[T any](small, full T) T {
	if long {
		return full
	}
	return small
}

// world is a society of workers, and what a test controls them with.
type world struct {
	*nodetest.Society
	t      *testing.T
	gate   chan struct{}
	open   func()   // the gate, for good
	hooks  sync.Map // "Snapshot", "Restore" or "disk" → func() error
	ledger runLedger
}

// start makes a world of the nodes in a list of names, or in a society file.
func start(t *testing.T, nodes string, options ...node.Option) *world {
	t.Helper()
	w := &world{t: t, gate: make(chan struct{})}
	w.open = sync.OnceFunc(func() { close(w.gate) })
	own := []node.Option{
		node.WithKinds(
			kindOf("worker", func() *worker { return &worker{world: w} }),
			kindOf("hooked", func() *hooked { return &hooked{worker{world: w}} }),
		),
		func(o *setup.Options) {
			if o.Disk != nil {
				o.Disk.Ledger.BeforeWrite(func() error { return w.hook("disk") })
			}
		},
	}
	if options = append(own, options...); strings.Contains(nodes, ":") {
		w.Society = nodetest.FromFile(t, nodes, options...)
	} else {
		w.Society = nodetest.New(t, strings.Fields(nodes), options...)
	}
	t.Cleanup(w.open)
	return w
}

// kindOf is agent.NewKind for values that need to know their world.
func kindOf[T any, P interface {
	*T
	agent.Agent
}](name string, create func() P) agent.Kind {
	d := *hosting.DefinitionOf(hosting.Kind(agent.NewKind[T, P](name, messages...)))
	d.New = func() any { return create() }
	return agent.Kind(hosting.NewKind(d))
}

// simulate runs a test of such a world in virtual time.
func simulate(t *testing.T, nodes string, test func(*testing.T, *world), options ...node.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, start(t, nodes, options...)) })
}

// simulateCase is simulate as a subtest.
func simulateCase(t *testing.T, name, nodes string, test func(*testing.T, *world), options ...node.Option) {
	t.Helper()
	t.Run(name, func(t *testing.T) { simulate(t, nodes, test, options...) })
}

func (w *world) hook(method string) error {
	if f, ok := w.hooks.Load(method); ok {
		hook, _ := f.(func() error)
		return hook()
	}
	return nil
}

// hang is a hook that returns when the gate opens.
func (w *world) hang() error {
	<-w.gate
	return nil
}

// runLedger finds two copies of one agent that both run. Each copy is numbered
// at its first handler, and none may run once a later one has.
type runLedger struct {
	mu       sync.Mutex
	latest   map[string]int // nil unless a test wants the ledger
	copies   int
	overlaps []string
}

// forbidOverlap fails the test if, from now on, two copies of an agent both run.
func (w *world) forbidOverlap() {
	l := &w.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest = map[string]int{}
	w.t.Cleanup(func() {
		if found := l.pardon(); len(found) > 0 {
			w.t.Errorf("%d handlers ran in a copy that had been replaced, first %s", len(found), found[0])
		}
	})
}

func (l *runLedger) ran(ctx *agent.Context, number *int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.latest == nil:
	case *number == 0:
		l.copies++
		*number, l.latest[ctx.Name()] = l.copies, l.copies
	case l.latest[ctx.Name()] == 0:
		l.latest[ctx.Name()] = *number
	case *number != l.latest[ctx.Name()]:
		l.overlaps = append(l.overlaps, fmt.Sprintf("%s on %s", ctx.Name(), ctx.Node()))
	}
}

// pardon returns the overlaps so far, and starts over: whichever copy of an agent
// runs next is the one that may.
func (l *runLedger) pardon() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.overlaps
	l.overlaps = nil
	clear(l.latest)
	return found
}
