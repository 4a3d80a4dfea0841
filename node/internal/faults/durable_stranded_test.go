package faults

import (
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/internal/vault"
	"github.com/rove-agents/rove/node/nodetest"
)

// setAlarms gives each agent a timer, and returns the count of those that have fired.
func (o *office) setAlarms(after time.Duration, names ...string) *atomic.Int64 {
	fired := new(atomic.Int64)
	ring := o.script(func(*clerk, *agent.Context) error { fired.Add(1); return nil })
	set := o.script(func(_ *clerk, ctx *agent.Context) error { ctx.After(after, ring); return nil })
	for _, name := range names {
		must(o.t, o.Node("a").Send(o.t.Context(), name, set))
	}
	time.Sleep(time.Second)
	return fired
}

func TestANodeThatCannotReachTheDatabaseHoldsUpNoOnDemandAgent(t *testing.T) {
	simulateOffice(t, shop, func(t *testing.T, o *office) {
		fired := o.setAlarms(time.Minute, numbered("order/x", 12)...)
		o.awaitPutAway("order/")
		closed := vault.NewMemory(clock.System{}, 99)
		closed.SetAway(errors.New("the password is refused"))
		o.Restart("c", func(s *setup.Options) { s.Database = closed })
		if time.Sleep(70 * time.Second); fired.Load() != 12 {
			t.Errorf("%d timers of 12 have fired", fired.Load())
		}
		bumpAll(o.world, "a", numbered("cart/x", 12), 1)
	})
}

func TestAgentsThatNoNodeCanRunHoldUpNoOtherTimer(t *testing.T) {
	const file = `
society: shop
ondemand:
  - {prefix: order/, kind: clerk, durable: true, idle: 2s}
  - {prefix: gpu/, kind: clerk, durable: true, idle: 2s, requires: {gpu: y}}
nodes: [{name: a}, {name: b, labels: {gpu: y}}]`
	simulateOffice(t, file, func(t *testing.T, o *office) {
		o.setAlarms(20*time.Second, numbered("gpu/x", size(10, 4100))...) // more than one survey takes
		fired := o.setAlarms(25*time.Second, "order/1")
		o.awaitPutAway("")
		o.Kill("b")
		if time.Sleep(30 * time.Second); fired.Load() != 1 {
			t.Errorf("the timer has fired %d times", fired.Load())
		}
		if halted := o.status("a").Database.Halted; len(halted) == 0 || !strings.Contains(halted[0].Err.Error(), "no live node") {
			t.Errorf("the status lists %v", halted)
		}
	})
}

func TestAnAgentThatNoNodeCanRunCanBeInspectedAndStopped(t *testing.T) {
	simulateOffice(t, "a", func(t *testing.T, o *office) {
		b := o.Add("b", nodetest.WithoutKinds("clerk"))
		o.Spawn("a", "x", "clerk", agent.Durable())
		o.wantLog("b", "x", "Started")
		o.Shutdown("a")
		time.Sleep(5 * time.Second)
		if state, err := b.Inspect(t.Context(), "x"); !strings.Contains(string(state), "Started") {
			t.Errorf("its state is %s (%v)", state, err)
		}
		wantError(t, b.Restart(t.Context(), "x"), agent.ErrRefused, "no live node")
		must(t, b.Stop(t.Context(), "x"))
		o.awaitRows(0)
	})
}

func TestAnAgentThatIsPutAwayKeepsItsNameAndOutlivesItsRule(t *testing.T) {
	const file = "society: shop\nondemand: [{prefix: order/, kind: clerk, durable: true, idle: 2s}]\nnodes: [{name: a}]"
	simulateOffice(t, file, func(t *testing.T, o *office) {
		o.tell("a", "order/1", "one")
		o.awaitPutAway("")
		_, err := o.tryEdit("a", "a", "add agent:order/1 {kind: worker}")
		if err == nil || !strings.Contains(err.Error(), "the database has an agent of that name") {
			t.Errorf("declaring another gave %v", err)
		}
		o.edit("a", "a", "remove rule:order/")
		if state, err := o.Node("a").Inspect(t.Context(), "order/1"); !strings.Contains(string(state), "one") {
			t.Errorf("its state is %s (%v)", state, err)
		}
		must(t, o.Node("a").Stop(t.Context(), "order/1"))
		o.awaitRows(0)
	})
}

func TestADrainPassesOverAnAgentThatIsBeingPutAway(t *testing.T) {
	simulateOffice(t, strings.Replace(shop, ", {name: c}", "", 1), func(t *testing.T, o *office) {
		o.tell("a", "cart/1", nap{})
		owner := o.Node(o.row("cart/1").Owner.Node)
		time.Sleep(idleTime - 100*time.Millisecond)
		o.StopDatabase()
		time.Sleep(150 * time.Millisecond)
		drained := background(func() error { return owner.Evacuate(t.Context()) })
		time.Sleep(20 * time.Millisecond)
		o.StartDatabase()
		must(t, drained())
	})
}

func TestALowerLimitSparesAStateThatIsStoredAlready(t *testing.T) {
	simulateOffice(t, "society: shop\nnodes: [{name: a}]", func(t *testing.T, o *office) {
		o.Spawn("a", "x", "clerk", agent.Durable())
		resize := func(bytes int) error {
			return o.Node("a").Deliver(t.Context(), "x", o.script(func(c *clerk, _ *agent.Context) error {
				c.Ballast = make([]byte, bytes)
				return nil
			}))
		}
		must(t, resize(200<<10))
		o.edit("a", "a", "patch limits: {message: 64KiB}")
		must(t, resize(199<<10))
		wantError(t, resize(300<<10), agent.ErrTooBig)
	})
}

func TestAnEditStartsNoSecondCopyOfAnAgentThatIsOutOfReach(t *testing.T) {
	simulate(t, "society: shop\nnodes: [{name: a, agents: [{name: x, kind: worker}]}, {name: b}]", func(t *testing.T, w *world) {
		w.forbidOverlap()
		w.Move("x", "b")
		w.tell("a", "x", nap{})
		w.Partition("b")
		w.Restart("a")
		for _, edit := range []string{"patch agent:x {params: {Ballast: AAAA}}", "remove agent:x"} {
			if _, err := w.tryEdit("a", "a", edit); err == nil || !strings.Contains(err.Error(), "cannot be reached") {
				t.Errorf("%s gave %v", edit, err)
			}
		}
		w.Heal()
		w.AwaitAgent("x", "b")
		w.wantWorker("a", "x", "b", 1)
	})
}
