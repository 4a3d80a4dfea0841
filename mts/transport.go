package mts

import (
	"sync/atomic"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/stage"
)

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
