package faults

import (
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestAFrozenOwnerCommitsNothingMore(t *testing.T) {
	for _, wakes := range []string{"alone", "after the partition"} {
		officeCase(t, "it wakes "+wakes, "a b c", func(t *testing.T, o *office) {
			near := o.Probe("a", "near")
			o.Spawn("a", "x", "clerk", agent.Durable())
			o.wantLog("b", "x", "Started")
			o.Partition("a")
			near.Send("x", o.script(func(c *clerk, ctx *agent.Context) error {
				if ctx.Node() == "a" {
					<-o.gate
				}
				c.Log = append(c.Log, "on "+ctx.Node())
				return ctx.Reply(ctx.Node())
			}))
			o.tell("b", "x", "meanwhile")
			heir := o.row("x").Owner.Node

			if wakes == "alone" {
				o.open()
				o.awaitCopies(0, "a")
			}
			near.ExpectNothing(5 * time.Second)
			o.Heal()
			awaitAgreement(o.world)
			o.open()
			near.Expect(heir)
			o.awaitCopies(0, "a")
			o.wantLog("a", "x", "Started", "meanwhile", "on "+heir)
		})
	}
}

func TestAStaleCopyAnswersNoQuestion(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		near := o.Probe("a", "near")
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.wantLog("b", "x", "Started")
		o.Partition("a")
		o.tell("b", "x", "meanwhile")
		near.Send("x", readLog{})
		near.ExpectNothing(30 * time.Second)
		o.Heal()
		near.Expect(logbook{[]string{"Started", "meanwhile"}})
	})
}

func TestAnIdleCopyThatWasReplacedStops(t *testing.T) {
	simulateOffice(t, durableCrowd(3, "a b c"), func(_ *testing.T, o *office) {
		bumpAll(o.world, "b", numbered("x", 3), 1)
		o.Partition("a")
		bumpAll(o.world, "b", numbered("x", 3), 2)
		o.awaitCopies(0, "a")
	})
}

// While gossip's verdicts come one by one, either side may take itself for the larger.
// So a row may change hands once for each verdict, but never after the last.
func TestAPartitionThatSparesTheDatabaseDoesNotFlap(t *testing.T) {
	cases := []struct {
		name, nodes string
		split       func(*office)
		handovers   uint64
	}{
		{"one against one", "a b", func(o *office) { o.Partition("a") }, 1},
		{"one against two", "a b c", func(o *office) { o.Partition("a") }, 4},
		{"two against two", "a b c d", func(o *office) { o.Partition("a", "d") }, 8},
		{"each for itself", "a b c", func(o *office) { o.Partition("a"); o.Partition("b") }, 6},
		{"two lose sight of each other", "a b c", func(o *office) { o.Sever("a", "b") }, 0},
		{"the smaller side restarts", "a b c", func(o *office) { o.Partition("a"); o.Restart("a") }, 4},
	}
	for _, c := range cases {
		officeCase(t, c.name, c.nodes, func(t *testing.T, o *office) {
			count := size(80, 1300)
			nodes := o.Running()
			for i, on := range nodes {
				o.Spawn(on, "on-"+on, "worker", agent.Durable())
				o.tell(on, "on-"+on, stream{To: "on-" + nodes[(i+1)%len(nodes)], Count: count, Batch: 1, Pause: 500 * time.Millisecond})
			}
			time.Sleep(time.Second)
			c.split(o)
			time.Sleep(20 * time.Second) // for gossip's verdicts, which come one by one
			settled := o.database.Rows()
			time.Sleep(size(15*time.Second, 10*time.Minute))
			for i, r := range o.database.Rows() {
				if r.Epoch > 1+c.handovers || r.Epoch != settled[i].Epoch {
					t.Errorf("%s changed hands %d times, %d of them late", r.Name, r.Epoch-1, r.Epoch-settled[i].Epoch)
				}
			}
			o.Heal()
			for _, on := range nodes {
				o.awaitCount(on, "on-"+on, count)
			}
			awaitAgreement(o.world)
			o.awaitCopies(len(nodes), nodes...)
		})
	}
}

func TestADurableNameIsCreatedOnceAcrossAPartition(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		o.Partition("a")
		time.Sleep(15 * time.Second)
		o.Spawn("b", "x", "worker", agent.Durable())
		wantError(t, o.Node("a").Spawn(t.Context(), "x", "worker", agent.Durable()), agent.ErrNameTaken)
		o.Spawn("b", "y", "worker", agent.Durable())
		o.Spawn("a", "y", "worker") // an ordinary one, which must yield
		bumpAll(o.world, "b", []string{"x", "y"}, 1)
		o.Heal()
		awaitAgreement(o.world)
		bumpAll(o.world, "a", []string{"x", "y"}, 2)
	})
}

func TestADurableAgentThatOnlyItsDeadNodeKnewOfGetsItsMail(t *testing.T) {
	for _, how := range []string{"killed", "cut off"} {
		officeCase(t, how, "a b c", func(t *testing.T, o *office) {
			o.Spawn("a", "first", "worker", agent.Durable())
			o.setLinks(nodetest.Link{Delay: 50 * time.Millisecond})
			o.Spawn("a", "x", "worker", agent.Durable())
			if o.Partition("a"); how == "killed" {
				o.Kill("a")
			}
			if err := o.Node("b").Deliver(t.Context(), "x", bump{}); err != nil {
				t.Error("its spawn had succeeded, but:", err)
			}
		})
	}
}

// The stale copy has a committed letter, and never hears what became of it.
func TestAStaleCopySendsNothingToANamesNextBearer(t *testing.T) {
	for _, fate := range []string{"handled", "returned"} {
		officeCase(t, "the letter was "+fate, "a b c", func(t *testing.T, o *office) {
			near := o.Probe("a", "near")
			o.Spawn("a", "x", "clerk", agent.Durable())
			o.Spawn("b", "y", "clerk")
			o.AwaitAgent("y", "b")
			o.Partition("a")
			near.Send("x", o.script(func(_ *clerk, ctx *agent.Context) error { return ctx.Send("y", "letter") }))
			time.Sleep(100 * time.Millisecond)
			near.Send("x", o.script(func(_ *clerk, ctx *agent.Context) error {
				if ctx.Node() == "a" {
					<-o.gate
				}
				return nil
			}))
			if fate == "handled" {
				o.wantLog("b", "y", "Started", "letter")
				must(t, o.Node("b").Stop(t.Context(), "y"))
			} else {
				o.do("b", "y", func(ctx *agent.Context) error { time.Sleep(30 * time.Second); ctx.Stop(); return nil })
				o.wantLog("b", "x", "Started", "Undeliverable letter")
			}
			time.Sleep(2 * time.Minute) // until nothing answers for the first y
			o.Spawn("b", "y", "clerk")
			o.Heal()
			o.AwaitAgent("y", "b")
			time.Sleep(10 * time.Second)
			o.wantLog("b", "y", "Started")
		})
	}
}

// The stale copy has nothing to deliver, and its row has gone as if it had deleted it.
func TestAStaleCopyThatStopsAcknowledgesNothing(t *testing.T) {
	simulateOffice(t, "a b c", func(t *testing.T, o *office) {
		near := o.Probe("a", "near")
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.wantLog("b", "x", "Started")
		o.Partition("a")
		near.Send("x", o.script(func(_ *clerk, ctx *agent.Context) error { <-o.gate; ctx.Stop(); return nil }))
		o.wantLog("b", "x", "Started")
		must(t, o.Node("b").Stop(t.Context(), "x"))
		o.awaitRows(0)
		o.open()
		time.Sleep(time.Second)
		o.Heal()
		wantError(t, nodetest.Expect[agent.Undeliverable](near).Err, agent.ErrOutcomeUnknown)
	})
}
