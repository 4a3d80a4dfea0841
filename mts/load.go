package mts

import (
	"slices"
	"strings"
)

// Load is what a transport has done and holds. It leaves out the mail for the
// nodes' control agents, and so the questions by which it is asked for.
type Load struct {
	// Handled counts the messages that this node's agents have finished with. One
	// of an agent that is just leaving may be missing.
	Handled uint64
	Queues  Queues
	// Traffic is sorted by node.
	Traffic []Traffic
}

// Traffic is what has been transmitted to one node, repetitions included.
type Traffic struct {
	Node            string
	Messages, Bytes uint64
}

// Load takes time in proportion to the node's agents. It tells each of every
// agent: what it has handled here, how much of that since the last call, and what waits.
func (t *Transport) Load(each func(name string, handled uint64, lately, waiting int)) Load {
	l := Load{Handled: t.retired.Load(), Queues: t.stageQueues()}
	for _, ep := range t.registry.all() {
		if ep.system {
			continue
		}
		in := &ep.in
		in.mu.Lock()
		handled, waiting := in.counts()
		lately, runs := max(0, int32(uint32(handled)-in.sampled)), !in.ended && !ep.gone.Load()
		in.sampled = uint32(handled)
		in.mu.Unlock()
		l.Handled, l.Queues.Mailboxes = l.Handled+handled, l.Queues.Mailboxes+waiting
		if runs {
			each(ep.name, handled, int(lately), waiting)
		}
	}
	for _, p := range t.Pending() {
		if !IsControl(p.To) {
			l.Queues.Pending += p.Messages
		}
	}
	l.Traffic = t.traffic()
	return l
}

func (t *Transport) traffic() (all []Traffic) {
	t.destinations.flushMeters()
	t.peers.Range(func(_, known any) bool {
		w, _ := known.(*ways)
		if messages := w.agents.messages.Load(); messages > 0 {
			all = append(all, Traffic{w.node, messages, w.agents.bytes.Load()})
		}
		return true
	})
	slices.SortFunc(all, func(a, b Traffic) int { return strings.Compare(a.Node, b.Node) })
	return all
}

// counts works out what has been handled from what has been received, which is
// counted by the frame. It is called with the lock.
func (in *inbox) counts() (handled uint64, waiting int) {
	if !in.ended {
		for _, c := range in.cursors.All() {
			waiting += c.waiting()
		}
	}
	return in.received - min(in.received, uint64(waiting)), waiting
}

func (c *cursor) waiting() int { return int(c.accepted - min(c.accepted, c.next()-1)) }

// next returns the number of the oldest message that is not handled.
func (c *cursor) next() uint64 { return max(c.handled.Load()+1, c.low) }

// Usage is how much the transport holds.
type Usage struct {
	// Outbound is the bytes that senders hold, and Inbound those from other
	// nodes that wait in mailboxes.
	Outbound, Inbound int64
	// Endpoints includes those of agents that have recently stopped.
	Endpoints, DestinationQueues int
	// Backlogs and Cursors are the sending and the receiving ends of channels.
	Backlogs, Cursors int
	// DeadLetters counts all that there have been.
	DeadLetters uint64
	// Blocking and Compute are the lanes.
	Blocking, Compute LaneUsage
}

// Held returns the bytes of [Usage] without counting the tables.
func (t *Transport) Held() (outbound, inbound int64) { return t.outbound.Load(), t.inbound.Load() }

// Usage counts the transport's tables.
func (t *Transport) Usage() Usage {
	u := Usage{
		Outbound: t.outbound.Load(), Inbound: t.inbound.Load(),
		DestinationQueues: len(t.destinations.all()),
		Blocking:          t.cfg.Lanes.Blocking.Usage(), Compute: t.cfg.Lanes.Compute.Usage(),
	}
	u.DeadLetters, _ = t.LastDeadLetter()
	for _, ep := range t.registry.all() {
		u.Endpoints++
		u.Backlogs += ep.out.channels()
		u.Cursors += ep.in.channels()
	}
	return u
}
