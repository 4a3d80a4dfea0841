package acceptance

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestChildrenTalkToTheirParentAndItsCallers(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawnActor("x", there)
		child := w.spawnChild()
		w.inActor("x", func(ctx actor.Context) {
			equal(t, len(ctx.Children()), 1)
			ctx.Request(child, echo{"hello"})
			ctx.Send(child, func(ctx actor.Context) { ctx.Send(ctx.Parent(), unlisted{1}) })
		})
		equal(t, next[string](w, "x"), "child says hello")
		equal(t, next[unlisted](w, "x").N, 1)

		delegate := w.actorScript(func(_ *legacy, ctx actor.Context) { ctx.RequestWithCustomSender(child, echo{"hi"}, ctx.Sender()) })
		equal(t, ask[string](w, "x", delegate), "child says hi")

		w.inActor("x", func(ctx actor.Context) {
			ctx.Send(child, func(ctx actor.Context) {
				ctx.Send(ctx.Parent(), 1)
				ctx.Send(ctx.Parent(), 2)
				ctx.Poison(ctx.Parent())
			})
		})
		equal(t, []int{next[int](w, "x"), next[int](w, "x")}, []int{1, 2})
		next[*actor.Stopping](w, "x")
		next[*actor.Stopped](w, "child")
	}, withLegacy)
}

func TestChildIsRestartedByDefault(t *testing.T) {
	w := newWorld(t, "a", withLegacy)
	w.spawnActor("x", "a")
	child := w.spawnChild()
	w.inActor("x", func(ctx actor.Context) { ctx.Send(child, failure{"panic"}) })
	next[*actor.Restarting](w, "child")
	next[*actor.Started](w, "child")
	w.inActor("x", func(ctx actor.Context) { ctx.Stop(child) })
	equal(t, next[*actor.Terminated](w, "x").GetWho().Equal(child), true)
}

// strict escalates each failure of a child.
type strict struct{ legacy }

func (*strict) HandleFailure(_ *actor.ActorSystem, s actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, reason, msg any) {
	s.EscalateFailure(reason, msg)
}

func TestEscalatedFailureStopsTheChildAndSparesTheAgent(t *testing.T) {
	w := newWorld(t, "a", node.WithKinds(agent.NewActorKind("legacy", func() actor.Actor { return new(strict) }, actorScript{})))
	w.spawnActor("x", "a")
	ask[int](w, "x", add{1})
	child := w.spawnChild()
	w.inActor("x", func(ctx actor.Context) { ctx.Send(child, failure{"panic"}) })
	next[*actor.Stopped](w, "child")
	next[*actor.Terminated](w, "x")
	equal(t, ask[int](w, "x", add{1}), 2)
}

func TestRestartedActorHasNewChildrenAndKeepsItsMail(t *testing.T) {
	kind := agent.NewActorKind("legacy", func() actor.Actor { return new(legacy) }, actorScript{}).RestartOnPanic()
	w := newWorld(t, "a", node.WithKinds(kind))
	w.spawnActor("x", "a")
	old, root := w.spawnChild(), w.first.ActorSystem().Root
	parents, release := make(chan *actor.PID, 1), make(chan struct{})
	root.Send(old, func(ctx actor.Context) { parents <- ctx.Parent(); <-release })
	parent := take(w, parents, "the child is busy")

	w.must(w.first.Restart(w.ctx, "x"))
	next[*actor.Stopped](w, "x")
	next[*actor.Started](w, "x")
	next[agent.Restarted](w, "x")
	child := w.spawnChild()
	w.inActor("x", func(ctx actor.Context) { equal(t, ctx.Children(), []*actor.PID{child}) })
	close(release)
	w.must(root.StopFuture(old).Wait())

	w.inActor("x", func(actor.Context) {
		root.Send(parent, failure{"panic"})
		root.Send(parent, add{5})
		root.Send(parent, "kept")
	})
	next[*actor.Stopped](w, "x")
	next[*actor.Started](w, "x")
	equal(t, next[string](w, "x"), "kept")
	equal(t, ask[int](w, "x", add{}), 5)
}
