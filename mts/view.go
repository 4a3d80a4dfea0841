package mts

import (
	"slices"
	"strings"
)

// Registry is what a plug-in can see of its node's transport. Each method takes
// time in proportion to what it returns, and must not be called from the function
// that makes a wrapper.
type Registry interface {
	// Agents returns those that run on this node, its own among them, in no order.
	Agents() []Agent
	// Pending lists the channels from this node that have messages.
	Pending() []Pending
	// Queues returns the lengths of the stages' queues.
	Queues() Queues
	// Ways returns every link's way to every node that has been met, sorted by node.
	Ways() []Way
}

// Queues is how many messages wait in the stages of a node.
type Queues struct {
	// Send and Destination wait for their stage's turn.
	Send, Destination int
	// Pending have been sent and not yet acknowledged, and Mailboxes wait for agents.
	Pending, Mailboxes int
}

// Agents implements [Registry].
func (t *Transport) Agents() (agents []Agent) {
	for _, ep := range t.registry.all() {
		ep.out.mu.Lock()
		if !ep.out.ended && !ep.out.frozen {
			agents = append(agents, Agent{ep})
		}
		ep.out.mu.Unlock()
	}
	return agents
}

// Pending implements [Registry].
func (t *Transport) Pending() (all []Pending) {
	seen := map[*Endpoint]bool{}
	for _, ep := range t.sweeper.busyEndpoints() {
		if !seen[ep] {
			seen[ep], all = true, append(all, ep.Pending()...)
		}
	}
	return all
}

// Queues implements [Registry].
func (t *Transport) Queues() Queues {
	q := t.stageQueues()
	for _, p := range t.Pending() {
		q.Pending += p.Messages
	}
	for _, a := range t.Agents() {
		q.Mailboxes += a.Waiting()
	}
	return q
}

// stageQueues fills in only Send and Destination.
func (t *Transport) stageQueues() (q Queues) {
	for _, stage := range t.queues {
		q.Send += stage.waiting.Len()
	}
	for _, d := range t.destinations.all() {
		q.Destination += d.waiting.Len()
	}
	return q
}

// Way is one link's way to one node.
type Way struct {
	Node, Link string
	// Address is the one that the node gave for the link, or "".
	Address string
	// Cost is [Unusable] while the link does not reach the node.
	Cost int
	// Chosen says that the policy takes this way for ordinary messages.
	Chosen    bool
	Encrypted bool
	// Messages and Bytes are what this node has given it, repetitions included. The
	// bytes are those of [Envelope.Size].
	Messages, Bytes uint64
	PeerReport
}

// Ways implements [Registry]. Links that have no connection begin to make one.
func (t *Transport) Ways() (all []Way) {
	t.waysTo(t.cfg.Node)
	t.destinations.flushMeters()
	t.peers.Range(func(_, known any) bool {
		w, _ := known.(*ways)
		set := w.current.Load()
		chosen := t.cfg.Policy(set.links)
		for i, peer := range set.peers {
			way := Way{
				Node: w.node, Link: set.types[i], Address: w.address(set.types[i]), Cost: peer.Cost(), Chosen: i == chosen,
				Encrypted: set.encrypted[i], Messages: set.carried[i].messages.Load(), Bytes: set.carried[i].bytes.Load(),
			}
			if r, ok := peer.(Reporter); ok {
				way.PeerReport = r.Report()
			}
			all = append(all, way)
		}
		return true
	})
	slices.SortStableFunc(all, func(a, b Way) int { return strings.Compare(a.Node, b.Node) })
	return all
}
