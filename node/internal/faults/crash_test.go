package faults

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

func TestEachNodeIsKilledInTurn(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		nodes := w.Running()
		w.forbidOverlap()
		for i, victim := range nodes {
			second, third := nodes[(i+1)%3], nodes[(i+2)%3]
			name, p := "on-"+victim, w.Probe(second, "p-"+victim)
			w.Spawn(victim, name, "worker")
			p.Send(name, bump{})
			p.Expect(1)
			synctest.Wait()
			w.Kill(victim)
			for range 3 {
				p.Send(name, bump{})
			}
			w.AwaitMember(victim, cluster.Failed)

			w.Spawn(second, "without-"+victim, "worker")
			w.Move("without-"+victim, third)
			wantError(t, w.Node(third).Spawn(t.Context(), name, "worker"), agent.ErrNameTaken, victim)
			if a, _ := w.Node(third).Lookup(name); a.Status != node.Unreachable {
				t.Errorf("%s is listed as %s", name, a.Status)
			}
			p.ExpectNothing(time.Minute)

			w.Restart(victim)
			p.Expect(1, 2, 3)
		}
	})
}

func TestARestartedNodeStartsOnlyWhatItHosts(t *testing.T) {
	simulate(t, crowd(2, 1), func(_ *testing.T, w *world) {
		w.forbidOverlap()
		bumpAll(w, "c", []string{"x-0", "x-1", "y-0"}, 1)
		w.Move("x-0", "c")
		w.Move("y-0", "a")
		w.Partition("a") // so that only its disk can tell it
		w.Restart("a")
		time.Sleep(time.Minute)
		w.wantWorker("a", "x-1", "a", 0)
		w.wantWorker("a", "y-0", "a", 0)
		w.Heal()
		w.wantWorker("a", "x-0", "c", 1)
	})
}

func TestPeersKnowANodesAgentsOnceItHasStarted(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "worker", agent.Declared())
		w.Kill("b")
		w.Restart("a") // and so has never heard of x
		w.SetLink("a", "b", nodetest.Link{Delay: 20 * time.Millisecond})
		w.Restart("b")
		if x, _ := w.Node("a").Lookup("x"); x.Status != node.Running {
			t.Errorf("a lists %+v", x)
		}
	})
}

func TestANodeReclaimsItsNameAtOnceAtANewAddress(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "worker")
		bumpAll(w, "a", []string{"x"}, 1)
		old, began := w.Node("b").GossipAddress(), time.Now()
		if w.Restart("b", node.WithGossip("127.0.0.1:0")).GossipAddress() == old {
			t.Fatal("the address has not changed")
		}
		w.wantWorker("c", "x", "b", 0)
		w.Move("x", "a")
		if took := time.Since(began); took > time.Second {
			t.Errorf("it took %v of virtual time", took)
		}
	})
}

func TestStrangersAreRefused(t *testing.T) {
	simulate(t, "a b", func(t *testing.T, w *world) {
		w.Spawn("b", "x", "worker")
		bumpAll(w, "a", []string{"x"}, 1)
		_, err := w.Start("twin", node.WithName("b"))
		wantError(t, err, cluster.ErrNameInUse, w.Node("b").GossipAddress())
		_, err = w.Start("foreign", node.WithSociety("another"))
		wantError(t, err, cluster.ErrRefused, "another", "test")

		time.Sleep(time.Minute)
		w.wantWorker("a", "x", "b", 1)
		if members := w.Node("a").Members(); len(members) != 2 {
			t.Errorf("the members are %v", members)
		}
	})
}

func TestSpawnAndRemoveSurviveAKill(t *testing.T) {
	for name, folder := range map[string]node.Option{
		"in memory": func(*setup.Options) {},
		"on disk":   func(o *setup.Options) { o.Disk = nil },
	} {
		simulateCase(t, name, crowd(2, 1), func(t *testing.T, w *world) {
			b := w.Node("b")
			must(t, b.Spawn(t.Context(), "added", "worker", agent.On("a"), agent.Declared(), agent.Params(map[string]any{"Tally": tally{Count: 7}})))
			must(t, b.Remove(t.Context(), "x-0"))
			must(t, b.Stop(t.Context(), "x-1"))
			for range 2 {
				a := w.Restart("a")
				w.wantWorker("b", "added", "a", 7)
				w.wantWorker("b", "x-1", "a", 0)
				if removed, known := a.Lookup("x-0"); known {
					t.Errorf("the removed agent is back: %+v", removed)
				}
			}
		}, node.WithData(t.TempDir()), folder)
	}
}

func TestWatchersHearOfEndsAndOutages(t *testing.T) {
	simulate(t, "a b c", func(t *testing.T, w *world) {
		p := w.Probe("a", "p")
		w.Spawn("b", "x", "worker")
		p.Watch("x")
		w.Move("x", "c")
		w.Move("p", "b")
		p.ExpectNothing(time.Minute)

		w.Partition("c")
		p.Expect(agent.Unreachable{Name: "x", Node: "c"})
		w.Heal()
		p.Expect(agent.Reachable{Name: "x", Node: "c"})

		w.Kill("c")
		p.Expect(agent.Unreachable{Name: "x", Node: "c"})
		w.Restart("c")
		p.Expect(agent.Terminated{Name: "x"})

		w.AwaitAgent("x", "c")
		p.Watch("x")
		must(t, w.Node("a").Stop(t.Context(), "x"))
		p.Expect(agent.Terminated{Name: "x"})
		p.Watch("nobody")
		if got := nodetest.Expect[agent.Terminated](p); got.Name != "nobody" {
			t.Errorf("got %+v", got)
		}
	})
}

func TestMailThatAnEarlierLifeMayHaveHandledReturnsWithDoubt(t *testing.T) {
	for _, end := range []string{"stops", "lets it expire"} {
		officeCase(t, "the next life "+end, "a b c", func(t *testing.T, o *office) {
			p, lives := o.Probe("a", "p"), new(atomic.Int32)
			o.Spawn("b", "x", "clerk", agent.Declared())
			p.Send("x", o.script(func(_ *clerk, ctx *agent.Context) error {
				if lives.Add(1) == 1 {
					return o.hang()
				}
				if time.Sleep(20 * time.Second); end == "stops" {
					ctx.Stop()
				}
				return nil
			}))
			p.Send("x", "early", agent.Timeout(15*time.Second))
			time.Sleep(time.Second)
			o.Restart("b")
			time.Sleep(5 * time.Second)
			p.Send("x", "late", agent.Timeout(10*time.Second))
			o.Move("p", "c")

			certain := map[string]error{"stops": agent.ErrStopped, "lets it expire": agent.ErrExpired}[end]
			wantError(t, nodetest.Expect[agent.Undeliverable](p).Err, agent.ErrOutcomeUnknown, "another life of x")
			wantError(t, nodetest.Expect[agent.Undeliverable](p).Err, certain)
		})
	}
}
