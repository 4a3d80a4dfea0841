package faults

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/nodetest"
)

// durableSteps start to move x from a to b, and return at a moment of that.
var durableSteps = map[string]func(o *office, begin func()){
	"the source commits": func(o *office, begin func()) { o.StopDatabase(); begin(); time.Sleep(300 * time.Millisecond) },
	"the offer travels":  func(o *office, begin func()) { begin(); o.awaitStep("a", "b to restore it") },
	"the target restores": func(o *office, begin func()) {
		restoring := make(chan struct{})
		o.hooks.Store("Restore", func() error { o.hooks.Clear(); close(restoring); time.Sleep(500 * time.Millisecond); return nil })
		begin()
		<-restoring
	},
	"the target claims": func(o *office, begin func()) {
		o.hooks.Store("Restore", func() error { o.hooks.Clear(); o.StopDatabase(); return nil })
		begin()
		o.awaitDatabase("b", "away")
	},
	"the answer travels": func(o *office, begin func()) { begin(); o.AwaitAgent("x", "b", "b") },
}

func TestADurableMoveIsStruckAtEachStep(t *testing.T) {
	blows := map[string]func(*office){
		"a dies":           func(o *office) { o.Kill("a") },
		"b dies":           func(o *office) { o.Kill("b") },
		"both restart":     func(o *office) { o.Kill("b"); o.Restart("a"); o.Restart("b") },
		"a is cut off":     func(o *office) { o.Partition("a") },
		"b is cut off":     func(o *office) { o.Partition("b") },
		"they are severed": func(o *office) { o.Sever("a", "b") },
		"time runs out":    func(*office) { time.Sleep(3 * time.Second) },
	}
	for step, reach := range durableSteps {
		for blow, strike := range blows {
			if !long && !strings.HasSuffix(blow, "dies") && blow != "time runs out" {
				continue
			}
			officeCase(t, blow+" while "+step, "a b c", func(t *testing.T, o *office) {
				const count = 20
				o.Spawn("a", "x", "hooked", agent.Durable())
				o.Spawn("c", "peer", "worker")
				o.tell("c", "x", stream{To: "peer", Count: count, Batch: 1, Pause: 50 * time.Millisecond})
				o.tell("c", "peer", stream{To: "x", Count: count, Batch: 1, Pause: 50 * time.Millisecond})
				o.setLinks(nodetest.Link{Delay: 60 * time.Millisecond})
				var result func() error
				reach(o, func() {
					c, ctx := o.Node("c"), within(t, 3*time.Second)
					result = background(func() error { return c.Move(ctx, "x", "b") })
				})
				strike(o)
				o.StartDatabase()
				t.Log("the move gave ", result())
				o.awaitCount("c", "x", count)
				o.awaitCount("c", "peer", count)
				o.Heal()
				o.awaitNoMoves()
				awaitAgreement(o.world)
				o.awaitCopies(1, o.Running()...)
				o.AwaitAgent("x", o.row("x").Owner.Node)
				o.Move("x", "c")
				o.wantWorker("c", "x", "c", count)
			})
		}
	}
}

func TestADurableAgentRunsOnAfterAMoveThatFails(t *testing.T) {
	cases := map[string]struct {
		hinder func(*office)
		says   string
	}{
		"the kind is missing": {func(o *office) { o.Restart("b", nodetest.WithoutKinds("hooked")) }, "no kind"},
		"Restore fails": {func(o *office) {
			o.hooks.Store("Restore", func() error { o.hooks.Clear(); return errors.New("out of ink") })
		}, "out of ink"},
		"Restore hangs": {func(o *office) {
			o.hooks.Store("Restore", func() error { o.hooks.Clear(); return o.hang() })
		}, "restore"},
		"its handler hangs":    {func(o *office) { o.post("a", "x", block{}); time.Sleep(time.Second) }, "handler"},
		"the database is away": {func(o *office) { o.StopDatabase() }, "commit"},
	}
	for name, c := range cases {
		officeCase(t, name, "a b", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "hooked", agent.Durable())
			bumpAll(o.world, "a", []string{"x"}, 1)
			c.hinder(o)
			wantError(t, o.Node("a").Move(within(t, 3*time.Second), "x", "b"), nil, c.says)
			o.open()
			o.StartDatabase()
			time.Sleep(2 * time.Second)
			o.wantWorker("b", "x", "a", 1)
			o.awaitNoMoves()
			o.awaitCopies(0, "b")
		})
	}
}

func TestADurableAgentHearsOfEachMoveAndRestartOnce(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.Move("x", "b")
		log := []string{"Started", "Moved to b"}
		for _, to := range []string{"c", "c", "nowhere"} {
			o.do("a", "x", func(ctx *agent.Context) error { ctx.MoveTo(to); return nil })
			time.Sleep(time.Second)
		}
		must(t, o.Node("a").Restart(t.Context(), "x"))
		log = append(log, "Moved to c", "MoveFailed", "Restarted")
		o.wantLog("a", "x", log...)
		o.Kill("c")
		o.wantLog("a", "x", log...)
	})
}

func TestAWishToMoveOutlivesACrash(t *testing.T) {
	simulateOffice(t, "a b c", func(_ *testing.T, o *office) {
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.Sever("a", "c")
		o.do("b", "x", func(ctx *agent.Context) error { ctx.MoveTo("c"); return nil })
		o.Kill("a")
		o.wantLog("b", "x", "Started", "Moved to c")
		o.AwaitAgent("x", "c")
	})
}

func TestADurableReceiverAndItsSendersMoveAHundredTimes(t *testing.T) {
	simulateOffice(t, "a b c", func(_ *testing.T, o *office) {
		nodes, count := o.Running(), size(300, 5000)
		o.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: time.Millisecond})
		o.Spawn("a", "x", "worker", agent.Durable())
		for _, on := range nodes {
			o.Spawn(on, "from-"+on, "worker", agent.Durable())
			o.tell(on, "from-"+on, stream{To: "x", Count: count, Batch: count / 100, Pause: 10 * time.Millisecond})
		}
		for i := range 100 {
			o.Move("x", nodes[(i+1)%3])
			o.Move("from-"+nodes[i%3], nodes[i/3%3])
		}
		o.awaitCount("a", "x", 3*count)
		for _, on := range nodes {
			o.tally("a", "from-"+on)
		}
	})
}

func TestDurableAgentsOutlastADrainThatIsCutShort(t *testing.T) {
	count := size(100, 5000)
	for _, victim := range []string{"a", "b"} {
		officeCase(t, fmt.Sprint(victim, " dies"), durableCrowd(count, "a b c"), func(t *testing.T, o *office) {
			bumpAll(o.world, "c", numbered("x", count), 1)
			o.setLinks(nodetest.Link{Delay: 20 * time.Millisecond})
			drained := drainInBackground(o.world, "c", "a")
			o.awaitStep("a", "b to restore it")
			o.Kill(victim)
			if err := drained(); err != nil && (victim != "a" || !strings.Contains(err.Error(), "failed")) {
				t.Error(err)
			}
			o.setLinks(nodetest.Link{})
			bumpAll(o.world, "c", numbered("x", count), 2)
		})
	}
}

// The claim is granted, since by then the target has put the agent away.
func TestAClaimToCallOffAMoveLandsAfterTheMoveHasEnded(t *testing.T) {
	file := strings.Replace(shop, "cart/, kind: worker", "cart/, kind: hooked", 1)
	simulateOffice(t, file, func(t *testing.T, o *office) {
		o.tell("a", "cart/x", bump{})
		o.Move("cart/x", "a")
		o.hooks.Store("Restore", func() error { o.hooks.Clear(); o.Partition("a"); return nil })
		a, ctx := o.Node("a"), within(t, idleTime+time.Second)
		result := background(func() error { return a.Move(ctx, "cart/x", "b") })
		o.database.BeforeClaim(func(by vault.Owner) {
			if by.Node == "a" {
				<-o.gate
			}
		})
		t.Log("the move gave ", result())
		o.Heal()
		o.awaitNoMoves()
		o.open()

		time.Sleep(time.Minute)
		if owner := o.row("cart/x").Owner.Node; owner != "" {
			t.Errorf("its row belongs to %s, where it would get no timers", owner)
		}
		bumpAll(o.world, "c", []string{"cart/x"}, 2)
	})
}
