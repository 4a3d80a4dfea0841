package stage

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Runtime is where one node's actors run.
type Runtime struct {
	System     *actor.ActorSystem
	Dispatcher actor.Dispatcher

	// An actor keeps its props for life, and they are larger than the actor. So
	// all share one set, whose producers hand out what Spawn has put here.
	mu      sync.Mutex
	props   *actor.Props
	actor   actor.Actor
	mailbox *Mailbox
}

// NewSystem returns an actor system whose registry has 32 shards in place of
// 32,768, which take 3 MB that the collector would scan in every cycle.
func NewSystem(logger *slog.Logger) *actor.ActorSystem {
	// Throttling a dead letter keeps a goroutine for the interval, even past a shutdown.
	system := actor.NewActorSystem(actor.WithDeadLetterThrottleInterval(time.Millisecond),
		actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }))
	registry := system.ProcessRegistry
	events, _ := registry.GetLocal("eventstream")
	registry.LocalPIDs.LocalPIDs = slices.Clone(registry.LocalPIDs.LocalPIDs[:1])
	registry.Add(events, "eventstream")
	return system
}

// NewRuntime returns a runtime for the actors of system.
func NewRuntime(system *actor.ActorSystem, dispatcher actor.Dispatcher) *Runtime {
	rt := &Runtime{System: system, Dispatcher: dispatcher}
	rt.props = actor.PropsFromProducer(func() actor.Actor { return rt.actor },
		actor.WithMailbox(func() actor.Mailbox { return rt.mailbox }), actor.WithDispatcher(dispatcher))
	return rt
}

// Spawn starts a as an actor with mailbox m. The actor gets no [actor.Started],
// and so takes no turn until it is woken.
func (rt *Runtime) Spawn(a actor.Actor, m *Mailbox) {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	rt.actor, rt.mailbox = a, m
	m.pid = rt.System.Root.Spawn(rt.props)
	rt.actor, rt.mailbox = nil, nil
}

// Background runs work that is expected to block.
func (rt *Runtime) Background(work func()) {
	rt.Dispatcher.Schedule(func() {
		if pool, ok := rt.Dispatcher.(*Pool); ok {
			pool.Blocking()
		}
		work()
	})
}

// Stop ends the actor with mailbox m, and its children.
func (rt *Runtime) Stop(m *Mailbox) { m.add(post{&actor.Stop{}, true}) }
