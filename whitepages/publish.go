package whitepages

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

// publication is one call of Publish.
type publication struct {
	offer *pagespb.Offer
	// awaited holds the peers that have not acknowledged it.
	awaited           []string
	tries             int
	retryAt, deadline time.Time
	done              func(error)
}

// Publish calls done with nil once every peer that was alive at the call holds
// the own set, and the forget records, as they were then. A peer that fails or
// leaves meanwhile is not waited for. One that stays alive and silent for thirty
// seconds makes it fail with [ErrTimeout].
func (d *Directory) Publish(done func(error)) {
	d.mu.Lock()
	defer d.unlock()
	now := d.clock.Now()
	p := &publication{
		offer:   &pagespb.Offer{Id: d.nextID(), Version: d.version(), ForgottenHash: d.forgotten.hash()},
		awaited: d.peerNames(), deadline: now.Add(publishTimeout), done: done,
	}
	switch {
	case d.closed:
		d.finishPublication(p, ErrClosed)
	case len(p.awaited) == 0:
		d.finishPublication(p, nil)
	default:
		d.push()
		d.publications = append(d.publications, p)
		d.offer(p, now)
		d.retryIn(retryStep)
	}
}

func (d *Directory) offer(p *publication, now time.Time) {
	d.send(&pagespb.Message{Body: &pagespb.Message_Offer{Offer: p.offer}}, slices.Clone(p.awaited)...)
	p.retryAt = now.Add(d.backOff(p.tries))
	p.tries++
}

func (d *Directory) onOffer(from string, run uint64, o *pagespb.Offer) {
	held := o.GetVersion() == 0 || d.holds(stamp{from, run, o.GetVersion()})
	if held && o.GetForgottenHash() == d.forgotten.hash() {
		d.acknowledge(from, o.GetId())
		return
	}
	d.demand(from, func(w *demand) { w.offer = o.GetId() })
}

func (d *Directory) acknowledge(peer string, offer uint64) {
	d.send(&pagespb.Message{Body: &pagespb.Message_Ack{Ack: &pagespb.Ack{Id: offer}}}, peer)
}

func (d *Directory) onAck(from string, ack *pagespb.Ack) {
	if slices.ContainsFunc(d.publications, func(p *publication) bool { return p.offer.GetId() == ack.GetId() }) {
		d.excuse(from, ack.GetId())
	}
}

// excuse stops the publications up to an id from waiting for a peer.
func (d *Directory) excuse(peer string, upTo uint64) {
	d.publications = slices.DeleteFunc(d.publications, func(p *publication) bool {
		if p.offer.GetId() <= upTo {
			p.awaited = without(p.awaited, peer)
		}
		if len(p.awaited) == 0 {
			d.finishPublication(p, nil)
		}
		return len(p.awaited) == 0
	})
}

func (d *Directory) retryPublications(now time.Time) {
	d.publications = slices.DeleteFunc(d.publications, func(p *publication) bool {
		if !now.Before(p.deadline) {
			d.finishPublication(p, fmt.Errorf("%w from %s", ErrTimeout, strings.Join(p.awaited, ", ")))
			return true
		}
		if !now.Before(p.retryAt) {
			d.offer(p, now)
		}
		return false
	})
}

func (d *Directory) finishPublication(p *publication, err error) {
	if err != nil {
		err = fmt.Errorf("publish the names of %s: %w", d.node, err)
	}
	d.answer(p.done, err)
}
