package acceptance

import (
	"errors"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/scheduler"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestActorRespondsAndRequests(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("agent", "a")
		w.spawnActor("x", "a")
		w.spawnActor("y", there)
		equal(t, ask[string](w, "y", echo{"outside"}), "outside")
		equal(t, w.response("agent", w.request("agent", "y", echo{"request"})).Message, "request")

		w.inActor("x", func(ctx actor.Context) { ctx.Request(agent.PID("y"), echo{"actor"}) })
		equal(t, w.event("x"), event{msg: "actor", sender: "y"})
		w.inActor("y", func(ctx actor.Context) {
			for _, to := range []string{"x", "agent"} {
				reply, err := ctx.RequestFuture(agent.PID(to), echo{"future"}, patience).Result()
				equal(t, []any{reply, err}, []any{"future", nil})
			}
			ctx.Send(nil, "for nobody")
			ctx.Send(agent.PID("x"), unlisted{})
		})
		fails(t, next[agent.Undeliverable](w, "y").Err, agent.ErrUnknownType)
		fails(t, w.first.Deliver(w.ctx, "y", failure{"panic"}), agent.ErrHandlerFailed, "out of cheese")
		equal(t, ask[*actor.Touched](w, "y", &actor.Touch{}).GetWho().Equal(agent.PID("y")), true)
	}, withLegacy)
}

// relay forwards what its parameters tell it to.
type relay struct{ To string }

func (r *relay) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case echo, failure, string:
		ctx.Forward(agent.PID(r.To))
	}
}

var withRelay = node.WithKinds(agent.NewActorKind("relay", func() actor.Actor { return new(relay) }))

func TestActorForwardsWithSenderAndHeaders(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawnActor("y", "a")
		w.must(w.first.Spawn(w.ctx, "relay", "relay", agent.On(there), agent.Params(relay{"y"})))
		equal(t, ask[string](w, "relay", echo{"outside"}), "outside")
		equal(t, w.response("x", w.request("x", "relay", echo{"agent"})).Message, "agent")
		w.send("x", "relay", "plain", agent.Attribute("colour", "red"))
		equal(t, w.event("y"), event{msg: "plain", sender: "x", colour: "red"})
	}, withLegacy, withRelay)
}

func TestActorForwardFailureReachesTheAsker(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawnActor("y", there)
		w.must(w.first.Spawn(w.ctx, "relay", "relay", agent.On(there), agent.Params(relay{"x"})))
		_, err := node.Ask[string](w.within(5*time.Second), w.first, "relay", failure{"error"})
		fails(t, err, agent.ErrHandlerFailed, "out of cheese")
		w.inActor("y", func(ctx actor.Context) {
			ctx.ReenterAfter(ctx.RequestFuture(agent.PID("x"), failure{"error"}, 5*time.Second), func(_ any, err error) {
				w.inbox("future") <- event{msg: err}
			})
		})
		fails(t, next[error](w, "future"), actor.ErrDeadLetter)
	}, withLegacy, withRelay)
}

func TestActorReentersWithItsSender(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawnActor("x", "a")
		w.spawn("slow", there)
		release := w.hold("slow")
		question := w.actorScript(func(l *legacy, ctx actor.Context) {
			ctx.ReenterAfter(ctx.RequestFuture(agent.PID("slow"), add{10}, patience), func(reply any, err error) {
				w.check(err)
				n, _ := reply.(int)
				ctx.Respond(l.Total + n)
			})
		})
		w.spawn("asker", there)
		id := w.request("asker", "x", question)
		w.send("asker", "x", add{1})
		equal(t, next[int](w, "asker"), 1)
		release()
		equal(t, w.response("asker", id).Message, 11)
	}, withLegacy)
}

// heartbeat does not count as activity.
type heartbeat struct{}

func (heartbeat) NotInfluenceReceiveTimeout() {}

func TestActorReceiveTimeout(t *testing.T) {
	w := newWorld(t, "a", withLegacy, node.WithMessages(heartbeat{}))
	w.spawnActor("x", "a")
	var stop scheduler.CancelFunc
	w.inActor("x", func(ctx actor.Context) {
		ctx.SetReceiveTimeout(time.Millisecond)
		ctx.CancelReceiveTimeout()
		ctx.SetReceiveTimeout(4 * soon)
		equal(t, ctx.ReceiveTimeout(), 4*soon)
		stop = scheduler.NewTimerScheduler(ctx).SendRepeatedly(soon/5, soon/5, ctx.Self(), heartbeat{})
	})
	defer stop()
	next[heartbeat](w, "x")
	next[heartbeat](w, "x")
	active := time.Now()
	w.inActor("x", func(actor.Context) {})
	for w.event("x").msg == (heartbeat{}) {
	}
	if idle := time.Since(active); idle < 4*soon {
		t.Errorf("the time-out came after %v of idleness", idle)
	}
	w.inActor("x", func(ctx actor.Context) { equal(t, ctx.ReceiveTimeout(), time.Duration(0)) })
}

func TestActorWatchesPoisonsAndStops(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawnActor("x", "a")
		w.spawnActor("y", there)
		w.spawn("z", there)
		w.inActor("x", func(ctx actor.Context) {
			ctx.Watch(agent.PID("y"))
			for i := range 100 {
				ctx.Send(agent.PID("y"), i)
			}
			w.check(ctx.PoisonFuture(agent.PID("y")).Wait())
			ctx.Watch(agent.PID("z"))
			ctx.Unwatch(agent.PID("z"))
			w.check(ctx.StopFuture(agent.PID("z")).Wait())
		})
		for i := range 100 {
			equal(t, next[int](w, "y"), i)
		}
		next[*actor.Stopping](w, "y")
		next[*actor.Stopped](w, "y")
		next[agent.Stopping](w, "z")
		equal(t, next[*actor.Terminated](w, "x").GetWho().GetId(), "y")
		w.inActor("x", func(ctx actor.Context) { ctx.Stop(ctx.Self()) })
		next[*actor.Stopping](w, "x")
		next[*actor.Stopped](w, "x")
	}, withLegacy)
}

func TestActorIsHeardWhenItHasStopped(t *testing.T) {
	farewell := agent.NewActorKind("farewell", func() actor.Actor {
		return actor.ReceiveFunc(func(ctx actor.Context) {
			if _, ok := ctx.Message().(*actor.Stopped); ok {
				ctx.Send(agent.PID("x"), "goodbye")
			}
		})
	})
	w := newWorld(t, "a b", node.WithKinds(farewell))
	w.spawn("x", "a")
	w.must(errors.Join(w.first.Spawn(w.ctx, "y", "farewell"), w.first.Deliver(w.ctx, "y", 0)))
	fails(t, w.first.Move(w.ctx, "y", "b"), agent.ErrRefused, "kind farewell cannot move", "actor.ReceiveFunc")
	w.must(w.first.Stop(w.ctx, "y"))
	equal(t, w.event("x"), event{"goodbye", "a", "y", agent.Caller{Name: "y"}, ""})
}

func TestActorMovesWithItsStateAndItsCallers(t *testing.T) {
	w := newWorld(t, "a b", withLegacy)
	w.spawnActor("x", "a")
	w.spawn("asker", "a")
	ask[int](w, "x", add{2})
	id := w.request("asker", "x", w.actorScript(func(l *legacy, ctx actor.Context) {
		l.Peer = ctx.Sender()
		ctx.Send(agent.PID("asker"), "noted")
	}))
	next[string](w, "asker")
	w.spawnChild()
	w.move("x", "b")
	next[*actor.Stopped](w, "child")
	seen := map[bool]int{}
	for range 3 { // the old copy's Stopped, and the new one's Started and Moved
		_, started := w.event("x").msg.(*actor.Started)
		seen[started]++
	}
	equal(t, seen[true], 1)
	w.must(w.first.Send(w.ctx, "x", w.actorScript(func(l *legacy, ctx actor.Context) { ctx.Send(l.Peer, l.Total) })))
	equal(t, w.response("asker", id).Message, 2)
}
