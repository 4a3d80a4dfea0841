package route_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
	"github.com/rove-agents/rove/society"
)

func TestAllowGoesByTheLastHopAndTheAuditFollowsAMove(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", 0, "x")
		l.set("r", route.Settings{Policy: route.RoundRobin, Targets: xy[:1], Allow: []string{"shop-*", "@a"}, Audit: true, Keep: 3})
		l.set("front", route.Settings{Policy: route.RoundRobin, Targets: []string{"r"}})
		shop := l.Probe("c", "shop-1")
		l.reaches("x", Who{})
		shop.Send("r", "who")
		shop.Expect("x")
		time.Sleep(time.Second) // the route records an outcome when it is acknowledged, which is after the reply
		shop.Send("front", "who")
		l.fails(nodetest.Expect[agent.Undeliverable](shop).Err, agent.ErrRefused, "front is not among the senders")
		l.fails(l.deliver(Job{Bad: true}), agent.ErrHandlerFailed, "secret")

		l.Move("r", "c")
		records, err := l.Node("a").RouteAudit(l.t.Context(), "r")
		l.must(err)
		var got string
		for _, r := range records {
			got += fmt.Sprintln(r.Sender, r.Type, r.Size > 0, r.Target, r.Outcome, r.Time.IsZero())
		}
		if want := "shop-1 string true x handled false\nfront string true  refused false\n@a route_test.Job true x handler failed false\n"; got != want {
			t.Errorf("the audit log is\n%s", got)
		}
		all := l.Node("c").Routes(l.t.Context())
		if got := fmt.Sprint(all); got != "[{front b round_robin 1 0 0 0 [{r true 0 1 0}] } {r c round_robin 4 1 0 0 [{x true 2 1 0}] }]" {
			t.Errorf("the routes are %s", got)
		}
	})
}

func TestCirclesAndLongChainsReturnTheMessage(t *testing.T) {
	inLab(t, func(l *lab) {
		spawn := func(name, target string) { // unlike a declaration, this is not checked
			l.Spawn("b", name, route.Kind, agent.Params(map[string]string{"Spec": `{"policy":"broadcast","targets":["` + target + `"]}`}))
		}
		spawn("r", "s")
		spawn("s", "t")
		spawn("t", "r")
		l.fails(l.deliver(Job{}), agent.ErrInvalid, "circle: r > s > t > r")

		l.sinks("c", 0, "17")
		for i := range 17 {
			spawn(strconv.Itoa(i), strconv.Itoa(i+1))
		}
		l.fails(l.Node("a").Deliver(l.t.Context(), "0", Job{}), agent.ErrInvalid, "passed 16 routes")
		if got := nodetest.Ask[string](l.Society, "a", "1", Who{}); got != "17" {
			t.Errorf("%s answered", got)
		}
	})
}

func TestADeadTargetHoldsItsSendersUpOnlyForThePatience(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", 0, "x")
		l.sinks("b", 0, "y")
		l.set("r", route.Settings{Policy: route.ByRecipient, Targets: xy, Patience: 10 * time.Second})
		client := l.Probe("a", "client")
		l.reaches("x", Who{}, route.To("x"))
		l.Partition("c")
		client.Send("r", Job{N: 1}, route.To("x"))
		client.ExpectNothing(10 * time.Second)
		l.Move("r", "a")
		back := nodetest.Expect[agent.Undeliverable](client)
		l.fails(back.Err, agent.ErrOutcomeUnknown, "route r to x")

		start := time.Now()
		l.fails(l.deliver(Job{}, route.To("x")), agent.ErrUnreachable, "route r to x")
		if l.must(l.deliver(Job{}, route.To("y"))); time.Since(start) > 2*time.Second {
			t.Errorf("that took %v", time.Since(start))
		}
		l.Heal()
		l.AwaitAgent("x", "c")
		l.reaches("x", Who{}, route.To("x"))
	})
}

func TestAFullChannelMakesTheRouteWait(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("a", 0, "x")
		l.sinks("c", time.Second, "y")
		l.set("r", route.Settings{Policy: route.Broadcast, Targets: xy})
		// The small one leaves the route unpaused, and no room in y's channel for the large one.
		l.Probe("a", "small").Send("r", Job{Load: make([]byte, 40<<10)})
		time.Sleep(100 * time.Millisecond)
		l.Probe("a", "large").Send("r", Job{Load: make([]byte, 1000<<10)})
		time.Sleep(100 * time.Millisecond)
		if s := l.status(); s.Outstanding != 2 || s.Targets[0].Handled != 2 || s.Targets[1].Outstanding != 1 {
			t.Fatalf("the status is %+v", s)
		}
		l.Move("r", "a")
		if shares := l.shares(4); shares["y"] != 2 {
			t.Errorf("the shares are %v", shares)
		}
	}, node.WithLimits(society.Limits{Channel: 1 << 20}))
}

func TestASlowTargetPausesTheRoute(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", time.Second, "x")
		l.set("r", route.Settings{Policy: route.RoundRobin, Targets: xy[:1]})
		for i := range 20 {
			l.Probe("a", "client"+strconv.Itoa(i)).Send("r", Job{Load: make([]byte, 16<<10)})
		}
		time.Sleep(500 * time.Millisecond)
		if s := l.status(); s.Outstanding == 0 || s.Outstanding > 5 {
			t.Errorf("the status is %+v", s)
		}
		l.shares(20)
	}, node.WithLimits(society.Limits{Channel: 1 << 20}))
}

func TestHeldMessagesOutlastADrainAndLearnOfARemoval(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", 2*time.Second, "x")
		l.set("r", route.Settings{Policy: route.RoundRobin, Targets: xy[:1]})
		client := l.Probe("a", "client")
		client.Send("r", Job{Bad: true})
		client.Send("r", Job{}, agent.Timeout(time.Second))
		time.Sleep(100 * time.Millisecond)
		l.must(l.Node("a").EditRoute(l.t.Context(), "r", func(s *route.Settings) error { s.Log = true; return nil }))
		l.Drain("b")
		l.fails(nodetest.Expect[agent.Undeliverable](client).Err, agent.ErrHandlerFailed, "route r to x")
		l.fails(nodetest.Expect[agent.Undeliverable](client).Err, agent.ErrExpired, "route r to x")

		client.Send("r", Job{})
		time.Sleep(100 * time.Millisecond)
		l.must(l.Node("a").Remove(l.t.Context(), "r"))
		l.fails(nodetest.Expect[agent.Undeliverable](client).Err, agent.ErrOutcomeUnknown, "r stopped")
		l.shares(1)
	})
}
