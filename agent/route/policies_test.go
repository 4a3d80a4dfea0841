package route_test

import (
	"errors"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
)

var xy = []string{"x", "y"}

func TestRecipientTypeAndKeyChooseOrReturnTheMessage(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", 0, "x", "y", "z")
		l.set("r", route.Settings{Policy: route.ByRecipient, Targets: xy})
		l.reaches("y", Who{}, route.To("y"))
		l.fails(l.deliver(Who{}, route.To("z")), agent.ErrUnknownName, `route r: "z" is not one of its targets`)
		l.fails(l.deliver(Who{}), agent.ErrUnknownName, "names no recipient")
		l.fails(l.deliver(Job{Bad: true}, route.To("x")), agent.ErrHandlerFailed, "route r to x: x failed")

		l.set("r", route.Settings{Policy: route.ByType, Types: map[string]string{"Who": "x", "route_test.Who": "y", "Job": "x"}})
		l.reaches("y", Who{})
		l.must(l.deliver(Job{}))
		l.fails(l.deliver("text"), agent.ErrUnknownName, "no target takes a string")
		l.must(l.Node("c").EditRoute(l.t.Context(), "r", func(s *route.Settings) error { s.Default = "z"; return nil }))
		l.reaches("z", "text")

		l.set("r", route.Settings{Policy: route.ByKey, Targets: xy, Field: "customer.account_id"})
		for id := range 8 {
			owner, err := node.Ask[string](l.t.Context(), l.Node("a"), "r", "text", route.Key(strconv.Itoa(id)))
			l.must(err)
			l.reaches(owner, Who{&Customer{id}})
		}
		l.fails(l.deliver(Who{}), agent.ErrUnknownName, "no key in a field customer.account_id")
		l.set("r", route.Settings{Policy: route.ByKey, Targets: xy, Field: "Customer"})
		l.fails(l.deliver(Who{&Customer{}}), agent.ErrInvalid, "not text, a number or bytes")

		l.set("r", route.Settings{Policy: route.RoundRobin})
		l.fails(l.deliver(Who{}), agent.ErrUnknownName, "it has no targets")
		l.set("r", route.Settings{Policy: route.RoundRobin, Targets: []string{"nobody"}})
		l.fails(l.deliver(Who{}), agent.ErrUnknownName, `no agent is named "nobody"`)
	})
}

func TestRoundRobinPassesOverWhatItCannotReach(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("a", 0, "x", "y")
		l.sinks("c", 0, "z")
		l.set("r", route.Settings{Policy: route.RoundRobin, Targets: []string{"x", "nobody", "y", "z"}})
		for want := range strings.FieldsSeq("x y z x") {
			l.reaches(want, Who{})
		}
		l.Kill("c")
		l.AwaitMember("c", cluster.Failed)
		for want := range strings.FieldsSeq("y x y") {
			l.reaches(want, Who{})
		}
	})
}

func TestLeastLoadedSparesASlowTargetInABurst(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("c", 50*time.Millisecond, "x")
		l.sinks("c", time.Millisecond, "y")
		l.set("r", route.Settings{Policy: route.LeastLoaded, Targets: xy, Credit: 4})
		for n := range 300 {
			l.send(Job{N: n})
		}
		if shares := l.shares(300); shares["x"] == 0 || shares["x"] > 30 {
			t.Errorf("the shares are %v", shares)
		}
	})
}

func TestLeastLoadedEvensOutQueues(t *testing.T) {
	inLab(t, func(l *lab) {
		for _, name := range xy {
			l.Spawn("c", name, queue.Kind)
			l.AwaitAgent(name, "c")
		}
		l.set("r", route.Settings{Policy: route.LeastLoaded, Targets: xy})
		for range 40 {
			l.must(l.Node("a").Deliver(l.t.Context(), "x", Job{}))
		}
		for range 99 {
			l.send(Job{})
		}
		l.must(l.deliver(Job{}))
		if s := l.status(); s.Targets[0].Handled != 30 || s.Targets[1].Handled != 70 {
			t.Errorf("the status is %+v", s)
		}
	})
}

func TestBroadcastEndsWhenAllHaveHandledIt(t *testing.T) {
	inLab(t, func(l *lab) {
		l.sinks("a", 0, "x")
		l.sinks("c", time.Second, "y")
		l.set("r", route.Settings{Policy: route.Broadcast, Targets: xy})
		if l.must(l.deliver(Job{})); len(l.handled()) != 2 {
			t.Errorf("handled %v", l.handled())
		}
		l.set("r", route.Settings{Policy: route.Broadcast, Targets: []string{"nobody", "x"}})
		if l.fails(l.deliver(Job{}), agent.ErrUnknownName, "route r to nobody"); len(l.handled()) != 3 {
			t.Errorf("handled %v", l.handled())
		}
	})
}

func TestAFunctionFailsOnlyItsMessage(t *testing.T) {
	choose := func(m route.Message, targets []string) ([]string, error) {
		switch targets[0] = "spoilt"; m.Value {
		case "panic":
			panic("oh")
		case "exit":
			runtime.Goexit()
		case "error":
			return nil, errors.New("no")
		}
		return strings.Fields(m.Value.(string)), nil
	}
	inLab(t, func(l *lab) {
		l.sinks("c", 0, "x", "y", "z")
		l.set("r", route.Settings{Policy: route.ByFunc, Func: "f", Targets: xy})
		l.fails(l.deliver("panic"), agent.ErrHandlerFailed, "oh")
		l.fails(l.deliver("exit"), agent.ErrHandlerFailed, "ended its goroutine")
		l.fails(l.deliver("error"), agent.ErrHandlerFailed, "function f: no")
		l.fails(l.deliver("x z"), agent.ErrUnknownName, `chose "z"`)
		l.fails(l.deliver(""), agent.ErrUnknownName, "chose no target")
		l.reaches("x", "x x")
		if s := l.status(); s.Taken != 6 || s.Unrouted != 5 {
			t.Errorf("the status is %+v", s)
		}
		if err := l.Node("a").SetRoute(l.t.Context(), "r", route.Settings{Policy: route.ByFunc, Func: "g"}); err == nil {
			t.Error("a function that is not registered was accepted")
		}
	}, node.WithRouteFunc("f", choose))
}

func TestANewTargetTakesOnlyItsShareOfKeysAndKeepsTheirOrder(t *testing.T) {
	inLab(t, func(l *lab) {
		const keys = 300
		l.sinks("c", 10*time.Millisecond, "x", "y")
		l.sinks("c", 0, "z")
		for n, targets := range [][]string{xy, {"z", "y", "x"}} {
			l.set("r", route.Settings{Policy: route.ByKey, Targets: targets, Field: "Key"})
			for key := range keys {
				l.send(Job{Key: strconv.Itoa(key), N: n})
			}
			time.Sleep(100 * time.Millisecond)
		}
		shares, first := l.shares(2*keys), map[string]string{}
		for _, e := range l.handled() {
			if e.N == 0 {
				first[e.Key] = e.sink
			} else if first[e.Key] == "" || first[e.Key] != e.sink && e.sink != "z" {
				t.Fatalf("key %s went to %s after %q", e.Key, e.sink, first[e.Key])
			}
		}
		if shares["z"] < keys/4 || shares["z"] > keys/2 {
			t.Errorf("the shares are %v", shares)
		}
	})
}

func TestCheckNamesTheKey(t *testing.T) {
	for want, s := range map[string]route.Settings{
		"policy: a route needs one":   {},
		`did you mean "round_robin"?`: {Policy: "round-robin"},
		"func: ":                      {Policy: route.ByFunc},
		"types: this":                 {Policy: route.ByType},
		"types: the target for Job":   {Policy: route.ByType, Types: map[string]string{"Job": ""}},
		`targets: "x" is listed`:      {Policy: route.Broadcast, Targets: []string{"x", "x"}},
		"targets: 1001 are over":      {Policy: route.Broadcast, Targets: make([]string, 1001)},
		"default: ":                   {Policy: route.ByKey, Default: "@a"},
		"field: ":                     {Policy: route.ByKey, Field: "a..b"},
		"credit: ":                    {Policy: route.LeastLoaded, Credit: -1},
		"keep: ":                      {Policy: route.Broadcast, Keep: 10_001},
		"patience: ":                  {Policy: route.Broadcast, Patience: time.Millisecond},
		"allow: ":                     {Policy: route.Broadcast, Allow: []string{"a*b"}},
	} {
		if err := s.Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
