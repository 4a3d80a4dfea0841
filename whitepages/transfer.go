package whitepages

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

// transfer gathers the pages of one snapshot of a peer. They are applied all
// at once, so a name that moved between two sets is never missing from both.
type transfer struct {
	demand
	id, snapshot uint64
	// page is the number of the one that is awaited.
	page              uint32
	tries             int
	progress, retryAt time.Time

	bytes               int
	updates             []update
	forgotten, departed *pagespb.Ledger
	unknown             []string
}

func (d *Directory) start(p *pull, now time.Time) {
	p.running = &transfer{demand: p.next, id: d.nextID(), progress: now}
	p.next = demand{}
	d.request(p, now)
}

func (d *Directory) request(p *pull, now time.Time) {
	t := p.running
	req := &pagespb.Pull{Id: t.id, Snapshot: t.snapshot, Page: t.page}
	t.retryAt = now.Add(d.backOff(t.tries))
	if t.page > 0 {
		t.retryAt = t.retryAt.Add(pageRetry)
	} else {
		req.LedgerHash = d.ledgerHash()
		for _, node := range slices.Sorted(maps.Keys(d.sets)) {
			have := d.sets[node].stamp
			if d.sets[node] == d.own {
				have.run = math.MaxUint64 // Nobody knows better than the writer.
			}
			req.Have = append(req.Have, have.encode())
		}
	}
	d.send(&pagespb.Message{Body: &pagespb.Message_Pull{Pull: req}}, p.peer)
}

func (d *Directory) onPage(from string, m incoming) error {
	p, page := d.pullOf[from], m.GetPage()
	if p == nil || p.running == nil {
		return nil
	}
	t := p.running
	if page.GetId() != t.id || page.GetPage() != t.page || t.page > 0 && page.GetSnapshot() != t.snapshot {
		return nil
	}
	defer d.schedulePulls()
	if page.GetExpired() {
		p.putBack()
		return nil
	}
	if t.page == 0 && page.GetMore() && !p.yielded && d.longPull() {
		// The other transfer is probably bringing the same names.
		p.putBack()
		p.yielded = true
		return nil
	}
	if err := t.stage(m); err != nil {
		d.conclude(p, err)
		return err
	}
	if page.GetMore() {
		t.page, t.tries, t.progress = t.page+1, 0, d.clock.Now()
		d.request(p, t.progress)
		return nil
	}
	d.commit(t)
	d.finish(p)
	return nil
}

// putBack drops the running transfer, and keeps its reasons for the next.
func (p *pull) putBack() {
	t := p.running
	p.running = nil
	p.next.waiters = append(t.waiters, p.next.waiters...)
	p.next.offer = cmp.Or(p.next.offer, t.offer)
	p.next.always = true
}

func (t *transfer) stage(m incoming) error {
	if t.bytes += m.bytes; t.bytes > maxPullBytes {
		return fmt.Errorf("%w: a pull is longer than %d bytes", ErrMalformed, maxPullBytes)
	}
	if page := m.GetPage(); t.page == 0 {
		t.snapshot, t.unknown = page.GetSnapshot(), page.GetUnknown()
		t.forgotten, t.departed = page.GetForgotten(), page.GetDeparted()
	}
	for _, u := range m.updates {
		if len(t.updates) == 0 || t.updates[len(t.updates)-1].node != u.node {
			t.updates = append(t.updates, u)
			continue
		}
		begun := &t.updates[len(t.updates)-1]
		if begun.stamp != u.stamp || begun.from != u.from {
			return fmt.Errorf("%w: two pages give different versions of a set", ErrMalformed)
		}
		begun.items = append(begun.items, u.items...)
	}
	return nil
}

func (d *Directory) commit(t *transfer) {
	for i := range t.updates {
		if u := &t.updates[i]; d.wants(u) && d.follows(u) {
			// A change that was announced is passed on like one that was pushed.
			announced := slices.ContainsFunc(t.needs, func(s stamp) bool { return s.node == u.node })
			d.apply(u, announced && !d.small())
		}
	}
	horizon := d.horizon()
	d.learnLedger(&d.forgotten, t.forgotten)
	d.learnLedger(&d.departed, t.departed)
	d.dropBeyondHorizon(t.unknown, max(t.forgotten.GetHorizon(), t.departed.GetHorizon()))
	if d.horizon() > horizon {
		for target := range d.inbound {
			d.spendHandOffs(target)
		}
	}
	d.applyHeld()
}

// finish tells those who waited that a transfer has been applied.
func (d *Directory) finish(p *pull) {
	if d.pullOf[p.peer] != p {
		return // It brought the news that the peer was forgotten.
	}
	if offer := p.running.offer; offer != 0 {
		d.acknowledge(p.peer, offer)
	}
	d.conclude(p, nil)
	if m := d.members[p.peer]; m != nil {
		m.synced = true
	}
	d.synced = true
	d.soon(d.judgeDeferred)
}
