package acceptance

import (
	"slices"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

// beginMove returns once the move of x, which is held, waits for its handler.
func (w *world) beginMove(to string) <-chan error {
	w.t.Helper()
	at, _ := w.first.Lookup("x")
	moved := make(chan error, 1)
	go func() { moved <- w.first.Move(w.ctx, "x", to) }()
	w.until("the move waits for the handler", func() bool {
		status, err := w.nodes[at.Node].Status(w.ctx)
		return err == nil && slices.ContainsFunc(status.Moves, func(m node.OpenMove) bool { return strings.Contains(m.WaitsFor, "handler") })
	})
	return moved
}

func TestMoveToCarriesTheState(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	equal(t, ask[int](w, "x", add{2}), 2)
	w.in("x", func(ctx *agent.Context) { ctx.MoveTo("b") })
	equal(t, w.event("x"), event{msg: agent.Moved{From: "a", To: "b"}, node: "b"})
	equal(t, ask[int](w, "x", add{3}), 5)
	w.in("x", func(ctx *agent.Context) { ctx.MoveTo("b") })
	w.quiet("x")
}

func TestMoveOvertakesMailWhichFollowsInOrder(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	release := w.hold("x")
	for i := range 1000 {
		w.must(w.first.Send(w.ctx, "x", i))
	}
	moved := w.beginMove("b")
	release()
	next[agent.Moved](w, "x")
	for i := range 1000 {
		equal(t, next[int](w, "x"), i)
	}
	w.must(take(w, moved, "the move ends"))
}

func TestLastMoveToCounts(t *testing.T) {
	w := newWorld(t, "a b c d")
	w.spawn("x", "a")
	w.in("x", func(ctx *agent.Context) { ctx.MoveTo("c"); ctx.MoveTo("nowhere"); ctx.MoveTo("b") })
	equal(t, next[agent.Moved](w, "x"), agent.Moved{From: "a", To: "b"})
	w.sync()

	release := w.hold("x", func(ctx *agent.Context) { ctx.MoveTo("a"); ctx.MoveTo("d") })
	moved := w.beginMove("c")
	release()
	w.must(take(w, moved, "the move ends"))
	equal(t, next[agent.Moved](w, "x"), agent.Moved{From: "b", To: "c"})
	equal(t, next[agent.Moved](w, "x"), agent.Moved{From: "c", To: "d"})
	w.quiet("x")
}

func TestMoveToOnEveryMessageLosesNothing(t *testing.T) {
	w := newWorld(t, "a b c")
	w.spawn("x", "a")
	hop := w.script(func(p *probe, ctx *agent.Context) error {
		p.Total++
		ctx.MoveTo(ctx.Nodes()[p.Total%3])
		return nil
	})
	sent := 0
	for ; len(w.inbox("x")) < 20; sent++ {
		w.must(w.first.Deliver(w.ctx, "x", hop))
	}
	equal(t, ask[int](w, "x", add{}), sent)
	for at, i := "a", 0; i < 20; i++ {
		moved := next[agent.Moved](w, "x")
		equal(t, moved.From, at)
		at = moved.To
	}
}

func TestMoveToABadNodeLeavesTheAgentWhole(t *testing.T) {
	w := newWorld(t, "")
	w.join("alpha", node.WithLabel("gpu", "yes"), node.WithKinds(agent.NewKind[probe]("rare")))
	w.join("beta")
	w.spawnKind("x", "rare", "alpha")
	next[agent.Started](w, "x")
	for to, want := range map[string]struct {
		err  error
		text string
	}{
		"betta": {agent.ErrUnknownNode, `move x to betta: no node is named "betta"; did you mean "beta"?`},
		"":      {agent.ErrUnknownNode, "empty"},
		"\xff":  {agent.ErrUnknownNode, "UTF-8"},
		"beta":  {agent.ErrUnknownKind, `move x to beta: beta has no kind "rare"`},
	} {
		w.in("x", func(ctx *agent.Context) { ctx.MoveTo(to) })
		failed := next[agent.MoveFailed](w, "x")
		equal(t, failed.To, to)
		fails(t, failed.Err, want.err, want.text)
	}
	w.in("x", func(ctx *agent.Context) { equal(t, ctx.Node(), "alpha") })

	w.must(w.first.Spawn(w.ctx, "picky", "probe", w.params(), agent.Requires("gpu", "yes")))
	fails(t, w.first.Move(w.ctx, "picky", "beta"), agent.ErrRefused, "beta lacks the label gpu=yes")
}

func TestStopDuringAMove(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	release := w.hold("x", (*agent.Context).Stop)
	moved := w.beginMove("b")
	release()
	fails(t, take(w, moved, "the move ends"), agent.ErrStopped, "move x to b")
	equal(t, w.event("x"), event{msg: agent.Stopping{}, node: "a"})
	w.sync()
	equal(t, len(w.nodes["b"].Agents("")), 0)
}

func TestRestartInPlaceKeepsStateMailAndTimers(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", there)
		before, _ := w.first.Lookup("x")
		var old *probe
		var timer agent.ID
		w.must(w.first.Deliver(w.ctx, "x", w.script(func(p *probe, ctx *agent.Context) error {
			old, timer, p.Total = p, ctx.After(patience, 1), 5
			return nil
		})))
		w.must(w.first.Restart(w.ctx, "x"))
		next[agent.Restarted](w, "x")
		w.must(w.first.Deliver(w.ctx, "x", w.script(func(p *probe, ctx *agent.Context) error {
			equal(t, []any{p == old, p.Total, ctx.Cancel(timer)}, []any{false, 5, true})
			return nil
		})))
		w.sync()
		after, _ := w.first.Lookup("x")
		equal(t, after.Epoch, before.Epoch+1)
	})
}
