package acceptance

import (
	"fmt"
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

func TestNodesJoinInAnyOrder(t *testing.T) {
	w := newWorld(t, "")
	seed := newForwarder(w) // an address at which nothing answers yet
	w.start("a", node.WithJoin(seed.address))
	w.start("b", node.WithJoin(seed.address))
	w.must(w.first.Spawn(w.ctx, "early", "probe", w.params()))
	listen := freeAddress(w)
	w.start("seed", node.WithFlags(society.Flags{Gossip: listen, Advertise: seed.address}))
	seed.to(listen)
	w.meet()
	reply, err := node.Ask[string](w.ctx, w.nodes["b"], "early", echo{"met"})
	equal(t, []any{reply, err}, []any{"met", nil})
}

func TestNodeLearnsTheSocietyFromItsSeed(t *testing.T) {
	w := newWorld(t, "", node.WithSociety(""))
	w.start("a", node.WithSociety("Shop.EU"))
	b := w.join("b")
	c := w.start("c", node.WithJoin(b.GossipAddress()))
	w.meet()
	equal(t, []string{b.Society(), c.Society(), c.Name()}, []string{"Shop.EU", "Shop.EU", "c"})

	_, err := w.tryStart("d", node.WithSociety("bank"), node.WithJoin(b.GossipAddress()))
	fails(t, err, nil, "node d", "Shop.EU", "bank")
	_, err = w.tryStart("b", node.WithJoin(c.GossipAddress()))
	fails(t, err, nil, "node b", "name")
	equal(t, len(c.Members()), 3)
}

func TestSecretKeepsStrangersOut(t *testing.T) {
	const secret = "correct horse battery staple"
	w := newWorld(t, "")
	w.join("a", node.WithSecret(secret))
	w.join("b", node.WithSecret(secret))
	w.spawn("x", "a")
	w.move("x", "b")
	equal(t, ask[string](w, "x", echo{"in"}), "in")
	for _, wrong := range []string{"", "incorrect horse battery staple"} {
		_, err := w.tryStart("c", node.WithSecret(wrong), node.WithJoin(w.first.GossipAddress()))
		fails(t, err, nil, "secret")
	}
	equal(t, len(w.first.Members()), 2)
}

func TestMembershipWatcherMayUseTheNodeAndBlock(t *testing.T) {
	w := newWorld(t, "a")
	seen, release := make(chan string, 10), make(chan struct{})
	defer w.first.WatchMembers(func(m cluster.Member) {
		if m.Name == "b" && m.Status == cluster.Alive {
			equal(t, len(w.first.Members()) > 1, true)
			w.check(w.first.Spawn(w.ctx, "greeter", "probe", agent.On("b"), w.params()))
			w.check(w.first.Deliver(w.ctx, "greeter", "welcome"))
			select {
			case <-release:
			case <-w.ctx.Done():
			}
		}
		seen <- m.Name + " " + m.Status.String()
	})()
	equal(t, take(w, seen, "the watcher hears of its node"), "a alive")
	w.join("b")
	next[agent.Started](w, "greeter")
	equal(t, next[string](w, "greeter"), "welcome")

	w.join("c")
	w.travel("greeter", "c")
	close(release)
	equal(t, take(w, seen, "the watcher goes on"), "b alive")
	equal(t, take(w, seen, "the watcher goes on"), "c alive")
	w.must(w.nodes["c"].Shutdown(w.ctx))
	for take(w, seen, "the watcher hears that c left") != "c left" {
	}
}

func TestManyNodesInOneProcess(t *testing.T) {
	w := newWorld(t, "n0")
	for i := 1; i < manyNodes; i++ {
		w.start(fmt.Sprint("n", i), node.WithJoin(w.nodes[fmt.Sprint("n", i/2)].GossipAddress()))
	}
	w.meet()
	w.spawn("tourist", "n0")
	visits := 0
	for name, n := range w.nodes {
		w.must(n.Move(w.ctx, "tourist", name))
		w.must(n.Spawn(w.ctx, "of "+name, "probe", w.params()))
		visits++
		equal(t, ask[int](w, "tourist", add{1}), visits)
	}
	for name, n := range w.nodes {
		w.until(name+" knows every agent", func() bool { return len(n.Agents("")) == manyNodes+1 })
	}
}
