package mts

import (
	"cmp"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/stage"
)

// Limits bound the transport's memory and patience. Zero means the default.
type Limits struct {
	// Message is the largest payload, in bytes; 64 MiB by default, 512 at most.
	Message int
	// Channel is how many bytes one sender may have outstanding to one
	// receiver; 32 MiB by default. An empty channel takes any one message. A
	// sender is paused from a sixteenth of this, and that much may be in transit
	// or in the receiver's mailbox.
	Channel int
	// Node is how many bytes all of a node's senders may have outstanding, and
	// how many its mailboxes take from other nodes; 48 MiB each by default.
	// Receivers for which next to nothing waits may fill it twice.
	Node int
	// Grace is the least time that mail waits for an unknown name, and half the
	// most; 5 s by default.
	Grace time.Duration
	// Deadline, if set, is the time that a message has which was given none.
	Deadline time.Duration
	// Window is how many bytes of a channel may be in transit or in the receiver's
	// mailbox, if that is not a sixteenth of Channel.
	Window int
	// Early is how many messages beyond a gap a receiver keeps; 16,384 by default.
	Early int
	// Fanout is the most receivers of one multicast; 1,000,000 by default.
	Fanout int
	// Blocking and Compute are for [Lanes.SetLimits].
	Blocking, Compute int
}

func (l Limits) withDefaults() Limits {
	l.Message, l.Channel, l.Node = min(cmp.Or(l.Message, 64<<20), 512<<20), cmp.Or(l.Channel, 32<<20), cmp.Or(l.Node, 48<<20)
	l.Grace, l.Window = cmp.Or(l.Grace, 5*time.Second), cmp.Or(l.Window, l.Channel/16)
	l.Early, l.Fanout = cmp.Or(l.Early, 1<<14), cmp.Or(l.Fanout, 1_000_000)
	return l
}

// nearlyEmpty is the size below which the mail for one receiver is not held to
// the node's limit, so that a flood to one receiver does not starve the others.
const nearlyEmpty = 16 << 10

// NamedLink is a link under the name of its type.
type NamedLink struct {
	Type string
	Link
}

// Config is what a node makes its transport from.
type Config struct {
	Node    string
	Limits  Limits
	Links   []NamedLink
	Aspects []Aspect
	Policy  Policy // LowestCost if nil
	Lanes   *Lanes // new ones if nil
	Names   NameSupport
	// Whole reports whether every node of the society is reachable.
	Whole func() bool
	// Missing, if set, is told again and again of a name that is known but on no
	// node, while mail waits for it. It must not block.
	Missing func(name string)
	// SendQueues is how many SendQueue stages the senders are spread over.
	SendQueues int
	Runtime    *stage.Runtime
	Clock      clock.Clock
	Types      *codec.Registry
}

// Transport is one node's stations. Agents use it through an [Endpoint].
type Transport struct {
	cfg                        Config
	queues                     []*sendQueue
	started                    bool
	queueLane, destinationLane laneDispatcher
	wiring

	outbound atomic.Int64 // bytes that this node's senders hold
	inbound  atomic.Int64 // bytes from other nodes in its mailboxes

	registry     registry
	destinations destinations
	sweeper      sweeper
	dead         deadLetters
	retired      atomic.Uint64 // messages handled by the endpoints that have left
}

// New starts a transport and its links.
func New(cfg Config) *Transport {
	if cfg.Policy == nil {
		cfg.Policy = LowestCost
	}
	if cfg.Lanes == nil {
		cfg.Lanes = NewLanes()
	}
	t := &Transport{cfg: cfg}
	t.links.Store(new([]NamedLink))
	t.queueLane = laneDispatcher{t, func(w *woven) Pace { return w.queuePace }}
	t.destinationLane = laneDispatcher{t, func(w *woven) Pace { return w.destinationPace }}
	t.sweeper.t = t
	for range max(1, cfg.SendQueues) {
		t.queues = append(t.queues, newSendQueue(t))
	}
	t.SetLimits(cfg.Limits)
	t.SetAspects(cfg.Aspects)
	t.SetLinks(cfg.Links)
	for _, link := range cfg.Links {
		t.StartLink(link.Link)
	}
	t.started = true
	t.recycles.Store(t.mayRecycle())
	return t
}

// Close stops the transport's timers and stages. Its links are the caller's to close.
func (t *Transport) Close() {
	t.sweeper.stop()
	for _, d := range t.destinations.all() {
		t.cfg.Runtime.Stop(&d.mailbox)
	}
	for _, q := range t.queues {
		t.cfg.Runtime.Stop(&q.mailbox)
	}
}

// NamesChanged makes mail for these names follow what [NameSupport] now says.
func (t *Transport) NamesChanged(names ...string) {
	for _, name := range names {
		if d := t.destinations.get(name); d != nil {
			d.nameChanged()
		}
	}
}

// AllNamesChanged is [Transport.NamesChanged] for every name.
func (t *Transport) AllNamesChanged() {
	for _, d := range t.destinations.all() {
		d.nameChanged()
	}
}

type inlet struct{ t *Transport }

func (in inlet) Deliver(f *Frame) { in.t.aspects.Load().deliverer.Deliver(f) }

func (in inlet) Acknowledged(a Ack) {
	if b := a.Channel.backlog.Load(); b != nil && b.box.acknowledged(b, a) {
		return
	}
	if ep := in.t.registry.get(a.Channel.Incarnation); ep != nil {
		if b := ep.out.find(a.Channel.To); b != nil {
			a.Channel.backlog.Store(b)
			ep.out.acknowledged(b, a)
		}
	}
}

func (in inlet) Connected(node string) {
	for _, ep := range in.t.sweeper.busyEndpoints() {
		ep.out.reconnected(node)
	}
}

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
