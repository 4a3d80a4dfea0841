package acceptance

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestAnActorCanBeDurable(t *testing.T) {
	onBothDatabases(t, "a b", func(t *testing.T, w *world) {
		w.spawnDurable("x", "legacy", "b")
		next[*actor.Started](w, "x")
		w.spawn("peer", "a")
		w.must(w.first.Deliver(w.ctx, "x", w.actorScript(func(l *legacy, _ actor.Context) { l.Peer = agent.PID("peer") })))
		equal(t, ask[int](w, "x", add{1}), 1)
		w.crash("b")
		next[*actor.Stopped](w, "x")
		next[*actor.Started](w, "x") // with no mail to prompt it
		equal(t, ask[int](w, "x", add{1}), 2)

		fails(t, w.first.Deliver(w.ctx, "x", w.actorScript(func(l *legacy, ctx actor.Context) {
			l.Total = 100
			ctx.Send(l.Peer, "undone")
			panic("out of cheese")
		})), agent.ErrHandlerFailed, "out of cheese")
		w.move("x", "a")
		w.must(w.first.Deliver(w.ctx, "x", w.actorScript(func(l *legacy, ctx actor.Context) { ctx.Send(l.Peer, l.Total) })))
		equal(t, next[int](w, "peer"), 2)
	}, withLegacy)
}

func TestWhatADurableActorDoesForItsChildIsCommitted(t *testing.T) {
	cases := map[string]func(l *legacy, ctx actor.Context, child *actor.PID){
		"in a continuation": func(l *legacy, ctx actor.Context, child *actor.PID) {
			ctx.ReenterAfter(ctx.RequestFuture(child, echo{}, patience), func(any, error) {
				l.Total = 7
				ctx.Send(agent.PID("peer"), 7)
			})
		},
		"for a message": func(l *legacy, ctx actor.Context, child *actor.PID) {
			w := worldOf(l.World)
			ctx.Send(child, func(ctx actor.Context) {
				ctx.Send(ctx.Parent(), w.actorScript(func(l *legacy, ctx actor.Context) {
					l.Total = 7
					ctx.Send(agent.PID("peer"), 7)
				}))
			})
		},
	}
	t.Parallel()
	for name, act := range cases {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a b", withLegacy, node.WithData(t.TempDir()))
			w.spawn("peer", "a")
			w.spawnDurable("x", "legacy", "b")
			child := w.spawnChild()
			w.must(w.first.Deliver(w.ctx, "x", w.actorScript(func(l *legacy, ctx actor.Context) { act(l, ctx, child) })))
			equal(t, next[int](w, "peer"), 7)
			w.crash("b")
			equal(t, ask[int](w, "x", add{0}), 7)
		})
	}
}
