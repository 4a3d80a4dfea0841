package faults

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// These are further builds of counter.
type (
	// textCounter has changed the type of a field, and does not say so.
	textCounter struct{ Count string }
	// upgradedCounter does say so.
	upgradedCounter struct{ Count string }
	botchedCounter  struct{ Count string }
)

func (*textCounter) Receive(*agent.Context, any) error    { return nil }
func (*botchedCounter) Receive(*agent.Context, any) error { return nil }
func (*botchedCounter) StateVersion() int                 { return 1 }
func (*botchedCounter) Upgrade(int, agent.OldState) error { panic("out of ink") }
func (*upgradedCounter) StateVersion() int                { return 1 }

func (c *upgradedCounter) Upgrade(_ int, old agent.OldState) error {
	var was counter
	err := old.Decode(&was)
	c.Count = strconv.Itoa(was.Count)
	return err
}

func (c *upgradedCounter) Receive(ctx *agent.Context, msg any) error {
	if _, ok := msg.(bump); !ok {
		return nil
	}
	count, _ := strconv.Atoi(c.Count)
	c.Count = strconv.Itoa(count + 1)
	return ctx.Reply(count + 1)
}

func build[T any, P interface {
	*T
	agent.Agent
}]() node.Option {
	return node.WithKinds(agent.NewKind[T, P]("counter"))
}

// awaitHalt waits until all nodes list an agent as halted, and returns why it is.
func (o *office) awaitHalt(name string) error {
	o.t.Helper()
	var a node.Agent
	o.Await(func() error {
		for _, on := range o.Running() {
			if a, _ = o.Node(on).Lookup(name); a.Status != node.Halted {
				return fmt.Errorf("%s lists %+v", on, a)
			}
		}
		return nil
	})
	return o.status(a.Node).Database.Halted[0].Err
}

func TestADurableStateChangesShape(t *testing.T) {
	simulateOffice(t, "a", func(_ *testing.T, o *office) {
		o.Spawn("a", "x", "counter", agent.Durable())
		for i, next := range []node.Option{build[newCounter](), build[counter](), build[upgradedCounter](), build[upgradedCounter]()} {
			bumpAll(o.world, "a", []string{"x"}, i+1)
			o.Restart("a", next)
		}
		bumpAll(o.world, "a", []string{"x"}, 5)
	}, build[counter]())
}

func TestAStateThatCannotBeReadHaltsItsAgentUntilABuildCan(t *testing.T) {
	cases := map[string]struct {
		writer, reader node.Option
		says           string
	}{
		"a field changed its type": {build[counter](), build[textCounter](), "Count"},
		"the upgrade panics":       {build[counter](), build[botchedCounter](), "out of ink"},
		"the state is newer":       {build[upgradedCounter](), build[counter](), "version"},
	}
	for name, c := range cases {
		for _, x := range []string{"x", "cart/x"} {
			officeCase(t, name+" of "+x, "society: s\nondemand: [{prefix: cart/, kind: counter, durable: true, idle: 1s}]\nnodes: [{name: a}]", func(t *testing.T, o *office) {
				if x == "x" {
					o.Spawn("a", x, "counter", agent.Durable())
				}
				bumpAll(o.world, "a", []string{x}, 1)
				time.Sleep(3 * time.Second)
				before := o.row(x)
				o.Restart("a", c.reader)
				b := o.Add("b", nodetest.WithoutKinds("counter"), withoutFile("s"))
				p := o.Probe("b", "p")
				p.Send(x, bump{})
				wantError(t, o.awaitHalt(x), nil, c.says)
				wantError(t, b.Restart(t.Context(), x), nil, c.says)
				wantError(t, b.Spawn(t.Context(), x, "worker", agent.Durable()), agent.ErrNameTaken)
				if state, err := b.Inspect(t.Context(), x); !bytes.Contains(state, []byte("1")) {
					t.Errorf("got %s, %v", state, err)
				}
				p.ExpectNothing(15 * time.Second)
				if after := o.row(x); after.Commits != before.Commits || !bytes.Equal(after.State, before.State) {
					t.Errorf("the row was %+v, and is %+v", before, after)
				}
				o.Restart("a", build[upgradedCounter]())
				p.Expect(2)
			}, c.writer)
		}
	}
}

func TestWaysOutOfAHalt(t *testing.T) {
	cases := map[string]struct {
		remedy func(*office)
		count  int
	}{
		"restart": {func(o *office) { must(o.t, o.Node("b").Restart(o.t.Context(), "x")) }, 2},
		"kill":    {func(o *office) { o.Kill("a") }, 2},
		"drain":   {func(o *office) { o.Drain("a") }, 2},
		"stop": {func(o *office) {
			must(o.t, o.Node("b").Stop(o.t.Context(), "x"))
			o.Spawn("b", "x", "hooked", agent.Durable())
		}, 1},
	}
	for name, c := range cases {
		officeCase(t, name, "a b", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "hooked", agent.Durable())
			bumpAll(o.world, "b", []string{"x"}, 1)
			o.hooks.Store("Restore", func() error { return errors.New("out of ink") })
			o.Restart("a")
			wantError(t, o.awaitHalt("x"), nil, "out of ink")
			o.hooks.Clear()
			c.remedy(o)
			bumpAll(o.world, "b", []string{"x"}, c.count)
			o.awaitRows(1)
			for _, on := range o.Running() {
				if halted := o.status(on).Database.Halted; len(halted) > 0 {
					t.Errorf("%s still has %v", on, halted)
				}
			}
		})
	}
}

func TestAMoveToAnOlderBuildIsRefused(t *testing.T) {
	simulateOffice(t, "old", func(t *testing.T, o *office) {
		o.Add("new", build[upgradedCounter]())
		o.Spawn("old", "x", "counter", agent.Durable())
		bumpAll(o.world, "old", []string{"x"}, 1)
		o.Move("x", "new")
		bumpAll(o.world, "old", []string{"x"}, 2)
		wantError(t, o.Node("old").Move(t.Context(), "x", "old"), agent.ErrRefused, "version")
		bumpAll(o.world, "old", []string{"x"}, 3)
	}, build[counter]())
}
