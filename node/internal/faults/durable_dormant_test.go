package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestAnOnDemandAgentOutlivesItsNode(t *testing.T) {
	ends := map[string]func(*nodetest.Society, string){
		"kill": (*nodetest.Society).Kill, "shutdown": (*nodetest.Society).Shutdown, "drain": (*nodetest.Society).Drain,
	}
	for how, end := range ends {
		officeCase(t, how, shop, func(t *testing.T, o *office) {
			names := numbered("cart/x", 12)
			bumpAll(o.world, "c", names, 1)
			o.AwaitAgent(names[0], o.row(names[0]).Owner.Node)
			host := o.row(names[0]).Owner.Node
			end(o.Society, host)
			from := o.Running()[0]
			bumpAll(o.world, from, names, 2)
			o.awaitCopies(0, o.Running()...)
			began := time.Now()
			bumpAll(o.world, from, names, 3)
			if took := time.Since(began); took > time.Second {
				t.Errorf("waking them took %v", took)
			}
			o.awaitPutAway("cart/")
			o.Restart(host)
			bumpAll(o.world, host, names, 4)
		})
	}
}

func TestOrdersForAnAgentThatIsPutAway(t *testing.T) {
	simulateOffice(t, shop, func(t *testing.T, o *office) {
		guest, watcher := o.Add("guest", withoutFile("shop")), o.Probe("a", "watcher")
		o.tell("guest", "order/1", "one")
		watcher.Watch("order/1")
		o.awaitPutAway("order/")
		epoch := o.row("order/1").Epoch
		state, err := guest.Inspect(t.Context(), "order/1")
		if !strings.Contains(string(state), `["Started","one"]`) || o.row("order/1").Epoch != epoch {
			t.Errorf("got %s, %v, or it woke", state, err)
		}
		_, err = guest.Inspect(t.Context(), "order/2")
		wantError(t, err, agent.ErrUnknownName)
		wantError(t, guest.Stop(t.Context(), "order/2"), agent.ErrUnknownName)
		wantError(t, guest.Spawn(t.Context(), "order/1", "clerk", agent.Durable()), agent.ErrNameTaken)
		wantError(t, guest.Spawn(t.Context(), "order/1", "clerk"), nil)
		watcher.ExpectNothing(0)

		must(t, guest.Stop(t.Context(), "order/1"))
		watcher.Expect(agent.Terminated{Name: "order/1"})
		o.awaitRows(0)
		o.wantLog("guest", "order/1", "Started")
	})
}

func TestAnOrdinaryOnDemandAgentStartsAfresh(t *testing.T) {
	for name, end := range map[string]func(o *office, host string){
		"it stops itself":       func(o *office, host string) { o.tell(host, "page/1", quit{}) },
		"its node restarts":     func(o *office, host string) { o.Restart(host) },
		"its node is forgotten": func(o *office, host string) { o.Kill(host); o.forget(o.Running()[0], host) },
	} {
		officeCase(t, name, shop, func(_ *testing.T, o *office) {
			bumpAll(o.world, "a", []string{"page/1"}, 1)
			host := o.tally("a", "page/1").Node
			o.AwaitAgent("page/1", host)
			time.Sleep(time.Second)
			end(o, host)
			time.Sleep(time.Second)
			bumpAll(o.world, o.Running()[0], []string{"page/1"}, 1)
		})
	}
}
