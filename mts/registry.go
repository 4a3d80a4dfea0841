package mts

import (
	"sync"

	"github.com/rove-agents/rove/internal/table"
)

// registry holds the node's endpoints. Frames and acknowledgements name the
// incarnation that they are for, so that is its key: mail for an earlier bearer
// of a name never reaches a later one by accident.
type registry struct {
	mu        sync.RWMutex
	endpoints table.Table[uint64, *Endpoint]
}

func (r *registry) get(incarnation uint64) *Endpoint {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.endpoints.Get(incarnation)
}

func (r *registry) add(ep *Endpoint) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endpoints.Get(ep.incarnation) != nil {
		return false
	}
	r.endpoints.Put(ep.incarnation, ep)
	return true
}

func (r *registry) remove(ep *Endpoint) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.endpoints.Get(ep.incarnation) == ep {
		r.endpoints.Delete(ep.incarnation)
	}
}

func (r *registry) all() []*Endpoint {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.endpoints.Values()
}

// deliverer is the MessageDeliverer.
type deliverer struct{ t *Transport }

func (d deliverer) Deliver(f *Frame) {
	if c := f.Channel.cursor.Load(); c != nil && c.ep.incarnation == f.Receiver && !c.ep.gone.Load() {
		c.ep.receive(f)
	} else if ep := d.t.registry.get(f.Receiver); ep != nil && ep.name == f.Channel.To {
		ep.receive(f)
	} else {
		d.t.redirect(f.Channel, f.Origin, f.Receiver)
	}
}

// redirect tells a sender where its receiver went, if this node knows, so that
// the sender need not wait for gossip.
func (t *Transport) redirect(ch *Channel, origin string, receiver uint64) {
	if at, ok := t.lookUp(ch.To); ok && at.Incarnation == receiver && at.Node != t.cfg.Node {
		t.acknowledge(t.waysTo(origin), Ack{Channel: ch, Receiver: receiver, Trouble: &Trouble{Moved: at}})
	}
}
