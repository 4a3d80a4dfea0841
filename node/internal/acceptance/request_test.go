package acceptance

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

func TestRequestIsAnswered(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		id := w.request("x", "y", echo{"hi"})
		e := w.event("x")
		equal(t, []any{e.msg, e.sender}, []any{agent.Response{ID: id, Message: "hi"}, "y"})
		equal(t, w.response("x", w.request("x", "x", echo{"me"})).Message, "me")
		fails(t, w.response("x", w.request("x", "y", failure{"error"})).Err, agent.ErrHandlerFailed, "out of cheese")
		w.in("x", func(ctx *agent.Context) {
			equal(t, ctx.Cancel(id), false)
			_, err := ctx.Request("y", 1, 0)
			fails(t, err, agent.ErrInvalid, "time-out")
			_, err = ctx.Request("y", unlisted{}, time.Millisecond)
			fails(t, err, agent.ErrUnknownType)
		})
		w.quiet("x")
	})
}

func TestRequestEndsOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		inVain := func(caller agent.Caller) {
			w.in("y", func(ctx *agent.Context) { w.check(ctx.ReplyTo(caller, "late")) })
			fails(t, next[agent.Undeliverable](w, "y").Err, agent.ErrExpired, "no longer waits")
			w.quiet("x")
		}

		id := w.request("x", "y", "times out", agent.Timeout(4*soon))
		caller := w.event("y").caller
		fails(t, w.response("x", id).Err, agent.ErrTimeout, "y did not reply")
		inVain(caller)

		id = w.request("x", "y", "is cancelled")
		w.in("x", func(ctx *agent.Context) { equal(t, ctx.Cancel(id), true) })
		inVain(w.event("y").caller)

		id = w.request("x", "y", "is answered twice")
		caller = w.event("y").caller
		w.in("y", func(ctx *agent.Context) { w.check(ctx.ReplyTo(caller, "first")) })
		equal(t, w.response("x", id).Message, "first")
		inVain(caller)
	})
}

func TestRequestsAndDeferredRepliesFollowMoves(t *testing.T) {
	w := newWorld(t, "a b c")
	w.spawn("x", "a")
	w.spawn("y", "b")
	answered := w.request("x", "y", "question")
	caller := w.event("y").caller
	asked := make(chan error, 1)
	go func() {
		_, err := node.Ask[string](w.ctx, w.nodes["b"], "y", "from outside")
		asked <- err
	}()
	outsider := w.event("y").caller
	w.travel("x", "c")
	w.travel("y", "a")
	w.in("y", func(ctx *agent.Context) {
		w.check(ctx.ReplyTo(caller, "answer"))
		w.check(ctx.ReplyTo(outsider, "answer"))
	})
	equal(t, w.response("x", answered), agent.Response{ID: answered, Message: "answer"})
	w.must(take(w, asked, "the ask ends"))
}

func TestRequestTimesOutAfterAMove(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	id := w.request("x", "nobody yet", 1, agent.Timeout(time.Second))
	w.travel("x", "b")
	fails(t, w.response("x", id).Err, agent.ErrTimeout)
	w.quiet("x")
}

func TestFlushEndsAfterWhatWasSent(t *testing.T) {
	for name, route := range map[string][]string{"at rest": nil, "moving": {"b", "a", "b"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "a b")
			w.spawn("x", "a")
			w.spawn("y", "b")
			var flushes []agent.ID
			w.in("x", func(ctx *agent.Context) { flushes = append(flushes, ctx.Flush()) })
			w.must(w.response("x", flushes[0]).Err)

			release := w.hold("y")
			w.in("x", func(ctx *agent.Context) {
				w.check(ctx.Send("y", failure{"error"}))
				flushes = []agent.ID{ctx.Flush(), ctx.Flush(), ctx.Flush(), ctx.Flush()}
				equal(t, ctx.Cancel(flushes[1]), true)
				w.check(ctx.Send("nobody yet", "after the flush"))
			})
			for _, to := range route {
				w.travel("x", to)
			}
			w.quiet("x")
			release()
			fails(t, next[agent.Undeliverable](w, "x").Err, agent.ErrHandlerFailed)
			for _, i := range []int{0, 2, 3} {
				w.must(w.response("x", flushes[i]).Err)
			}
		})
	}
}
