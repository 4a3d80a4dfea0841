package acceptance

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

// legacy is a protoactor actor that does for its test what a probe does.
type legacy struct {
	World string
	Total int
	Peer  *actor.PID
}

// actorScript has a test's function run as a handler.
type actorScript struct{ Index int }

var withLegacy = node.WithKinds(agent.NewActorKind("legacy", func() actor.Actor { return new(legacy) }, actorScript{}))

func (l *legacy) Receive(ctx actor.Context) {
	w := worldOf(l.World)
	switch m := ctx.Message().(type) {
	case actorScript:
		w.mu.Lock()
		run := w.actorScripts[m.Index]
		w.mu.Unlock()
		run(l, ctx)
	case echo:
		ctx.Respond(m.Text)
	case add:
		l.Total += m.N
		ctx.Respond(l.Total)
	case failure:
		_ = m.happen()
	default:
		w.inbox(ctx.Self().GetId()) <- event{msg: m, sender: ctx.Sender().GetId(), colour: ctx.MessageHeader().Get("colour")}
	}
}

func (w *world) spawnActor(name, on string) {
	w.t.Helper()
	w.spawnKind(name, "legacy", on)
	next[*actor.Started](w, name)
}

func (w *world) actorScript(run func(*legacy, actor.Context)) actorScript {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.actorScripts = append(w.actorScripts, run)
	return actorScript{len(w.actorScripts) - 1}
}

// inActor runs f as a handler of a legacy actor, and waits for it.
func (w *world) inActor(name string, f func(ctx actor.Context)) {
	w.t.Helper()
	done := make(chan struct{})
	w.must(w.first.Deliver(w.ctx, name, w.actorScript(func(_ *legacy, ctx actor.Context) {
		defer close(done)
		f(ctx)
	})))
	<-done
}

// ordinary is an actor that Rove knows nothing of. It shows the test its messages
// under a label, except that it answers an echo and panics on a failure.
func (w *world) ordinary(label string) *actor.Props {
	return actor.PropsFromFunc(func(ctx actor.Context) {
		switch m := ctx.Message().(type) {
		case func(actor.Context):
			m(ctx)
		case echo:
			ctx.Respond(label + " says " + m.Text)
		case failure:
			_ = m.happen()
		case *actor.Stopping:
		default:
			w.inbox(label) <- event{msg: m, sender: ctx.Sender().GetId()}
		}
	})
}

// spawnOrdinary starts an ordinary actor beside a node's agents, and returns a
// function that runs code in it.
func (w *world) spawnOrdinary(label, on string) (run func(func(actor.Context))) {
	w.t.Helper()
	root := w.nodes[on].ActorSystem().Root
	pid := root.Spawn(w.ordinary(label))
	next[*actor.Started](w, label)
	return func(f func(actor.Context)) { root.Send(pid, f) }
}

// spawnChild gives the legacy actor x an ordinary child, labelled and named "child".
func (w *world) spawnChild() (child *actor.PID) {
	w.t.Helper()
	w.inActor("x", func(ctx actor.Context) {
		var err error
		child, err = ctx.SpawnNamed(w.ordinary("child"), "child")
		w.check(err)
	})
	next[*actor.Started](w, "child")
	return child
}
