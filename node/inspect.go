package node

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node/internal/host"
	"github.com/rove-agents/rove/node/internal/watch"
	"github.com/rove-agents/rove/whitepages"
)

// Members returns the society's nodes as this one knows them, sorted by name.
// One that failed is listed until it returns or is forgotten.
func (n *Node) Members() []cluster.Member {
	members := slices.DeleteFunc(n.cluster.Members(), func(m cluster.Member) bool { return n.pages.Forgotten(m.Name, m.Run) })
	for _, m := range n.host.Roster() {
		if !m.Status.Live() && !slices.ContainsFunc(members, func(listed cluster.Member) bool { return listed.Name == m.Name }) {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b cluster.Member) int { return strings.Compare(a.Name, b.Name) })
	return members
}

// WatchMembers calls f with every present member and then with every change, in
// order, on a goroutine of its own. f may block, and may use the node but not end it.
func (n *Node) WatchMembers(f func(cluster.Member)) (cancel func()) { return n.cluster.Watch(f) }

// AgentStatus says whether an agent can take mail.
type AgentStatus string

// The statuses. Mail for an agent that is not running waits at its senders.
const (
	Running     AgentStatus = "running"
	Unreachable AgentStatus = "unreachable" // its node has failed, left or is cut off
	Reserved    AgentStatus = "reserved"    // its node holds the name, but cannot start it yet
	Halted      AgentStatus = "halted"      // it is durable and cannot resume; its node's [Status] says why
	Gone        AgentStatus = "gone"        // only from WatchAgents: the name is free
)

// Agent is an entry of the white pages. A durable one that is put away has none.
type Agent struct {
	Name, Kind, Node string
	Status           AgentStatus
	// Epoch rises whenever the name changes hands.
	Epoch   uint64
	Durable bool
}

func agentOf(e whitepages.Entry) Agent {
	return Agent{e.Name, e.Kind, e.Node, AgentStatus(watch.StatusOf(e)), e.Epoch, host.IsDurable(e.Binding)}
}

// Lookup reads this node's copy of the white pages, which can be a few
// milliseconds behind other nodes'.
func (n *Node) Lookup(name string) (Agent, bool) {
	if e, ok := n.pages.Lookup(name); ok {
		return agentOf(e), true
	}
	return Agent{Name: name, Status: Gone}, false
}

// Agents is [Node.Lookup] for all names that begin with prefix, sorted.
func (n *Node) Agents(prefix string) []Agent {
	entries := n.pages.List(prefix)
	agents := make([]Agent, len(entries))
	for i, e := range entries {
		agents[i] = agentOf(e)
	}
	return agents
}

func (n *Node) agentsOfKind(kind string) []Agent {
	return slices.DeleteFunc(n.Agents(""), func(a Agent) bool { return a.Kind != kind })
}

// Count returns how many names a node holds, as far as this one has heard. An
// agent that has just moved may count for neither node until [Node.Sync].
func (n *Node) Count(node string) int { return n.pages.Count(node) }

// Sync waits until this node's white pages show everything that the live nodes'
// did at the call. A node that does not answer in five seconds is passed over.
func (n *Node) Sync(ctx context.Context) error { return n.await(ctx, n.host.Sync) }

// WatchAgents calls f for every present name that begins with prefix, and then
// for each that changes, until ctx or the node ends. f may block; it then misses
// the changes in between, but never the last.
func (n *Node) WatchAgents(ctx context.Context, prefix string, f func(Agent)) {
	var mu sync.Mutex
	changed, wake := map[string]bool{}, make(chan struct{}, 1)
	note := func(names []string) {
		mu.Lock()
		defer mu.Unlock()
		for _, name := range names {
			changed[name] = true
		}
		select {
		case wake <- struct{}{}:
		default:
		}
	}
	defer n.pages.Watch(prefix, note)()
	for _, a := range n.Agents(prefix) {
		f(a)
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-n.done:
			return
		case <-wake:
		}
		mu.Lock()
		names := changed
		changed = map[string]bool{}
		mu.Unlock()
		for _, name := range slices.Sorted(maps.Keys(names)) {
			a, _ := n.Lookup(name)
			f(a)
		}
	}
}

// Inspect returns the state of an agent on any node as JSON, taken between two of
// its messages. A durable one that is halted or put away is read from the
// database, and not woken.
func (n *Node) Inspect(ctx context.Context, name string) ([]byte, error) {
	return fetch(ctx, n, "inspect "+name, func(d time.Duration, done func([]byte, error)) { n.host.Inspect(name, d, done) })
}

func (n *Node) liveNodes() (live []string) {
	for _, m := range n.Members() {
		if m.Status.Live() {
			live = append(live, m.Name)
		}
	}
	return live
}
