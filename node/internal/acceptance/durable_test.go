package acceptance

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/sqldb/pgtest"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// onBothDatabases runs a test with nodes that share an SQLite file, and again with PostgreSQL.
func onBothDatabases(t *testing.T, names string, test func(*testing.T, *world), options ...node.Option) {
	t.Helper()
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		test(t, newWorld(t, names, append([]node.Option{node.WithData(t.TempDir())}, options...)...))
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		test(t, newWorld(t, names, append([]node.Option{node.WithDatabase(pgtest.URL(t))}, options...)...))
	})
}

func (w *world) spawnDurable(name, kind, on string) {
	w.t.Helper()
	w.must(w.first.Spawn(w.ctx, name, kind, agent.On(on), agent.Durable(), w.params()))
	w.sync()
}

// crash kills a node, and starts it again.
func (w *world) crash(name string) {
	w.t.Helper()
	w.nodes[name].Close()
	w.join(name)
}

func (w *world) database(on string) node.DatabaseStatus {
	w.t.Helper()
	status, err := w.nodes[on].Status(w.ctx)
	w.must(err)
	return status.Database
}

// count has probes count from 1 through the first node. Each call of further waits
// until all have gone on.
func (w *world) count(names ...string) (further, end func()) {
	var group sync.WaitGroup
	steps, stop, first := make([]chan struct{}, len(names)), make(chan struct{}), w.first
	for i, name := range names {
		steps[i] = make(chan struct{})
		group.Go(func() {
			defer close(steps[i])
			for want := 1; ; want++ {
				if got, err := node.Ask[int](w.ctx, first, name, add{1}); got != want {
					w.t.Errorf("ask %d of %s gave %d, %v", want, name, got, err)
					return
				}
				select {
				case <-stop:
					return
				case steps[i] <- struct{}{}:
				case <-time.After(time.Millisecond):
				}
			}
		})
	}
	further = func() {
		for _, step := range steps {
			<-step
			<-step
		}
	}
	return further, func() { close(stop); group.Wait() }
}

func TestDurableAgentsCountExactlyThroughCrashesMovesAndDrains(t *testing.T) {
	onBothDatabases(t, "a b c", func(_ *testing.T, w *world) {
		names := []string{"x", "y", "z"}
		for _, name := range names {
			w.spawnDurable(name, "probe", "b")
		}
		further, end := w.count(names...)
		defer end()
		for _, upheaval := range []func(){
			func() { w.crash("b") },
			func() { w.must(w.first.Move(w.ctx, "x", "c")) },
			func() { w.crash("c") },
			func() { w.must(w.first.Drain(w.ctx, "c")) },
			func() { w.must(w.nodes["b"].Shutdown(w.ctx)) },
		} {
			further()
			upheaval()
		}
		further()
		equal(w.t, w.database("a").Agents, len(names))
	})
}

func TestALongOutboxOutlivesTheSociety(t *testing.T) {
	onBothDatabases(t, "a", func(t *testing.T, w *world) {
		const letters = 50
		text := func(i int) string { return fmt.Sprint(i, strings.Repeat(".", 2000)) }
		w.spawnDurable("x", "probe", "a")
		for i := range letters {
			w.send("x", "later", text(i))
		}
		w.first.Close()
		w.first = nil
		w.start("a")
		w.spawn("later", "a")
		for i := range letters {
			equal(t, next[string](w, "later"), text(i))
		}
		w.quiet("later")
		next[agent.Started](w, "x")
		w.quiet("x")
	}, node.WithLimits(society.Limits{Grace: patience}))
}

func TestAnOnDemandAgentWakesWithItsState(t *testing.T) {
	onBothDatabases(t, "a b", func(t *testing.T, w *world) {
		for total := range 3 {
			equal(t, ask[int](w, "cart/1", add{1}), total+1)
			w.until("it is put away", func() bool { return len(w.first.Agents("cart/"))+w.database("a").Agents+w.database("b").Agents == 0 })
		}
		state, err := w.nodes["b"].Inspect(w.ctx, "cart/1")
		w.must(err)
		equal(t, string(state), `{"Total":3}`)
		w.must(w.first.Stop(w.ctx, "cart/1"))
		equal(t, ask[int](w, "cart/1", add{1}), 1)
	}, withTill, node.WithOnDemand(society.OnDemand{Prefix: "cart/", Kind: "till", Durable: true, Idle: soon / 5}))
}

// till is a probe that needs no world, and only adds.
type till struct{ Total int }

var withTill = node.WithKinds(agent.NewKind[till]("till"))

func (c *till) Receive(ctx *agent.Context, msg any) error {
	if m, ok := msg.(add); ok {
		c.Total += m.N
		return ctx.Reply(c.Total)
	}
	if n, ok := msg.(int); ok {
		c.Total += n
	}
	return nil
}
