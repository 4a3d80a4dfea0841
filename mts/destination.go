package mts

import (
	"sync"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/internal/table"
)

// destination is the DestinationQueue stage of one receiver. What it has yet to
// transmit stays in its senders' backlogs, and so moves when a sender does.
type destination struct {
	mailbox stage.Mailbox
	waiting stage.Queue[*Envelope]
	chores  stage.Queue[chore]
	stale   atomic.Bool  // the name must be looked up again
	bytes   atomic.Int64 // that all its senders hold
	carried meter
	t       *Transport
	name    string
	wrapped atomic.Pointer[DestinationQueue] // itself with its aspects, if there are any

	senders table.Table[*backlog, *backlog] // under the lock of destinations

	// The stage's own.
	route route
	links []DestinationLink // to route.Node, with their aspects
	// What those were made from.
	ways    *waySet
	aspects *woven
	frame   Frame
}

// route is where a receiver is thought to be. If its name is not known, it is
// where the receiver was last.
type route struct {
	Location
	known bool
	// version changes with the location or the links, so that each backlog sees that it has.
	version uint32
}

// chore is work for the stage that does not come from a Send.
type chore struct {
	backlog *backlog
	mode    transmitMode
	moved   *Location
}

func (d *destination) wrap(w *woven) {
	if w.none {
		d.wrapped.Store(nil)
	} else {
		d.wrapped.Store(new(w.DestinationQueue(d.name, d)))
	}
}

// enter is Dispatch through the aspects.
func (d *destination) enter(batch []*Envelope) {
	if wrapped := d.wrapped.Load(); wrapped != nil {
		(*wrapped).Dispatch(batch)
	} else {
		d.Dispatch(batch)
	}
}

func (d *destination) Dispatch(batch []*Envelope) {
	if d.t.aspects.Load().destinationPace == Prompt && !d.stale.Load() && d.mailbox.Enter() {
		defer d.mailbox.Leave()
		d.release(batch)
		return
	}
	d.waiting.Add(batch...)
	d.mailbox.Wake()
}

func (d *destination) post(c chore) {
	d.chores.Add(c)
	d.mailbox.Wake()
}

func (d *destination) nameChanged() {
	d.stale.Store(true)
	d.mailbox.Wake()
}

func (d *destination) Receive(ctx actor.Context) {
	if _, ok := ctx.Message().(stage.Turn); !ok {
		return
	}
	if d.stale.Swap(false) {
		d.lookUp()
	}
	d.chores.Drain(func(chores []chore) {
		for _, c := range chores {
			if c.moved == nil {
				d.transmit(c.backlog, nil, c.mode)
			} else if d.route.Incarnation == c.moved.Incarnation && d.route.Epoch < c.moved.Epoch {
				d.follow(*c.moved, d.route.known)
			}
		}
	})
	d.waiting.Drain(d.release)
}

func (d *destination) lookUp() {
	at, known := d.t.lookUp(d.name)
	if !known || at.Incarnation != 0 && at.Incarnation == d.route.Incarnation && at.Epoch < d.route.Epoch {
		at = d.route.Location // gossip has yet to catch up with a redirection
	}
	d.follow(at, known)
}

func (d *destination) follow(at Location, known bool) {
	var ways *waySet
	aspects := d.t.aspects.Load()
	if at.Node != "" {
		ways = d.t.waysTo(at.Node).current.Load()
	}
	if at == d.route.Location && known == d.route.known && ways == d.ways && aspects == d.aspects {
		return
	}
	if at.Node != "" && (ways != d.ways || aspects != d.aspects) {
		d.links = d.links[:0]
		for i, way := range ways.links {
			d.links = append(d.links, aspects.DestinationLink(d.name, at.Node, ways.types[i], way))
		}
	}
	d.route, d.ways, d.aspects = route{at, known, d.route.version + 1}, ways, aspects
	for _, b := range d.t.destinations.sendersOf(d) {
		d.transmit(b, nil, transmitNew)
	}
}

func (d *destination) release(batch []*Envelope) {
	for len(batch) > 0 {
		n := sameChannel(batch)
		d.transmit(batch[0].Channel.backlog.Load(), batch[:n], transmitNew)
		batch = batch[n:]
	}
}

// transmit passes on whatever b has ready, given that these envelopes of it have arrived.
func (d *destination) transmit(b *backlog, arrived []*Envelope, mode transmitMode) {
	link := -1
	b.box.mu.Lock()
	b.release(arrived...)
	if d.route.Incarnation != 0 && (b.queue.Len() > 0 || mode == transmitLast) {
		// Chosen under the lock, so that news of a new connection finds this
		// backlog either about to use it, or waiting for it.
		if b.confidential() {
			link = d.chooseEncrypted(b)
		} else {
			link = d.t.cfg.Policy(d.links)
		}
	}
	bytes, ready := b.nextFrame(&d.frame, &d.route, link, mode, b.box.window())
	missing := d.route.Node == "" && d.route.known && b.queue.Len() > 0
	b.box.unlock()

	if missing && d.t.cfg.Missing != nil {
		d.t.cfg.Missing(d.name)
	}
	if ready {
		d.frame.Origin = d.t.cfg.Node
		d.carried.add(d.ways.carried[link], len(d.frame.Envelopes), bytes)
		d.links[link].Forward(&d.frame)
		d.frame.Channel = nil
		if clear(d.frame.Envelopes); cap(d.frame.Envelopes) > 1024 {
			d.frame.Envelopes = nil
		}
	}
	if mode == transmitLast {
		d.t.destinations.leave(b)
	}
}

// destinations holds a DestinationQueue for each receiver that has a channel
// from this node, and ends it with the last of them.
type destinations struct {
	mu     sync.Mutex
	byName table.Table[string, *destination]
}

func (ds *destinations) get(name string) *destination {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return ds.byName.Get(name)
}

func (ds *destinations) all() []*destination {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return ds.byName.Values()
}

func (ds *destinations) sendersOf(d *destination) []*backlog {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	return d.senders.Values()
}

func (ds *destinations) join(t *Transport, b *backlog) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d := ds.byName.Get(b.To)
	if d == nil {
		d = &destination{t: t, name: b.To, carried: meter{control: IsControl(b.To)}}
		d.stale.Store(true)
		d.wrap(t.aspects.Load())
		t.cfg.Runtime.Spawn(d, &d.mailbox)
		d.mailbox.RunOn(&t.destinationLane)
		ds.byName.Put(d.name, d)
	}
	b.dest = d
	d.senders.Put(b, b)
}

func (ds *destinations) leave(b *backlog) {
	ds.mu.Lock()
	defer ds.mu.Unlock()
	d := b.dest
	if d.senders.Delete(b); d.senders.Len() == 0 && ds.byName.Get(d.name) == d {
		ds.byName.Delete(d.name)
		d.carried.flush()
		d.t.cfg.Runtime.Stop(&d.mailbox)
	}
}
