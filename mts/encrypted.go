package mts

import (
	"slices"

	"github.com/rove-agents/rove/internal/fault"
)

// While a channel holds a message that requires encryption, all of its messages
// take an encrypted link, since their order must be kept.

func (b *backlog) confidential() bool { return b.lastEncrypted >= b.low }

// chooseEncrypted is the policy's choice when the other links count as unusable.
// It is called with the outbox's lock.
func (d *destination) chooseEncrypted(b *backlog) int {
	ways := make([]DestinationLink, len(d.links))
	for i, way := range d.links {
		if ways[i] = way; !d.ways.encrypted[i] {
			ways[i] = barred{}
		}
	}
	if link := d.t.cfg.Policy(ways); link >= 0 && d.ways.encrypted[link] {
		return link
	}
	if b.box.frozen || d.t.EncryptsTo(d.route.Node) {
		return -1
	}
	before, reason := b.bytes, "it requires encryption, and nodes "+d.t.cfg.Node+" and "+d.route.Node+" share no link that encrypts"
	b.giveUp(func(e *Envelope) bool { return e.Header().Encrypted },
		fault.Refused.New("%s", reason), fault.OutcomeUnknown.New("%s; it may have been handled before", reason))
	b.lastEncrypted = 0
	b.box.resized(b, b.bytes-before)
	return d.t.cfg.Policy(d.links)
}

type barred struct{}

func (barred) Cost() int      { return Unusable }
func (barred) Forward(*Frame) {}

// EncryptsTo reports false if a node is known to have none of the links here that encrypt.
func (t *Transport) EncryptsTo(node string) bool {
	w := t.waysTo(node)
	set := w.current.Load()
	for i, link := range set.types {
		if set.encrypted[i] && (w.address(link) != "" || set.links[i].Cost() != Unusable) {
			return true
		}
	}
	return w.addresses.Load() == nil
}

// Confidential reports whether a snapshot of the endpoint would hold a message
// that requires encryption.
func (ep *Endpoint) Confidential() bool {
	o := &ep.out
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range o.busy {
		if b.confidential() {
			return true
		}
	}
	for i := range o.returned.Len() {
		if o.returned.At(i).Envelope.Header().Encrypted {
			return true
		}
	}
	return false
}

// EncryptsNow reports whether a link that encrypts reaches a node.
func (t *Transport) EncryptsNow(node string) bool {
	set := t.waysTo(node).current.Load()
	for i, way := range set.links {
		if set.encrypted[i] && way.Cost() != Unusable {
			return true
		}
	}
	return false
}

// AlwaysEncrypts reports whether all of the node's links do.
func (t *Transport) AlwaysEncrypts() bool {
	return !slices.Contains(t.waysTo(t.cfg.Node).current.Load().encrypted, false)
}
