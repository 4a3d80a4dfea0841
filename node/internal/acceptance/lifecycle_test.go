package acceptance

import (
	"cmp"
	"errors"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/node"
)

func TestAgentSpawnsAndStopsAnother(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		order := func(give func(*agent.Context) (agent.ID, error)) error {
			var id agent.ID
			w.in("x", func(ctx *agent.Context) {
				var err error
				id, err = give(ctx)
				w.check(err)
			})
			r := w.response("x", id)
			equal(t, r.Message, nil)
			return r.Err
		}
		spawn := func(kind string, options ...agent.SpawnOption) error {
			return order(func(ctx *agent.Context) (agent.ID, error) {
				return ctx.Spawn("y", kind, append(options, agent.On(there))...)
			})
		}
		stop := func(ctx *agent.Context) (agent.ID, error) { return ctx.StopAgent("y") }

		w.must(order(func(ctx *agent.Context) (agent.ID, error) {
			id, err := ctx.Spawn("y", "probe", agent.On(there), agent.Params(probe{World: w.id, Total: 4}))
			return id, errors.Join(err, ctx.Send("y", "at once"))
		}))
		equal(t, w.event("y"), event{msg: agent.Started{}, node: there})
		equal(t, next[string](w, "y"), "at once")
		equal(t, ask[int](w, "y", add{1}), 5)
		fails(t, spawn("probe"), agent.ErrNameTaken, "spawn y", "on node "+there)
		w.must(order(stop))
		next[agent.Stopping](w, "y")
		w.sync()
		fails(t, order(stop), agent.ErrUnknownName, "stop y")
		fails(t, spawn("prob"), agent.ErrUnknownKind, `did you mean "probe"?`)
		fails(t, spawn("probe", agent.Params(map[string]int{"Totl": 1})), agent.ErrInvalid, `did you mean "Total"?`)

		w.in("x", func(ctx *agent.Context) {
			_, err := ctx.Spawn("@y", "probe")
			fails(t, err, agent.ErrInvalid, "kept for nodes")
			_, err = ctx.StopAgent("")
			fails(t, err, agent.ErrInvalid, "empty")
		})
	})
}

func TestOutcomeOfASpawnFollowsAMove(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	var id agent.ID
	release := w.hold("x", func(ctx *agent.Context) {
		var err error
		id, err = ctx.Spawn("y", "probe", w.params())
		w.check(err)
	})
	w.beginMove("b")
	release()
	next[agent.Moved](w, "x")
	w.must(w.response("x", id).Err)
	equal(t, w.event("y").node, "a")
}

// withArrivals reports when a message that names its world is in its receiver's mailbox.
var withArrivals = node.WithAspects(mts.Aspect{ReceiveLink: func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
	return mts.FrameFunc(func(f *mts.Frame) {
		var id string
		for _, e := range f.Envelopes {
			id = cmp.Or(id, e.Attribute("world"))
		}
		if next.Receive(f); id != "" {
			worldOf(id).inbox("arrivals") <- event{}
		}
	})
}})

func TestStopReturnsMailAndDeliversLastWords(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		release := w.hold("y", func(ctx *agent.Context) {
			ctx.Stop()
			ctx.After(0, "never")
			w.check(ctx.Send("x", "last words"))
		})
		w.send("x", "y", "unread", agent.Attribute("world", w.id))
		w.event("arrivals")
		release()
		next[agent.Stopping](w, "y")
		for range 2 {
			switch m := w.event("x").msg.(type) {
			case agent.Undeliverable:
				equal(t, m.Message, "unread")
				fails(t, m.Err, agent.ErrStopped, "y")
			default:
				equal(t, m, "last words")
			}
		}
		equal(t, len(w.inbox("y")), 0)
	}, withArrivals)
}

func TestFailingHandlerFailsOneMessage(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		for by, text := range map[string]string{
			"error":  "y failed to handle acceptance.failure: out of cheese",
			"panic":  "y panicked on acceptance.failure: out of cheese",
			"goexit": "y ended its goroutine",
		} {
			w.in("x", func(ctx *agent.Context) { w.check(errors.Join(ctx.Send("y", failure{by}), ctx.Send("y", by))) })
			back := next[agent.Undeliverable](w, "x")
			equal(t, []any{back.To, back.Message}, []any{"y", failure{by}})
			fails(t, back.Err, agent.ErrHandlerFailed, text)
			equal(t, next[string](w, "y"), by)

			fails(t, w.first.Deliver(w.ctx, "y", failure{by}), agent.ErrHandlerFailed, text)
			w.in("y", func(ctx *agent.Context) { ctx.After(0, failure{by}) })
			w.quiet("y")
		}
		equal(t, ask[int](w, "y", add{}), 9)
		equal(t, len(w.first.DeadLetters()), 6)
	})
}

// brittle fails in one way on each of the platform's messages.
type brittle struct{ By string }

func (b *brittle) Receive(ctx *agent.Context, msg any) error {
	if m, ok := msg.(echo); ok {
		return ctx.Reply(m.Text)
	}
	return failure{b.By}.happen()
}

func (b *brittle) Release() { _ = failure{b.By}.happen() }

func TestFailingOnPlatformMessagesHarmsNothing(t *testing.T) {
	for _, by := range []string{"error", "panic", "goexit"} {
		t.Run(by, func(t *testing.T) {
			w := newWorld(t, "a b", node.WithKinds(agent.NewKind[brittle]("brittle")))
			for range 2 {
				w.must(w.first.Spawn(w.ctx, "x", "brittle", agent.Params(brittle{by})))
				w.move("x", "b")
				equal(t, ask[string](w, "x", echo{"moved"}), "moved")
				if err := w.first.Restart(w.ctx, "x"); by == "goexit" { // in Release, which cuts the order short
					fails(t, err, agent.ErrRefused, "ended its goroutine")
				} else {
					w.must(err)
				}
				equal(t, ask[string](w, "x", echo{"restarted"}), "restarted")
				w.must(w.first.Stop(w.ctx, "x"))
			}
		})
	}
}

func TestRestartOnPanicStartsOverAndKeepsTheMail(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("watched", "a")
		w.must(w.first.Spawn(w.ctx, "x", "phoenix", agent.On(there), agent.Params(probe{w.id, 10})))
		next[agent.Started](w, "x")
		fails(t, w.first.Deliver(w.ctx, "x", failure{"error"}), agent.ErrHandlerFailed)
		equal(t, ask[int](w, "x", add{}), 11)

		var timer agent.ID
		w.in("x", func(ctx *agent.Context) { timer = ctx.After(patience, 1); ctx.Watch("watched") })
		_, cancelled := w.endless("x")
		release := w.hold("x", func(*agent.Context) { panic("out of cheese") })
		w.must(w.first.Send(w.ctx, "x", "kept"))
		release()
		next[agent.Started](w, "x")
		equal(t, next[string](w, "x"), "kept")
		equal(t, ask[int](w, "x", add{}), 10)
		take(w, cancelled, "the work ends")
		w.must(w.first.Stop(w.ctx, "watched"))
		w.sync()
		w.in("x", func(ctx *agent.Context) { equal(t, ctx.Cancel(timer), false) })
		w.quiet("x")
	}, node.WithKinds(agent.NewKind[probe]("phoenix").RestartOnPanic()))
}
