package acceptance

import (
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
)

func TestRootContextReachesNames(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("agent", there)
		w.spawnActor("actor", there)
		root := w.first.ActorSystem().Root
		for _, name := range []string{"agent", "actor"} {
			root.Send(agent.PID(name), &actor.MessageEnvelope{Header: map[string]string{"colour": "red"}, Message: 1})
			e := w.event(name)
			equal(t, []any{e.msg, e.sender, e.colour}, []any{1, "@a", "red"})
			reply, err := root.RequestFuture(agent.PID(name), echo{"hi"}, patience).Result()
			equal(t, []any{reply, err}, []any{"hi", nil})
			fails(t, root.RequestFuture(agent.PID(name), failure{"panic"}, patience).Wait(), actor.ErrDeadLetter)
			fails(t, root.RequestFuture(agent.PID(name), unlisted{}, patience).Wait(), actor.ErrDeadLetter)
		}
		w.must(root.PoisonFuture(agent.PID("actor")).Wait())
		next[*actor.Stopping](w, "actor")
		w.must(root.StopFuture(agent.PID("agent")).Wait())
		next[agent.Stopping](w, "agent")
	}, withLegacy)
}

func TestOnePIDFollowsItsAgent(t *testing.T) {
	w := newWorld(t, "a b c")
	w.spawn("x", "a")
	pid, root := agent.PID("x"), w.nodes["c"].ActorSystem().Root
	for i, to := range []string{"b", "c", "a"} {
		w.move("x", to)
		reply, err := root.RequestFuture(pid, add{1}, patience).Result()
		equal(t, []any{reply, err}, []any{i + 1, nil})
	}
}

func TestOrdinaryActorSubscribesAndWatches(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawnActor("x", there)
		run := w.spawnOrdinary("plain", "a")
		run(func(ctx actor.Context) {
			ctx.Watch(agent.PID("x"))
			ctx.Request(agent.PID("x"), w.actorScript(func(_ *legacy, ctx actor.Context) {
				for i := range 3 {
					ctx.Send(ctx.Sender(), i)
				}
			}))
		})
		for i := range 3 {
			equal(t, w.event("plain"), event{msg: i, sender: "x"})
		}
		w.must(w.first.Stop(w.ctx, "x"))
		equal(t, next[*actor.Terminated](w, "plain").GetWho().GetId(), "x")
	}, withLegacy)
}

func TestReplyToAFutureThatGaveUpComesBack(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "b")
	fails(t, w.first.ActorSystem().Root.RequestFuture(agent.PID("x"), 1, time.Millisecond).Wait(), actor.ErrTimeout)
	caller := w.event("x").caller
	w.in("x", func(ctx *agent.Context) { w.check(ctx.ReplyTo(caller, "late")) })
	fails(t, next[agent.Undeliverable](w, "x").Err, agent.ErrExpired)
}
