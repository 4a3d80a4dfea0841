package acceptance

import (
	"testing"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/society"
)

// mapped is a node with both of its ports behind forwarders.
type mapped struct {
	gossip, link *forwarder
	bound        society.Flags
}

func (m *mapped) connect() {
	m.gossip.to(m.bound.Gossip)
	m.link.to(m.bound.Listen)
}

func (w *world) joinMapped(name string) *mapped {
	w.t.Helper()
	m := &mapped{gossip: newForwarder(w), link: newForwarder(w)}
	m.bound = society.Flags{Gossip: freeAddress(w), Advertise: m.gossip.address, Listen: freeAddress(w), LinkAdvertise: m.link.address}
	m.connect()
	w.join(name, node.WithFlags(m.bound))
	return m
}

func TestEveryPortBehindAForwarder(t *testing.T) {
	w := newWorld(t, "")
	all := map[string]*mapped{}
	for _, name := range []string{"a", "b", "c"} {
		all[name] = w.joinMapped(name)
	}
	w.spawn("x", "a")
	for _, to := range []string{"b", "c", "a"} {
		w.travel("x", to)
		for _, n := range w.nodes {
			reply, err := node.Ask[string](w.ctx, n, "x", echo{to})
			equal(t, []any{reply, err}, []any{to, nil})
		}
	}
	links := int64(0)
	for _, member := range w.first.Members() {
		m := all[member.Name]
		equal(t, []string{member.Gossip, member.Links["tcp"]}, []string{m.gossip.address, m.link.address})
		w.until("gossip passes through the forwarder", func() bool { return m.gossip.packets.Load() > 0 })
		links += m.link.streams.Load()
	}
	if links < 3 {
		t.Errorf("the forwarders carried %d links between three pairs of nodes", links)
	}
}

func TestWatchReportsANodeThatIsCutOffAndReturns(t *testing.T) {
	w := newWorld(t, "")
	both := []*mapped{w.joinMapped("a"), w.joinMapped("b")}
	w.spawn("x", "a")
	w.spawn("y", "b")
	w.watch("x", "y")
	for _, m := range both {
		m.gossip.to("")
		m.link.to("")
	}
	equal(t, next[agent.Unreachable](w, "x"), agent.Unreachable{Name: "y", Node: "b"})
	found, _ := w.first.Lookup("y")
	equal(t, found.Status, node.Unreachable)
	fails(t, w.first.Deliver(w.within(soon), "y", 1), agent.ErrTimeout)
	for _, m := range both {
		m.connect()
	}
	equal(t, next[agent.Reachable](w, "x"), agent.Reachable{Name: "y", Node: "b"})
	w.must(w.nodes["b"].Stop(w.ctx, "y"))
	equal(t, next[agent.Terminated](w, "x").Name, "y")
}
