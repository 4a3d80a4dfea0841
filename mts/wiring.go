package mts

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// recycleAfter is how long an aspect or a link that has been removed is given to
// let go of the envelopes that it saw.
const recycleAfter = time.Minute

// wiring is the part of a transport that can change under traffic. Whatever is on
// its way through the old stations goes on through them, and a frame that an old
// link loses is sent again, so a change needs no pause.
type wiring struct {
	limits   atomic.Pointer[Limits]
	aspects  atomic.Pointer[woven]
	links    atomic.Pointer[[]NamedLink]
	recycles atomic.Bool

	// mu keeps a station or a way that is being made from missing a change.
	mu      sync.RWMutex
	changes int
	given   Limits
	listed  []Aspect
	streams streamSet
	peers   sync.Map // node name → *ways
}

// woven is a node's aspects as one, with the stations of which there is only one.
type woven struct {
	Aspect
	none                       bool // that sees an envelope
	queuePace, destinationPace Pace
	names                      NameSupport
	deliverer                  MessageDeliverer
}

// Limits returns the limits in force.
func (t *Transport) Limits() Limits { return *t.limits.Load() }

// SetLimits changes them. What is held already stays, even over a lower limit.
func (t *Transport) SetLimits(l Limits) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.given = l
	t.applyLimits()
}

func (t *Transport) applyLimits() {
	l := t.given
	for _, a := range t.listed {
		if a.Limits != nil {
			a.Limits(&l)
		}
	}
	t.limits.Store(new(l.withDefaults()))
	t.cfg.Lanes.setLimits(l.Blocking, l.Compute)
}

// SetAspects wraps every station anew.
func (t *Transport) SetAspects(aspects []Aspect) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recycles.Store(false)
	w := &woven{Aspect: weave(aspects), none: !slices.ContainsFunc(aspects, Aspect.seesEnvelopes)}
	w.queuePace, w.destinationPace = slowest(aspects, Aspect.wrapsQueue), slowest(aspects, Aspect.wrapsDestination)
	t.listed = aspects
	t.applyLimits()
	t.setStreams()
	w.names, w.deliverer = w.NameSupport(t.cfg.Names), w.MessageDeliverer(deliverer{t})
	t.aspects.Store(w)
	for _, q := range t.queues {
		q.wrap(w)
	}
	for _, ep := range t.registry.all() {
		ep.wrap(w)
	}
	for _, d := range t.destinations.all() {
		d.wrap(w)
	}
	t.rewired()
}

// StartLink makes a link pass on what arrives, before it is among the node's.
func (t *Transport) StartLink(link Link) {
	t.recycles.Store(false)
	if s, ok := link.(Streamer); ok {
		t.mu.RLock()
		s.SetStreams(t.streams.offered)
		t.mu.RUnlock()
	}
	link.Start(inlet{t})
}

// SetLinks puts links that have been started in the place of the node's, and sends
// again what is in transit. Those that go are the caller's to close.
func (t *Transport) SetLinks(links []NamedLink) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.recycles.Store(false)
	t.links.Store(&links)
	t.peers.Range(func(_, known any) bool {
		w, _ := known.(*ways)
		w.find(links)
		return true
	})
	t.rewired()
}

func (t *Transport) rewired() {
	t.changes++
	t.AllNamesChanged()
	if changes := t.changes; t.started && t.mayRecycle() {
		t.cfg.Clock.AfterFunc(recycleAfter, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.changes == changes {
				t.recycles.Store(true)
			}
		})
	}
}

func (t *Transport) mayRecycle() bool {
	return t.aspects.Load().none && !slices.ContainsFunc(*t.links.Load(), func(l NamedLink) bool {
		_, borrows := l.Link.(Borrower)
		return !borrows
	})
}

func (t *Transport) lookUp(name string) (Location, bool) { return t.aspects.Load().names.Lookup(name) }

// endpointStations is an endpoint's two stations, with their aspects.
type endpointStations struct {
	SendLink
	ReceiveLink
}

func (ep *Endpoint) wrap(w *woven) {
	if w.none {
		ep.wrapped.Store(nil)
	} else {
		ep.wrapped.Store(&endpointStations{w.SendLink(Agent{ep}, &ep.out), w.ReceiveLink(Agent{ep}, &ep.in)})
	}
}

func (ep *Endpoint) receive(f *Frame) {
	if wrapped := ep.wrapped.Load(); wrapped != nil {
		wrapped.Receive(f)
	} else {
		ep.in.Receive(f)
	}
}
