package acceptance

import (
	"errors"
	"strings"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// diary keeps its state itself, and its last entry can make either hook fail.
type diary struct {
	World string
	text  string
	node  string
}

func (d *diary) Receive(ctx *agent.Context, msg any) error {
	d.node = ctx.Node()
	if m, ok := msg.(echo); ok {
		d.text += m.Text
		return ctx.Reply(d.text)
	}
	return nil
}

func (d *diary) Snapshot() ([]byte, error) { return []byte(d.text), d.trouble("snapshot") }

func (d *diary) Restore(state []byte) error {
	d.text = string(state)
	return d.trouble("restore")
}

func (d *diary) trouble(hook string) error {
	if _, by, ok := strings.Cut(d.text, hook+":"); ok {
		return failure{by}.happen()
	}
	return nil
}

// Release shows where the value ran, or "" if it never did.
func (d *diary) Release() { worldOf(d.World).inbox("released") <- event{msg: d.node} }

var withDiary = node.WithKinds(agent.NewKind[diary]("diary"))

func TestSnapshotterAndReleaser(t *testing.T) {
	w := newWorld(t, "a b", withDiary)
	w.spawnKind("x", "diary", "a")
	equal(t, ask[string](w, "x", echo{"1"}), "1")
	w.move("x", "b")
	equal(t, next[string](w, "released"), "a")
	equal(t, ask[string](w, "x", echo{"2"}), "12")
	w.must(w.first.Restart(w.ctx, "x"))
	equal(t, next[string](w, "released"), "b")
	equal(t, ask[string](w, "x", echo{"3"}), "123")
	w.must(w.first.Stop(w.ctx, "x"))
	equal(t, next[string](w, "released"), "b")

	w.spawnKind("y", "diary", "a")
	ask[string](w, "y", echo{})
	w.must(w.first.Shutdown(w.ctx))
	equal(t, next[string](w, "released"), "a")
	equal(t, len(w.inbox("released")), 0)
}

func TestFailingSnapshotHookLeavesTheAgentRunning(t *testing.T) {
	for _, trouble := range []string{"snapshot:error", "snapshot:panic", "restore:error", "restore:panic"} {
		t.Run(trouble, func(t *testing.T) {
			w := newWorld(t, "a b", withDiary)
			w.spawnKind("x", "diary", "a")
			ask[string](w, "x", echo{trouble})
			fails(t, w.first.Move(w.ctx, "x", "b"), agent.ErrRefused, "move x to b", "out of cheese")
			fails(t, w.first.Restart(w.ctx, "x"), agent.ErrRefused, "restart x", "out of cheese")
			equal(t, ask[string](w, "x", echo{}), trouble)
			if strings.HasPrefix(trouble, "restore") {
				equal(t, next[string](w, "released")+next[string](w, "released"), "")
			}
			equal(t, len(w.inbox("released")), 0)
		})
	}
}

func TestStateOverTheLimitDoesNotMove(t *testing.T) {
	w := newWorld(t, "a b", withDiary, node.WithLimits(society.Limits{Message: 4 << 10}))
	w.spawnKind("x", "diary", "a")
	for range 2 {
		w.must(w.first.Send(w.ctx, "x", echo{strings.Repeat("x", 3<<10)}))
	}
	w.must(w.first.Deliver(w.ctx, "x", 0))
	fails(t, w.first.Move(w.ctx, "x", "b"), agent.ErrTooBig, "limits.message")
}

type (
	olderBuild struct {
		Kept, Dropped int
		Nested        struct{ Kept, Dropped int }
		cache         int `rove:"-"`
	}
	newerBuild struct {
		Added  string
		Nested struct{ Added, Kept int }
		Kept   int64
	}
	clashingBuild struct{ Kept string }
)

func (b *olderBuild) Receive(ctx *agent.Context, msg any) error {
	if m, ok := msg.(add); ok {
		b.Kept, b.Nested.Kept, b.cache = b.Kept+m.N, b.Nested.Kept+m.N, b.cache+m.N
		return ctx.Reply([]int{b.Kept, b.Dropped, b.Nested.Kept, b.cache})
	}
	return nil
}

func (b *newerBuild) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(add); ok {
		return ctx.Reply([]int{int(b.Kept), len(b.Added), b.Nested.Kept, b.Nested.Added})
	}
	return nil
}

func (*clashingBuild) Receive(*agent.Context, any) error { return errors.ErrUnsupported }

func TestStateGainsAndLosesFieldsBetweenBuilds(t *testing.T) {
	w := newWorld(t, "")
	w.join("old", node.WithKinds(agent.NewKind[olderBuild]("app")))
	w.join("new", node.WithKinds(agent.NewKind[newerBuild]("app")))
	w.join("odd", node.WithKinds(agent.NewKind[clashingBuild]("app")))
	w.must(w.first.Spawn(w.ctx, "x", "app", agent.Params(map[string]int{"Dropped": 7, "Kept": 1})))
	equal(t, ask[[]int](w, "x", add{2}), []int{3, 7, 2, 2})
	w.move("x", "new")
	equal(t, ask[[]int](w, "x", add{}), []int{3, 0, 2, 0})
	fails(t, w.first.Move(w.ctx, "x", "odd"), agent.ErrRefused, "odd cannot restore it", "field Kept")
	w.move("x", "old")
	equal(t, ask[[]int](w, "x", add{}), []int{3, 7, 2, 0})
}
