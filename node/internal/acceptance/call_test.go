package acceptance

import (
	"context"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestOrdersNameTheOperationAndTheCulprit(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		n, ctx, on := w.first, w.ctx, agent.On(there)
		w.spawn("x", there)
		fails(t, n.Spawn(ctx, "x", "probe"), agent.ErrNameTaken, "spawn x: the name is taken, on node "+there)
		fails(t, n.Spawn(ctx, "y", "robe", on), agent.ErrUnknownKind, "spawn y: "+there+` has no kind "robe"; did you mean "probe"?`)
		fails(t, n.Spawn(ctx, "y", "probe", agent.On("z")), agent.ErrUnknownNode, `spawn y: no node is named "z"`)
		fails(t, n.Spawn(ctx, "y", "probe", on, agent.Requires("gpu", "yes")), agent.ErrRefused, "lacks the label gpu=yes")
		fails(t, n.Spawn(ctx, "y", "probe", on, agent.Params(map[string]any{"Total": "many"})), agent.ErrInvalid, "spawn y", "Total")
		fails(t, n.Spawn(ctx, "y", "probe", on, agent.Params(func() {})), agent.ErrInvalid, "spawn y")
		fails(t, n.Spawn(ctx, "y", "probe", on, agent.Params(make([]int, 1<<17))), agent.ErrTooBig, "send them as a message")
		fails(t, n.Move(ctx, "y", there), agent.ErrUnknownName, "move y to "+there+`: no agent is named "y"`)
		fails(t, n.Move(ctx, "x", "z"), agent.ErrUnknownNode, `move x to z: no node is named "z"`)
		fails(t, n.Move(ctx, "x", ""), agent.ErrUnknownNode)
		fails(t, n.Stop(ctx, "y"), agent.ErrUnknownName, "stop y")
		fails(t, n.Stop(ctx, "@a"), agent.ErrInvalid, "kept for nodes")
		fails(t, n.Restart(ctx, "y"), agent.ErrUnknownName, "restart y")
		w.must(n.Move(ctx, "x", there))
		w.quiet("x")
	})
}

func TestDeliverWaitsForTheHandlerNotForAReply(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", there)
		err := w.first.Deliver(w.ctx, "x", w.script(func(_ *probe, ctx *agent.Context) error {
			w.check(ctx.Reply("all is well"))
			w.check(w.first.Sync(w.ctx)) // a round trip, in which the reply can arrive
			return failure{}.happen()
		}))
		fails(t, err, agent.ErrHandlerFailed, "out of cheese")
		fails(t, next[agent.Undeliverable](w, "x").Err, agent.ErrRefused, "sent, not asked")
	})
}

func TestAskChecksTheReply(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", there)
		_, err := node.Ask[int](w.ctx, w.first, "x", echo{"text"})
		fails(t, err, agent.ErrInvalid, "x replied with a string", "int")
		equal(t, ask[any](w, "x", echo{"any"}), "any")
		_, err = node.Ask[int](w.ctx, w.first, "x", failure{"error"})
		fails(t, err, agent.ErrHandlerFailed, "out of cheese")
	})
}

func TestCallsEndWithTheirContext(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "b")
	release := w.hold("x")
	n := w.first
	calls := map[string]func(context.Context) error{
		"deliver": func(ctx context.Context) error { return n.Deliver(ctx, "x", add{1}) },
		"ask":     func(ctx context.Context) error { _, err := node.Ask[int](ctx, n, "x", add{1}); return err },
		"move":    func(ctx context.Context) error { return n.Move(ctx, "x", "a") },
	}
	for _, call := range calls {
		err := call(w.within(soon))
		fails(t, err, context.DeadlineExceeded)
		fails(t, err, agent.ErrTimeout, "x")
	}
	calls["send"] = func(ctx context.Context) error { return n.Send(ctx, "x", add{1}) }
	calls["spawn"] = func(ctx context.Context) error { return n.Spawn(ctx, "y", "probe") }
	calls["stop"] = func(ctx context.Context) error { return n.Stop(ctx, "x") }
	calls["restart"] = func(ctx context.Context) error { return n.Restart(ctx, "x") }
	cancelled, cancel := context.WithCancel(w.ctx)
	cancel()
	for _, call := range calls {
		fails(t, call(cancelled), context.Canceled)
	}
	release()
	equal(t, ask[int](w, "x", add{}), 0)
	w.in("x", func(ctx *agent.Context) { equal(t, ctx.Node(), "b") })

	err := n.Deliver(w.within(soon), "ghost", 1)
	fails(t, err, agent.ErrTimeout, "ghost")

	w.must(n.Shutdown(w.ctx))
	for _, call := range calls {
		fails(t, call(w.ctx), agent.ErrClosed, "node a")
	}
	w.must(n.Shutdown(w.ctx))
	take(w, n.Done(), "the node has ended")
	w.must(n.Err())
}

func TestCloseEndsACallThatWaits(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "b")
	asked := make(chan error, 1)
	go func() {
		_, err := node.Ask[int](w.ctx, w.first, "x", "no answer comes")
		asked <- err
	}()
	next[string](w, "x")
	w.first.Close()
	fails(t, take(w, asked, "the ask ends"), agent.ErrClosed)
}

func TestSendWaitsForRoom(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", there)
		release := w.hold("x")
		big := make([]byte, 20<<10)
		for range 3 {
			w.must(w.first.Send(w.ctx, "x", big))
		}
		err := w.first.Send(w.within(soon), "x", big)
		fails(t, err, agent.ErrFull)
		fails(t, err, context.DeadlineExceeded)
		release()
		w.must(w.first.Deliver(w.ctx, "x", big))
		equal(t, len(w.inbox("x")), 4)
	}, node.WithLimits(society.Limits{Channel: 64 << 10}))
}

func TestDeadLetterIsSentAgain(t *testing.T) {
	w := newWorld(t, "a b", shortGrace)
	fails(t, w.first.Deliver(w.ctx, "x", "lost", agent.Attribute("colour", "red")), agent.ErrUnknownName)
	letter := w.first.DeadLetters()[0]
	equal(t, []any{letter.From, letter.To, letter.Type, letter.Message()}, []any{"@a", "x", "string", "lost"})
	w.spawn("x", "b")
	sent, err := w.first.Resend(w.ctx, letter.ID, letter.ID+1)
	e := w.event("x")
	equal(t, []any{sent, err, e.msg, e.colour, len(w.first.DeadLetters())}, []any{1, nil, "lost", "red", 0})
}
