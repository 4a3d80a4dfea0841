package faults

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestWhatAStoppedDurableAgentSentIsDelivered(t *testing.T) {
	stops := map[string]func(*office){
		"stopped":      func(o *office) { must(o.t, o.Node("b").Stop(o.t.Context(), "x")) },
		"stops itself": func(o *office) { o.do("b", "x", func(ctx *agent.Context) error { ctx.Stop(); return nil }) },
	}
	for how, stop := range stops {
		for _, then := range []string{"kill", "quick restart", "shutdown", "partition", "drain"} {
			officeCase(t, how+", then "+then, "a b c", func(t *testing.T, o *office) {
				o.Spawn("c", "sink", "clerk")
				o.post("c", "sink", o.script(func(*clerk, *agent.Context) error { return o.hang() }))
				o.Spawn("a", "x", "clerk", agent.Durable(), agent.Params(clerk{Witness: "sink"}))
				o.AwaitAgent("sink", "c")
				o.Sever("a", "c")
				o.tell("b", "x", "one")
				stop(o)
				displacements[then](o)

				o.Spawn("b", "x", "clerk", agent.Durable())
				o.wantLog("b", "x", "Started")
				if then != "partition" {
					o.Heal()
				}
				o.open()
				o.wantLog("c", "sink", "Started", "Started", "one", "Stopping")
				o.awaitRows(1)
			})
		}
	}
}

func TestMailBehindASelfStopReturnsOnce(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		p := o.Probe("b", "p")
		o.Spawn("a", "x", "worker", agent.Durable())
		bumpAll(o.world, "b", []string{"x"}, 1)
		o.StopDatabase()
		p.Do(func(ctx *agent.Context) error {
			return errors.Join(ctx.Send("x", block{}), ctx.Send("x", bump{}), ctx.Send("x", quit{}), ctx.Send("x", item{N: 1}))
		})
		time.Sleep(time.Second) // mail that came after the stop would wait for the name's next bearer
		o.open()
		p.ExpectNothing(5 * time.Second)
		o.StartDatabase()
		for range 2 {
			if got := nodetest.Expect[any](p); got != 2 {
				if u, _ := got.(agent.Undeliverable); !errors.Is(u.Err, agent.ErrStopped) {
					t.Errorf("got %+v", got)
				}
			}
		}
		p.ExpectNothing(30 * time.Second)
		o.awaitRows(0)
	})
}

func TestAStoppedAgentStaysStoppedBehindADeadNode(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		o.Spawn("a", "x", "worker", agent.Durable())
		bumpAll(o.world, "b", []string{"x"}, 1)
		o.AwaitAgent("x", "a")
		o.Kill("a")
		bumpAll(o.world, "b", []string{"x"}, 2)
		must(t, o.Node("b").Stop(t.Context(), "x"))
		time.Sleep(10 * time.Second)
		if x, listed := o.Node("c").Lookup("x"); listed {
			t.Errorf("it is listed as %+v", x)
		}
		wantError(t, o.Node("c").Deliver(within(t, time.Minute), "x", bump{}), agent.ErrUnknownName)
		o.Spawn("c", "x", "worker")
		o.Restart("a")
		o.wantWorker("a", "x", "c", 0)
	})
}

func TestOneOfManySpawnsOfADurableNameSucceeds(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		o.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: 5 * time.Millisecond})
		for range 10 {
			var spawns []func() error
			for _, on := range []string{"a", "a", "b", "c"} {
				spawns = append(spawns, background(func() error { return o.Node(on).Spawn(t.Context(), "x", "worker", agent.Durable()) }))
			}
			won := 0
			for _, result := range spawns {
				if err := result(); err == nil {
					won++
				} else {
					wantError(t, err, agent.ErrNameTaken)
				}
			}
			if won != 1 {
				t.Fatalf("%d spawns succeeded", won)
			}
			bumpAll(o.world, "b", []string{"x"}, 1)
			must(t, o.Node("c").Stop(t.Context(), "x"))
		}
		o.awaitRows(0)
	})
}

func TestADeclaredDurableAgentIsStoppedAndRemoved(t *testing.T) {
	simulateOffice(t, durableCrowd(3, "a b"), func(t *testing.T, o *office) {
		bumpAll(o.world, "b", numbered("x", 3), 1)
		o.Move("x-0", "b")
		must(t, o.Node("b").Remove(t.Context(), "x-0"))
		must(t, o.Node("b").Stop(t.Context(), "x-1"))
		o.Restart("a")
		o.wantWorker("b", "x-1", "a", 0)
		o.wantWorker("b", "x-2", "a", 1)
		o.awaitRows(2)

		o.Kill("a")
		o.forget("b", "a")
		o.wantWorker("b", "x-2", "b", 1)
		o.Restart("a")
		o.AwaitMember("a", cluster.Alive)
		o.wantWorker("a", "x-2", "b", 1)
		o.awaitRows(2)
	})
}

func TestWithdrawnAndExpiredSendsStayUnsentAfterACrash(t *testing.T) {
	simulateOffice(t, "a c", func(_ *testing.T, o *office) {
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.Spawn("c", "sink", "clerk", agent.Durable())
		o.wantLog("a", "sink", "Started")
		o.StopDatabase()
		o.Shutdown("c")
		o.post("a", "x", o.script(func(_ *clerk, ctx *agent.Context) error {
			err := ctx.Send("sink", "withdrawn")
			ctx.Withdraw("sink")
			return errors.Join(err, ctx.Send("sink", "expired", agent.Timeout(time.Second)), ctx.Send("sink", "kept"))
		}))
		time.Sleep(2 * time.Second)
		o.StartDatabase()
		o.wantLog("a", "x", "Started", "Undeliverable expired")
		time.Sleep(time.Second) // or the last reply would go to the node's next run too
		o.Restart("a")
		o.wantLog("a", "sink", "Started", "kept")
		o.wantLog("a", "x", "Started", "Undeliverable expired")
	})
}

// The receiver has stopped by the time that the sender, back at its last commit, sends again.
func TestAMessageThatWasHandledDoesNotComeBackAsUnhandled(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		o.Spawn("b", "last", "worker", agent.Durable())
		o.Spawn("a", "y", "clerk", agent.Durable())
		o.post("b", "last", nap{100 * time.Millisecond})
		o.do("a", "y", func(ctx *agent.Context) error { return ctx.Send("last", quit{}) })
		o.Await(func() error {
			if o.row("last").Incarnation != 0 {
				return errors.New("it has not stopped")
			}
			return nil
		})
		o.Restart("a")
		time.Sleep(time.Minute)
		for _, d := range o.Node("a").DeadLetters() {
			wantError(t, d.Err, agent.ErrOutcomeUnknown)
		}
	})
}

func TestClosingANodeDuringACommitCancelsBackgroundWork(t *testing.T) {
	simulateOffice(t, "a", func(t *testing.T, o *office) {
		const pause, work = 100 * time.Millisecond, 5 * time.Second
		o.Spawn("a", "x", "hooked", agent.Durable())
		o.tell("a", "x", toil{work})
		o.hooks.Store("Snapshot", func() error { time.Sleep(pause); return nil })
		o.post("a", "x", grow{})
		synctest.Wait()
		began := time.Now()
		if o.Kill("a"); time.Since(began) > 2*pause {
			t.Errorf("it waited %v for work that it had not cancelled", time.Since(began))
		}
		time.Sleep(work)
	})
}
