package faults

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// durableCrowd is a society file whose first node declares durable workers.
func durableCrowd(count int, nodes string) string {
	names := strings.Fields(nodes)
	file := fmt.Sprintf("society: crowd\nnodes:\n  - {name: %s, agents: [{name: x, kind: worker, count: %d, durable: true}]}", names[0], count)
	for _, name := range names[1:] {
		file += fmt.Sprintf("\n  - {name: %s}", name)
	}
	return file
}

// displacements take the durable agent x away from its cell on node a.
var displacements = map[string]func(*office){
	"kill":              func(o *office) { o.Kill("a") },
	"quick restart":     func(o *office) { o.Restart("a") },
	"shutdown":          func(o *office) { o.Shutdown("a") },
	"partition":         func(o *office) { o.Partition("a") },
	"kill, then forget": func(o *office) { o.Kill("a"); o.forget("b", "a") },
	"two kills": func(o *office) {
		o.Add("d")
		o.Add("e")
		o.Move("x", "d")
		o.Kill("d")
		o.Kill("a")
	},
	"drain": func(o *office) { o.Drain("a") },
	"panic": func(o *office) {
		err := o.Node("b").Deliver(o.t.Context(), "x", o.script(func(*clerk, *agent.Context) error { panic("out of ink") }))
		wantError(o.t, err, agent.ErrHandlerFailed)
	},
}

func (o *office) forget(from, name string) {
	o.t.Helper()
	o.AwaitMember(name, cluster.Failed)
	must(o.t, o.Node(from).Forget(o.t.Context(), name))
}

func TestADurableAgentResumesWithAllThatItWaitsFor(t *testing.T) {
	for name, displace := range displacements {
		officeCase(t, name, "a b c", func(t *testing.T, o *office) {
			o.Spawn("a", "x", "clerk", agent.Durable())
			o.Spawn("b", "sink", "worker")
			o.Spawn("c", "watched", "worker")
			server, watcher := o.Probe("c", "server"), o.Probe("b", "watcher")
			watcher.Watch("x")
			o.post("b", "sink", block{})
			began := time.Now()
			o.do("b", "x", func(ctx *agent.Context) error {
				ctx.After(25*time.Second, "timer")
				ctx.Cancel(ctx.After(time.Second, "cancelled"))
				ctx.Watch("watched")
				ctx.Go(func(work context.Context) (any, error) {
					select {
					case <-work.Done():
					case <-o.gate:
					}
					return nil, work.Err()
				})
				_, asked := ctx.Request("server", "question", time.Hour)
				_, ignored := ctx.Request("server", "another", 26*time.Second)
				defer ctx.Flush()
				return errors.Join(asked, ignored, ctx.Send("sink", item{N: 1}), ctx.Send("sink", item{N: 2}))
			})
			server.Expect("question")

			displace(o)
			o.tell("b", "x", "mail")
			log := nodetest.Ask[logbook](o.Society, "b", "x", readLog{}).Entries
			var rest []string
			for _, entry := range log {
				if entry != "mail" && !strings.HasPrefix(entry, "Moved") && !strings.HasSuffix(entry, "eachable") {
					rest = append(rest, entry)
				}
			}
			if got, want := strings.Join(rest, ", "), fmt.Sprint("Started, Response ", agent.ErrInterrupted); got != want {
				t.Errorf("it has logged %q", log)
			}
			time.Sleep(time.Until(began.Add(23 * time.Second)))
			o.wantLog("b", "x", log...)
			log = append(log, "timer", fmt.Sprint("Response ", agent.ErrTimeout))
			o.wantLog("b", "x", log...)

			server.Reply("answer")
			log = append(log, "Response answer <nil>")
			o.wantLog("b", "x", log...)
			o.open()
			log = append(log, "Response <nil> <nil>")
			o.wantLog("b", "x", log...)
			o.wantWorker("b", "sink", "b", 2)
			must(t, o.Node("b").Stop(t.Context(), "watched"))
			o.wantLog("b", "x", append(log, "Terminated watched")...)
			server.Expect("another")
			server.ExpectNothing(0)

			watcher.Send("watcher", "so far")
			wantNoEnd(t, watcher)
			must(t, o.Node("b").Stop(t.Context(), "x"))
			watcher.Expect(agent.Terminated{Name: "x"})
		})
	}
}

// wantNoEnd checks that, up to a text, a watcher has heard only of outages that are over.
func wantNoEnd(t *testing.T, watcher *nodetest.Probe) {
	t.Helper()
	for {
		switch m := nodetest.Expect[any](watcher).(type) {
		case string:
			return
		case agent.Unreachable:
			nodetest.Expect[agent.Reachable](watcher)
		default:
			t.Fatalf("the watcher got %#v", m)
		}
	}
}

func TestADeadNodesAgentsSpreadOverTheSurvivorsSoon(t *testing.T) {
	count := size(200, 3000)
	for _, c := range []struct{ nodes, victim string }{{"a b c d", "a"}, {"a b", "a"}, {"b a", "b"}} {
		officeCase(t, c.victim+" of "+c.nodes, durableCrowd(count, c.nodes), func(t *testing.T, o *office) {
			names := numbered("x", count)
			bumpAll(o.world, c.victim, names, 1)
			o.Kill(c.victim)
			survivors := o.Running()
			o.AwaitMember(c.victim, cluster.Failed)
			verdict := time.Now()
			o.awaitCopies(count, survivors...)
			if took := time.Since(verdict); took > 3*time.Second {
				t.Errorf("they resumed %v after the verdict", took)
			}
			for _, on := range survivors {
				if got, share := o.status(on).Database.Agents, count/len(survivors); got < share*2/3 {
					t.Errorf("%s took %d, and its share is %d", on, got, share)
				}
			}
			bumpAll(o.world, survivors[0], names, 2)

			o.Restart(c.victim)
			bumpAll(o.world, c.victim, names, 3)
			awaitAgreement(o.world)
			o.awaitCopies(0, c.victim)
			_, err := o.Node(c.victim).Rebalance(t.Context())
			must(t, err)
			o.awaitCopies(count, c.victim)
			bumpAll(o.world, survivors[0], names, 4)
		})
	}
}

func TestTheWholeSocietyStartsAgain(t *testing.T) {
	ends := map[string]func(*nodetest.Society, string){"killed": (*nodetest.Society).Kill, "shut down": (*nodetest.Society).Shutdown}
	for how, end := range ends {
		for _, returning := range size([]string{"c b a", "b c", "new"}, []string{"a b c", "c b a", "b c", "c", "new"}) {
			officeCase(t, how+", then "+returning, durableCrowd(2, "a b c"), func(t *testing.T, o *office) {
				names := []string{"x-0", "x-1", "on-a", "on-b", "on-c"}
				for _, on := range o.Running() {
					o.Spawn(on, "on-"+on, "worker", agent.Durable())
				}
				o.Move("x-1", "b")
				bumpAll(o.world, "c", names, 1)
				o.tell("c", "on-a", stream{To: "on-b", Count: 100, Batch: 1, Pause: 10 * time.Millisecond})
				time.Sleep(500 * time.Millisecond)
				for _, name := range o.Running() {
					end(o.Society, name)
				}

				nodes := strings.Fields(returning)
				for _, name := range nodes {
					if name == "new" {
						o.Add(name, withoutFile("crowd"))
					} else {
						o.Restart(name)
					}
				}
				o.awaitCount(nodes[0], "on-b", 101)
				bumpAll(o.world, nodes[0], []string{"x-0", "x-1", "on-a", "on-c"}, 2)
				o.tally(nodes[0], "on-a")
				o.awaitCopies(len(names), nodes...)
				o.awaitRows(len(names))
				if how == "killed" && len(nodes) == 3 {
					o.AwaitAgent("on-a", "a")
					o.AwaitAgent("x-1", "b")
				}
			})
		}
	}
}

func TestADurableAgentWaitsForANodeThatSuitsIt(t *testing.T) {
	simulateOffice(t, "a", func(_ *testing.T, o *office) {
		o.Add("no-kind", nodetest.WithoutKinds("clerk"), node.WithLabel("disk", "fast"))
		o.Add("first", node.WithLabel("disk", "fast"))
		o.Spawn("first", "x", "clerk", agent.Durable(), agent.Requires("disk", "fast"))
		o.tell("a", "x", "one")
		o.Kill("first")
		p := o.Probe("a", "p")
		p.Send("x", "two")
		p.ExpectNothing(30 * time.Second)
		o.Add("second", node.WithLabel("disk", "fast"))
		o.wantLog("a", "x", "Started", "one", "two")
	})
}
