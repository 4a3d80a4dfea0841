package acceptance

import (
	"testing"

	"github.com/rove-agents/rove/agent"
)

func (w *world) watch(watcher string, names ...string) {
	w.t.Helper()
	w.in(watcher, func(ctx *agent.Context) {
		for _, name := range names {
			ctx.Watch(name)
		}
	})
}

func TestWatchReportsAStopOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, w *world, there string) {
		w.spawn("x", "a")
		w.spawn("y", there)
		w.spawn("z", there)
		w.watch("x", "y", "y", "z")
		w.in("x", func(ctx *agent.Context) { ctx.Unwatch("z"); ctx.Unwatch("never watched") })
		w.must(w.first.Stop(w.ctx, "z"))
		w.in("y", (*agent.Context).Stop)
		equal(t, w.event("x"), event{msg: agent.Terminated{Name: "y"}, node: "a"})

		next[agent.Stopping](w, "y")
		w.spawn("y", there)
		w.must(w.first.Stop(w.ctx, "y"))
		w.sync()
		w.quiet("x")
	})
}

func TestWatchOutlastsMovesAndRestartsOfBothEnds(t *testing.T) {
	w := newWorld(t, "a b c")
	w.spawn("x", "a")
	w.spawn("y", "b")
	w.spawn("bystander", "c")
	w.watch("x", "y")
	w.watch("bystander", "y")
	for i := range 12 {
		w.travel("y", []string{"a", "b"}[i%2])
		w.travel("x", []string{"b", "c", "a"}[i%3])
	}
	w.must(w.first.Restart(w.ctx, "y"))
	w.sync()
	w.quiet("x")
	w.quiet("bystander")
	w.must(w.first.Stop(w.ctx, "y"))
	equal(t, next[agent.Terminated](w, "x").Name, "y")
	equal(t, next[agent.Terminated](w, "bystander").Name, "y")
}

func TestWatchTellsANamesakeFromTheWatchedAgent(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	w.spawn("y", "b")
	w.watch("x", "y")
	release := w.hold("x")
	w.must(w.first.Stop(w.ctx, "y"))
	next[agent.Stopping](w, "y")
	w.spawn("y", "b")
	release()
	equal(t, next[agent.Terminated](w, "x").Name, "y")
}

func TestWatchOfAnUnknownNameEndsAfterTheGrace(t *testing.T) {
	w := newWorld(t, "a", shortGrace)
	w.spawn("x", "a")
	w.watch("x", "ghost")
	equal(t, next[agent.Terminated](w, "x").Name, "ghost")
}

func TestWatchWaitsForANameToAppear(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	w.watch("x", "later", "not UTF-8 \xff")
	w.travel("x", "b")
	w.spawn("later", "a")
	w.quiet("x")
	w.must(w.first.Stop(w.ctx, "later"))
	equal(t, next[agent.Terminated](w, "x").Name, "later")
}

func TestWatchReportsANodeThatShutsDown(t *testing.T) {
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	w.spawn("y", "b")
	w.watch("x", "y")
	w.must(w.nodes["b"].Shutdown(w.ctx))
	next[agent.Stopping](w, "y")
	equal(t, next[agent.Terminated](w, "x").Name, "y")
}
