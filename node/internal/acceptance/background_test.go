package acceptance

import (
	"context"
	"io"
	"testing"

	"github.com/rove-agents/rove/agent"
)

func (w *world) background(name string, work func(context.Context) (any, error)) (id agent.ID) {
	w.t.Helper()
	w.in(name, func(ctx *agent.Context) { id = ctx.Go(work) })
	return id
}

// endless starts work that ends when it is cancelled, and then closes the channel.
func (w *world) endless(name string) (agent.ID, <-chan struct{}) {
	w.t.Helper()
	cancelled := make(chan struct{})
	return w.background(name, func(ctx context.Context) (any, error) {
		<-ctx.Done()
		close(cancelled)
		return "too late", nil
	}), cancelled
}

func TestBackgroundWorkEndsInAResponse(t *testing.T) {
	w := newWorld(t, "a")
	w.spawn("x", "a")
	release := make(chan struct{})
	id := w.background("x", func(context.Context) (any, error) { <-release; return unlisted{1}, io.EOF })
	equal(t, ask[string](w, "x", echo{"not blocked"}), "not blocked")
	close(release)
	equal(t, w.response("x", id), agent.Response{ID: id, Message: unlisted{1}, Err: io.EOF})

	for by, text := range map[string]string{"panic": "out of cheese", "goexit": "ended its goroutine"} {
		id := w.background("x", func(context.Context) (any, error) { return nil, failure{by}.happen() })
		fails(t, w.response("x", id).Err, agent.ErrHandlerFailed, text)
	}
}

func TestBackgroundWorkIsCancelled(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")

	id, cancelled := w.endless("x")
	w.in("x", func(ctx *agent.Context) { equal(t, ctx.Cancel(id), true) })
	take(w, cancelled, "Cancel ends the work")
	w.quiet("x")

	id, cancelled = w.endless("x")
	w.travel("x", "b")
	take(w, cancelled, "the move ends the work")
	r := w.response("x", id)
	fails(t, r.Err, agent.ErrInterrupted, "moved")
	equal(t, r.Message, nil)
	w.quiet("x")

	_, cancelled = w.endless("x")
	w.must(w.first.Stop(w.ctx, "x"))
	take(w, cancelled, "the stop ends the work")

	w.spawn("y", "b")
	_, cancelled = w.endless("y")
	w.nodes["b"].Close()
	take(w, cancelled, "the node's end ends the work")
}

func TestBackgroundWorkOutlivesARestartAndAFailedMove(t *testing.T) {
	w := newWorld(t, "a")
	w.spawn("x", "a")
	release := make(chan struct{})
	id := w.background("x", func(ctx context.Context) (any, error) { <-release; return 1, ctx.Err() })
	w.must(w.first.Restart(w.ctx, "x"))
	next[agent.Restarted](w, "x")
	fails(t, w.first.Move(w.ctx, "x", "nowhere"), agent.ErrUnknownNode)
	close(release)
	equal(t, w.response("x", id), agent.Response{ID: id, Message: 1})
}

func TestResultOfFinishedWorkFollowsAMove(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	// Both the results and the pause wait behind one handler, in that order.
	work, finished := make(chan struct{}), make(chan struct{})
	result := func(msg any, err error) agent.ID {
		return w.background("x", func(ctx context.Context) (any, error) {
			<-work
			context.AfterFunc(ctx, func() { finished <- struct{}{} })
			return msg, err
		})
	}
	listed, local := result(echo{"done"}, agent.ErrRefused), result(unlisted{}, nil)
	release := w.hold("x")
	close(work)
	moved := w.beginMove("b")
	release()
	w.must(take(w, moved, "the move ends"))
	take(w, finished, "the work ends")
	take(w, finished, "the work ends")

	next[agent.Moved](w, "x")
	got := map[agent.ID]agent.Response{}
	for range 2 {
		r := next[agent.Response](w, "x")
		got[r.ID] = r
	}
	equal(t, got[listed].Message, echo{"done"})
	fails(t, got[listed].Err, agent.ErrRefused)
	fails(t, got[local].Err, agent.ErrInterrupted, "acceptance.unlisted")
}
