package whitepages_test

import (
	"fmt"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/whitepages"
)

// wire delivers a node's messages after a millisecond.
type wire struct {
	from  string
	clock clock.Clock
	nodes map[string]*whitepages.Directory
}

func (w wire) Send(to string, msg []byte) {
	w.clock.AfterFunc(time.Millisecond, func() {
		if err := w.nodes[to].Receive(w.from, msg); err != nil {
			fmt.Println(err)
		}
	})
}

func Example() {
	virtual, nodes := clock.NewVirtual(), map[string]*whitepages.Directory{}
	start := func(node, peer string) *whitepages.Directory {
		d := whitepages.New(whitepages.Config{Node: node, Run: 1, Clock: virtual, Network: wire{node, virtual, nodes}})
		nodes[node] = d
		d.SetMember(peer, 1, whitepages.MemberAlive)
		d.Open(nil)
		return d
	}
	a, b := start("a", "b"), start("b", "a")
	defer a.Close()
	defer b.Close()

	b.Watch("", func(names []string) {
		for _, name := range names {
			e, _ := b.Lookup(name)
			fmt.Printf("%s is on %s, reachable: %v\n", name, e.Node, e.Reachable)
		}
	})
	a.Claim("planner", func(err error) {
		if err == nil {
			a.Bind(whitepages.Binding{Name: "planner", Kind: "echo", Incarnation: 1, Epoch: 1})
		}
	})
	virtual.Advance(time.Second)

	b.Claim("planner", func(err error) { fmt.Println(err) })
	virtual.Advance(time.Second)

	b.SetMember("a", 1, whitepages.MemberFailed)
	// Output:
	// planner is on a, reachable: true
	// name "planner" is taken on node a
	// planner is on a, reachable: false
}
