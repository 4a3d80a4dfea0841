package faults

import (
	"fmt"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

const (
	idleTime = 2 * time.Second
	shop     = `
society: shop
ondemand:
  - {prefix: page/, kind: worker}
  - {prefix: cart/, kind: worker, durable: true, idle: 2s}
  - {prefix: order/, kind: clerk, durable: true, idle: 2s}
nodes: [{name: a}, {name: b}, {name: c}]`
)

// awaitPutAway waits until no node runs a durable agent or lists a name with the prefix.
func (o *office) awaitPutAway(prefix string) {
	o.t.Helper()
	o.awaitCopies(0, o.Running()...)
	o.Await(func() error {
		for _, on := range o.Running() {
			if listed := o.Node(on).Agents(prefix); len(listed) > 0 {
				return fmt.Errorf("%s lists %d, such as %+v", on, len(listed), listed[0])
			}
		}
		return nil
	})
}

func TestFirstMessagesFromAllNodesStartOneAgent(t *testing.T) {
	for _, prefix := range []string{"page/", "cart/"} {
		officeCase(t, prefix, shop, func(t *testing.T, o *office) {
			const each = 5
			names := numbered(prefix+"x", size(30, 1000))
			o.forbidOverlap()
			o.setLinks(nodetest.Link{Delay: time.Millisecond, Jitter: 5 * time.Millisecond})
			o.Add("guest", withoutFile("shop"))
			for n := range each {
				for _, name := range names {
					for _, from := range o.Running() {
						o.post(from, name, item{N: n + 1})
					}
				}
			}
			hosts := map[string]bool{}
			for _, name := range names {
				o.awaitCount("guest", name, 4*each)
				hosts[o.tally("a", name).Node] = true
			}
			if len(hosts) < 3 {
				t.Errorf("they run only on %v", hosts)
			}
			wantError(t, o.Node("a").Deliver(t.Context(), prefix, bump{}), nil)
		})
	}
}

func TestAnIdleAgentIsPutAwayAndLeavesNothingInMemory(t *testing.T) {
	simulateOffice(t, shop, func(t *testing.T, o *office) {
		names := numbered("cart/x", size(100, 5000))
		bumpAll(o.world, "a", append(names, "page/home"), 1)
		o.awaitPutAway("cart/")
		bumpAll(o.world, "b", append(names, "page/home"), 2)
		o.awaitPutAway("cart/")
		o.Timeout = 20 * time.Minute
		o.Await(func() error {
			time.Sleep(10 * time.Second)
			for _, on := range o.Running() {
				if u := o.status(on).Transport; max(u.Endpoints, u.DestinationQueues, u.Backlogs, u.Cursors) > 10 {
					return fmt.Errorf("%s holds %+v", on, u)
				}
			}
			return nil
		})
		bumpAll(o.world, "a", names, 3)
	})
}

func TestAnAgentThatIsPutAwayWakesForItsTimers(t *testing.T) {
	for name, meanwhile := range map[string]func(o *office, host string){
		"nothing happens": func(*office, string) {},
		"its node dies":   func(o *office, host string) { o.Kill(host) },
		"all restart": func(o *office, _ string) {
			for _, name := range o.Running() {
				o.Kill(name)
			}
			o.Restart("c")
		},
	} {
		officeCase(t, name, shop, func(t *testing.T, o *office) {
			began, rang := time.Now(), make(chan time.Duration, 10)
			ring := o.script(func(*clerk, *agent.Context) error { rang <- time.Since(began); return nil })
			dues := []time.Duration{20 * time.Second, 21 * time.Second, 30 * time.Second}
			o.do("a", "order/1", func(ctx *agent.Context) error {
				for _, due := range dues {
					ctx.After(due, ring)
				}
				return nil
			})
			host := o.row("order/1").Owner.Node
			o.awaitPutAway("order/")
			meanwhile(o, host)
			time.Sleep(time.Until(began.Add(35 * time.Second)))
			if len(rang) != len(dues) {
				t.Fatalf("%d timers rang", len(rang))
			}
			for _, due := range dues {
				if at := <-rang; at < due || at > due+time.Second {
					t.Errorf("a timer for %v rang after %v", due, at)
				}
			}
			o.awaitPutAway("order/")
			o.wantLog(o.Running()[0], "order/1", "Started")
		})
	}
}

func TestMailRacesThePuttingAway(t *testing.T) {
	simulateOffice(t, shop, func(t *testing.T, o *office) {
		const rounds = 8
		o.setLinks(nodetest.Link{Delay: 2 * time.Millisecond, Jitter: 2 * time.Millisecond})
		var slowest time.Duration
		var askers []func() error
		took := make([]time.Duration, 30)
		for i, name := range numbered("cart/x", len(took)) {
			askers = append(askers, background(func() error {
				for want := 1; want <= rounds; want++ {
					began := time.Now()
					if got, err := node.Ask[int](within(t, time.Minute), o.Node(o.Running()[i%3]), name, bump{}); got != want {
						return fmt.Errorf("ask %d of %s gave %d, %w", want, name, got, err)
					}
					took[i] = max(took[i], time.Since(began))
					time.Sleep(idleTime + time.Duration(i-20)*time.Millisecond/2)
				}
				return nil
			}))
		}
		for i, result := range askers {
			must(t, result())
			slowest = max(slowest, took[i])
		}
		if slowest > 450*time.Millisecond { // a sender may have to probe once
			t.Errorf("an ask took %v", slowest)
		}
	})
}

func TestAnAgentWithWorkInHandIsNotPutAway(t *testing.T) {
	simulateOffice(t, shop, func(t *testing.T, o *office) {
		server := o.Probe("a", "server")
		o.Spawn("a", "sink", "worker")
		o.post("a", "sink", block{})
		o.tell("a", "cart/1", stream{To: "sink", Count: 3, Batch: 3})
		o.tell("a", "cart/2", toil{10 * time.Second})
		o.do("a", "order/1", func(ctx *agent.Context) error { ctx.Watch("server"); return nil })
		o.do("a", "order/2", func(ctx *agent.Context) error { _, err := ctx.Request("server", "question", time.Hour); return err })
		server.Expect("question")
		time.Sleep(15 * time.Second)
		o.open()
		server.Reply("answer")
		must(t, o.Node("a").Stop(t.Context(), "server"))
		o.awaitPutAway("order/")
		o.awaitCount("a", "sink", 3)
		o.wantLog("a", "order/1", "Started", "Terminated server")
		o.wantLog("a", "order/2", "Started", "Response answer <nil>")
		if got := o.tally("a", "cart/2").Toiled; got != "done" {
			t.Errorf("the background work is %q", got)
		}
	})
}
