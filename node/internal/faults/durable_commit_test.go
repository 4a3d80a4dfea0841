package faults

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestNothingShowsBeforeItsCommit(t *testing.T) {
	for name, ending := range map[string]func(*office){
		"the commit is late":   func(*office) {},
		"its node dies before": func(o *office) { o.Kill("a") },
	} {
		officeCase(t, name, "a b", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "clerk", agent.Durable())
			o.Spawn("b", "victim", "worker")
			far, b := o.Probe("b", "far"), o.Node("b")
			o.wantLog("b", "x", "Started")

			o.StopDatabase()
			far.Do(func(ctx *agent.Context) error {
				defer ctx.Flush()
				return ctx.Send("x", o.script(func(_ *clerk, ctx *agent.Context) error {
					_, spawned := ctx.Spawn("child", "worker", agent.On("b"))
					_, stopped := ctx.StopAgent("victim")
					return errors.Join(ctx.Send("far", "sent"), ctx.Reply("replied"), spawned, stopped)
				}))
			})
			nothing := o.script(func(*clerk, *agent.Context) error { return nil })
			wantError(t, b.Deliver(within(t, 5*time.Second), "x", nothing), agent.ErrTimeout)
			far.ExpectNothing(5 * time.Second)
			if _, spawned := b.Lookup("child"); spawned {
				t.Error("the child was spawned before the commit")
			}
			o.wantWorker("b", "victim", "b", 0)

			ending(o)
			o.StartDatabase()
			o.wantLog("b", "x", "Started", "Response <nil> <nil>", "Response <nil> <nil>")
			var got []string
			for range 3 {
				got = append(got, entryFor(nodetest.Expect[any](far)))
			}
			// The acknowledgement may overtake the messages that it was committed with.
			if i := slices.Index(got, "Response <nil> <nil>"); i < 0 || !slices.Equal(slices.Delete(got, i, i+1), []string{"sent", "replied"}) {
				t.Errorf("got %q", got)
			}
			far.ExpectNothing(5 * time.Second)
		})
	}
}

func TestNothingShowsOnTheSameNodeBeforeItsCommit(t *testing.T) {
	simulateOffice(t, "a", func(t *testing.T, o *office) {
		near := o.Probe("a", "near")
		o.Spawn("a", "x", "clerk", agent.Durable(), agent.Params(clerk{Witness: "near"}))
		near.Expect("Started")
		o.StopDatabase()
		wantError(t, o.Node("a").Deliver(within(t, 10*time.Second), "x", "one"), agent.ErrTimeout)
		near.ExpectNothing(0)
		o.StartDatabase()
		near.Expect("one")
	})
}

func TestOneCommitCoversManyMessagesAndAgents(t *testing.T) {
	const agents, each = 50, 100
	simulateOffice(t, durableCrowd(agents, "a b"), func(t *testing.T, o *office) {
		names := numbered("x", agents)
		bumpAll(o.world, "b", names, 1)
		o.StopDatabase()
		before := o.status("a").Database
		for _, name := range names {
			for n := range each {
				o.post("b", name, item{N: n + 1})
			}
		}
		time.Sleep(time.Second)
		o.StartDatabase()
		time.Sleep(5 * time.Second)
		after := o.status("a").Database
		commits, transactions := after.Commits-before.Commits, after.Transactions-before.Transactions
		if commits > agents*each/10 || transactions >= commits {
			t.Errorf("%d messages took %d commits in %d transactions", agents*each, commits, transactions)
		}
		bumpAll(o.world, "b", names, each+2)
	})
}

// written returns about how many bytes of a row step changes.
func (o *office) written(name string, step func()) (total int) {
	before := o.row(name)
	step()
	synctest.Wait()
	after := o.row(name)
	kept := len(before.Changes)
	if !bytes.Equal(before.Image, after.Image) || len(after.Changes) < kept {
		total, kept = len(after.Image), 0
	}
	if !bytes.Equal(before.State, after.State) {
		total += len(after.State)
	}
	for _, change := range after.Changes[kept:] {
		total += len(change)
	}
	return total
}

func TestACommitCostsWhatHasChanged(t *testing.T) {
	count := size(500, 5000)
	each := func(o *office, f func(ctx *agent.Context, name string) error) {
		o.do("a", "x", func(ctx *agent.Context) (err error) {
			for _, name := range numbered("peer", count) {
				err = errors.Join(err, f(ctx, name))
			}
			return err
		})
	}
	peers := func(o *office) {
		for _, name := range numbered("peer", count) {
			o.Spawn("a", name, "worker")
		}
	}
	idle := func(*agent.Context) error { return nil }
	cases := map[string]struct {
		load func(*office)
		step func(*agent.Context) error
	}{
		"a long outbox": {
			func(o *office) {
				each(o, func(ctx *agent.Context, _ string) error { return ctx.Send("sink", grow{1 << 10}) })
			},
			func(ctx *agent.Context) error { return ctx.Send("sink", grow{}) },
		},
		"many timers": {
			func(o *office) {
				each(o, func(ctx *agent.Context, name string) error { ctx.After(time.Hour, name); return nil })
			},
			func(ctx *agent.Context) error { ctx.After(time.Hour, "more"); return nil },
		},
		"many senders": {func(o *office) {
			peers(o)
			for _, name := range numbered("peer", count) {
				o.tell("a", name, stream{To: "x", Count: 1, Batch: 1})
			}
		}, idle},
		"many receivers": {func(o *office) {
			peers(o)
			each(o, func(ctx *agent.Context, name string) error { return ctx.Send(name, grow{}) })
		}, func(ctx *agent.Context) error { return ctx.Send("peer-0", grow{}) }},
		"many watches": {func(o *office) {
			peers(o)
			each(o, func(ctx *agent.Context, name string) error { ctx.Watch(name); return nil })
		}, idle},
	}
	for name, c := range cases {
		officeCase(t, name, "a", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "clerk", agent.Durable())
			o.Spawn("a", "sink", "worker")
			o.post("a", "sink", block{})
			c.load(o)
			time.Sleep(time.Second)
			const steps = 200
			total := 0
			for range steps {
				total += o.written("x", func() { o.do("a", "x", c.step) })
			}
			if total/steps > 1000 {
				t.Errorf("a commit wrote %d bytes on average, beside an image of %d", total/steps, len(o.row("x").Image))
			}
		})
	}
}

func TestARowShrinksWhenItsOutboxEmpties(t *testing.T) {
	simulateOffice(t, "a b", func(t *testing.T, o *office) {
		o.Spawn("a", "x", "worker", agent.Durable())
		o.Spawn("b", "sink", "worker")
		o.post("b", "sink", block{})
		o.tell("a", "x", stream{To: "sink", Count: 1000, Size: 200, Batch: 10, Pause: time.Millisecond})
		time.Sleep(2 * time.Second)
		o.Restart("a") // from an image and its changes
		o.open()
		o.awaitCount("b", "sink", 1000)
		time.Sleep(5 * time.Second)
		if r := o.row("x"); len(r.Image) > 1000 || len(r.Changes) > 0 {
			t.Errorf("the image has %d bytes and %d changes", len(r.Image), len(r.Changes))
		}
		commits := o.row("x").Commits
		time.Sleep(10 * time.Second)
		if idle := o.row("x").Commits - commits; idle > 0 {
			t.Errorf("an idle agent committed %d times", idle)
		}
	})
}
