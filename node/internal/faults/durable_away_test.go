package faults

import (
	"errors"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestSendersWaitForTheDatabaseAndOrdinaryAgentsCarryOn(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		o.Spawn("b", "sink", "worker", agent.Durable())
		o.Spawn("b", "other", "worker")
		o.tell("a", "sink", grow{})
		o.StopDatabase()
		sent := 0
		send := func(d time.Duration) error {
			return o.Node("a").Send(within(t, d), "sink", item{sent + 1, make([]byte, 1000)})
		}
		for ; sent < 1000 && send(time.Second) == nil; sent++ {
		}
		wantError(t, send(time.Second), agent.ErrFull, "sink")
		wantFlowing(o.world)
		wantError(t, o.awaitDatabase("b", node.DatabaseAway).Err, agent.ErrUnreachable, "stopped the database")
		wantError(t, o.Node("b").Spawn(within(t, 5*time.Second), "new", "worker", agent.Durable()), nil, "stopped the database")

		time.AfterFunc(time.Minute, o.StartDatabase)
		must(t, send(62*time.Second))
		o.wantWorker("a", "sink", "b", sent+1)
		o.awaitDatabase("b", node.DatabaseInUse)
		time.Sleep(10 * time.Second)
		if r := o.row("sink"); r.Epoch != 1 || o.row("new").Incarnation != 0 {
			t.Errorf("the sink changed hands %d times, or the spawn that failed took effect", r.Epoch-1)
		}
	}, tight)
}

func TestAnAbsentDatabaseFillsNobodysChannels(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		const agents, rounds = 8, 200
		o.Spawn("b", "sink", "worker")
		o.Spawn("b", "other", "worker")
		send := o.script(func(_ *clerk, ctx *agent.Context) error { return ctx.Send("sink", nap{}) })
		bulk := o.script(func(_ *clerk, ctx *agent.Context) error { return ctx.Send("sink", string(make([]byte, 4000))) })
		for _, name := range numbered("x", agents) {
			o.Spawn("a", name, "clerk", agent.Durable())
			o.tell("b", name, send)
		}
		o.StopDatabase()
		p := o.Probe("b", "p")
		p.Do(func(ctx *agent.Context) (err error) {
			for _, name := range numbered("x", agents) {
				for range rounds {
					err = errors.Join(err, ctx.Send(name, bulk))
				}
				err = errors.Join(err, ctx.Send(name, send))
			}
			return err
		})
		p.ExpectNothing(30 * time.Second)
		wantFlowing(o.world)
		o.StartDatabase()
		o.awaitCount("b", "sink", 2*agents)
		p.ExpectNothing(0)
	}, tight)
}

func TestFailOverWaitsForTheDatabase(t *testing.T) {
	simulateOffice(t, durableCrowd(5, "a b c"), func(_ *testing.T, o *office) {
		bumpAll(o.world, "b", numbered("x", 5), 1)
		p := o.Probe("b", "p")
		p.Watch("x-1")
		o.StopDatabase()
		o.Kill("a")
		p.Send("x-0", bump{})
		p.Expect(agent.Unreachable{Name: "x-1", Node: "a"})
		p.Do(func(ctx *agent.Context) error { ctx.Unwatch("x-1"); return nil })
		p.ExpectNothing(30 * time.Second)
		o.StartDatabase()
		p.Expect(2)
		o.awaitCopies(5, "b", "c")
	})
}

func TestNodesStartWhileTheDatabaseIsAway(t *testing.T) {
	for name, restarted := range map[string][]string{"the owner": {"a"}, "the sender": {"b"}, "all": {"a", "b"}} {
		officeCase(t, name, durableCrowd(1, "a b"), func(t *testing.T, o *office) {
			o.Spawn("a", "spawned", "worker", agent.Durable())
			o.Spawn("a", "ordinary", "worker", agent.Declared())
			bumpAll(o.world, "b", []string{"x-0", "spawned"}, 1)
			o.StopDatabase()
			for _, name := range restarted {
				o.Kill(name)
			}
			for _, name := range restarted {
				o.Restart(name)
				o.awaitDatabase(name, node.DatabaseAway)
			}
			o.wantWorker("b", "ordinary", "a", 0)
			p := o.Probe("b", "p")
			p.Send("x-0", bump{})
			p.Send("spawned", bump{})
			p.ExpectNothing(30 * time.Second)
			o.StartDatabase()
			p.Expect(2, 2)
		})
	}
}

func TestAnUnknownNameStillReturnsWhileTheDatabaseIsAway(t *testing.T) {
	simulateOffice(t, durableCrowd(1, "a b"), func(t *testing.T, o *office) {
		bumpAll(o.world, "b", []string{"x-0"}, 1)
		o.StopDatabase()
		p := o.Probe("b", "p")
		p.Send("nobody", bump{})
		wantError(t, nodetest.Expect[agent.Undeliverable](p).Err, agent.ErrUnknownName)
	})
}

func TestANodeEndsInTimeWhileTheDatabaseIsAway(t *testing.T) {
	simulateOffice(t, durableCrowd(3, "a b"), func(t *testing.T, o *office) {
		bumpAll(o.world, "b", numbered("x", 3), 1)
		o.StopDatabase()
		p := o.Probe("b", "p")
		p.Send("x-0", bump{})
		o.awaitDatabase("a", node.DatabaseAway)
		wantError(t, o.Node("a").Stop(within(t, 3*time.Second), "x-1"), agent.ErrTimeout, "stopped the database")
		wantError(t, o.Node("b").Drain(within(t, 3*time.Second), "a"), nil, "database")
		began := time.Now()
		t.Log("the shutdown gave ", o.Node("a").Shutdown(within(t, time.Minute)))
		if took := time.Since(began); took > 10*time.Second {
			t.Errorf("the shutdown took %v", took)
		}
		o.AwaitMember("a", cluster.Left)
		o.StartDatabase()
		p.Expect(2)
		o.wantWorker("b", "x-2", "b", 1)
	})
}

func TestNodesWithAnotherDatabaseRefuseDurableWork(t *testing.T) {
	simulateOffice(t, durableCrowd(10, "a b"), func(t *testing.T, o *office) {
		bumpAll(o.world, "b", numbered("x", 10), 1)
		other := vault.NewMemory(clock.System{}, 2)
		stray := o.Add("stray", withoutFile("crowd"), func(s *setup.Options) { s.Database = other })
		wantError(t, o.awaitDatabase("stray", node.DatabaseRefused).Err, agent.ErrRefused, "another database")
		wantError(t, stray.Spawn(t.Context(), "y", "worker", agent.Durable()), agent.ErrRefused, "another database")
		wantError(t, stray.Move(t.Context(), "x-0", "stray"), agent.ErrRefused, "another database")
		if d := o.status("a").Database; d.State != node.DatabaseInUse || len(d.Strangers) != 1 {
			t.Errorf("a says %+v", d)
		}
		bumpAll(o.world, "stray", numbered("x", 10), 2)
		o.Drain("a")
		o.awaitCopies(10, "b")
		bumpAll(o.world, "stray", numbered("x", 10), 3)
	})
}
