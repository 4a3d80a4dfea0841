package acceptance

import (
	"math"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestTimersFireInOrder(t *testing.T) {
	w := newWorld(t, "a")
	w.spawn("x", "a")
	began := time.Now()
	w.in("x", func(ctx *agent.Context) {
		ctx.After(math.MaxInt64, "never")
		ctx.After(-time.Hour, 1)
		ctx.After(0, 2)
		list := []int{3}
		ctx.After(soon, list)
		list[0] = 0
	})
	equal(t, w.event("x"), event{msg: 1, node: "a"})
	equal(t, next[int](w, "x"), 2)
	equal(t, next[[]int](w, "x"), []int{3})
	if took := time.Since(began); took < soon {
		t.Errorf("a timer of %v fired after %v", soon, took)
	}
	w.quiet("x")
}

func TestCancelBeatsATimerThatIsDue(t *testing.T) {
	w := newWorld(t, "a")
	w.spawn("x", "a")
	w.in("x", func(ctx *agent.Context) {
		var second agent.ID
		ctx.After(0, w.script(func(_ *probe, ctx *agent.Context) error {
			equal(t, []bool{ctx.Cancel(second), ctx.Cancel(second), ctx.Cancel(0)}, []bool{true, false, false})
			return nil
		}))
		second = ctx.After(0, "cancelled")
	})
	w.quiet("x")
}

func TestTimersKeepTheirOrderAndIDsThroughMoves(t *testing.T) {
	const count, delay = 500, 1500 * time.Millisecond
	w := newWorld(t, "a b")
	w.spawn("x", "a")
	began := time.Now()
	var ids []agent.ID
	w.in("x", func(ctx *agent.Context) {
		ids = append(ids, ctx.After(time.Hour, "cancelled"))
		for i := range count {
			ids = append(ids, ctx.After(delay, i))
		}
	})
	for _, to := range []string{"b", "a", "b"} {
		w.move("x", to)
	}
	w.in("x", func(ctx *agent.Context) {
		equal(t, ctx.Cancel(ids[0]), true)
		if id := ctx.After(time.Hour, "new"); id <= ids[count] {
			t.Errorf("ID %d was given out before the move", id)
		}
	})
	for want := 0; want < count; {
		if got, ok := w.event("x").msg.(int); ok {
			if got != want || time.Since(began) < delay {
				t.Fatalf("timer %d fired in the place of %d, after %v", got, want, time.Since(began))
			}
			want++
		}
	}
}

func TestTimerThatCannotBeSetComesBack(t *testing.T) {
	w := newWorld(t, "a", node.WithLimits(society.Limits{Message: 8 << 10, Channel: 16 << 10}))
	w.spawn("x", "a")
	for _, c := range []struct {
		msg  any
		want error
	}{{unlisted{1}, agent.ErrUnknownType}, {nil, agent.ErrInvalid}, {make([]byte, 9<<10), agent.ErrTooBig}} {
		w.in("x", func(ctx *agent.Context) { equal(t, ctx.Cancel(ctx.After(time.Hour, c.msg)), false) })
		back := next[agent.Undeliverable](w, "x")
		equal(t, []any{back.To, back.Message}, []any{"x", c.msg})
		fails(t, back.Err, c.want)
	}
	w.in("x", func(ctx *agent.Context) {
		for range 4 {
			ctx.After(time.Hour, make([]byte, 6<<10))
		}
		_, err := ctx.Request("x", 1, time.Hour)
		fails(t, err, agent.ErrFull, "timers and requests")
	})
	fails(t, next[agent.Undeliverable](w, "x").Err, agent.ErrFull)
}

func TestTimersAndMailDoNotStarveEachOther(t *testing.T) {
	w := newWorld(t, "a")
	w.spawn("x", "a")
	var byTimer, byMail script
	byTimer = w.script(func(_ *probe, ctx *agent.Context) error { ctx.After(0, byTimer); return nil })
	byMail = w.script(func(_ *probe, ctx *agent.Context) error { return ctx.Send("x", byMail) })
	w.must(w.first.Send(w.ctx, "x", byTimer))
	w.must(w.first.Send(w.ctx, "x", byMail))
	w.quiet("x")
	w.must(w.first.Stop(w.ctx, "x"))
}
