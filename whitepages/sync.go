package whitepages

import (
	"fmt"
	"slices"
	"time"
)

// puller decides when to pull from whom. Pulls that nobody waits for take
// turns, since the first usually makes the others needless.
type puller struct {
	// pulls has one entry for each peer, in the order of their turns.
	pulls  []*pull
	pullOf map[string]*pull
	// synced says that a pull has finished since this node was last alone.
	synced bool
}

type pull struct {
	peer string
	// running is nil while the pull waits for its turn.
	running *transfer
	// next holds the reasons that arose after the running transfer began.
	next demand
	// yielded says that the pull has already made way for another long one.
	yielded bool
}

// demand is the reasons for a pull.
type demand struct {
	// waiters run under the lock.
	waiters []func(error)
	// offer is the id of an offer to be acknowledged afterwards.
	offer  uint64
	always bool
	// needs are versions that the peer has. They may yet arrive another way.
	needs     []stamp
	notBefore time.Time
}

func (w *demand) urgent() bool { return len(w.waiters) > 0 || w.offer != 0 }

// Sync calls done with nil once this replica holds everything that node held,
// its own set and its copies of others, at some moment after the call. It fails
// with [ErrNotAlive], or with [ErrTimeout] after five seconds without progress.
func (d *Directory) Sync(node string, done func(error)) {
	d.mu.Lock()
	defer d.unlock()
	finish := func(err error) {
		if err != nil {
			err = fmt.Errorf("sync with %s: %w", node, err)
		}
		d.answer(done, err)
	}
	switch {
	case d.closed:
		finish(ErrClosed)
	case node == d.node:
		finish(nil)
	case !d.alive(node):
		finish(ErrNotAlive)
	default:
		d.sync(node, finish)
	}
}

func (d *Directory) sync(peer string, then func(error)) {
	d.demand(peer, func(w *demand) { w.waiters = append(w.waiters, then) })
}

func (d *Directory) pullFrom(peer string) { d.demand(peer, func(w *demand) { w.always = true }) }

func (d *Directory) pullUnlessHeld(peer string, need stamp, wait time.Duration) {
	d.demand(peer, func(w *demand) {
		if len(w.needs) == 0 {
			w.notBefore = d.clock.Now().Add(wait)
		}
		switch i := slices.IndexFunc(w.needs, func(s stamp) bool { return s.node == need.node }); {
		case i < 0 && len(w.needs) < maxNeeds:
			w.needs = append(w.needs, need)
		case i < 0:
			w.always = true
		case need.compare(w.needs[i]) > 0:
			w.needs[i] = need
		}
	})
}

// demand adds a reason to pull from a peer, which need not be a member yet.
func (d *Directory) demand(peer string, add func(*demand)) {
	p := d.pullOf[peer]
	if p == nil {
		if d.closed || len(d.pulls) >= maxPulls && !d.alive(peer) {
			return
		}
		p = &pull{peer: peer}
		put(&d.pullOf, peer, p)
		d.pulls = append(d.pulls, p)
	}
	add(&p.next)
	if p.running == nil {
		d.schedulePulls()
	}
}

// schedulePulls starts the pulls whose turn it is. All wait for one that is
// getting page after page; none waits for one that has had to retry.
func (d *Directory) schedulePulls() {
	now, long := d.clock.Now(), d.longPull()
	busy := slices.ContainsFunc(d.pulls, func(p *pull) bool { return p.running != nil && p.running.tries == 0 })
	d.pulls = slices.DeleteFunc(d.pulls, func(p *pull) bool {
		w := &p.next
		if p.running != nil || long || busy && !w.urgent() {
			return false
		}
		w.needs = slices.DeleteFunc(w.needs, d.holds)
		switch {
		case w.urgent() || w.always || len(w.needs) > 0 && !now.Before(w.notBefore):
			d.start(p, now)
			busy = true
		case len(w.needs) > 0:
			d.retryIn(w.notBefore.Sub(now))
		default:
			delete(d.pullOf, p.peer)
			return true
		}
		return false
	})
	if len(d.pulls) > 0 {
		d.retryIn(retryStep)
	}
}

// longPull reports whether a transfer of several pages is making progress.
func (d *Directory) longPull() bool {
	return slices.ContainsFunc(d.pulls, func(p *pull) bool {
		return p.running != nil && p.running.page > 0 && p.running.tries < 2
	})
}

func (d *Directory) retryPulls(now time.Time) {
	for _, p := range slices.Clone(d.pulls) {
		switch t := p.running; {
		case t == nil:
		case now.Sub(t.progress) >= syncTimeout:
			d.conclude(p, ErrTimeout)
		case !now.Before(t.retryAt):
			t.tries++
			d.request(p, now)
		}
	}
	d.schedulePulls()
}

// conclude ends the running transfer, and sends the pull to the back of the queue.
func (d *Directory) conclude(p *pull, err error) {
	d.release(p.running.waiters, err)
	p.running, p.yielded = nil, false
	d.pulls = append(without(d.pulls, p), p)
}

func (d *Directory) abandon(p *pull, err error) {
	if p.running != nil {
		d.release(p.running.waiters, err)
	}
	d.release(p.next.waiters, err)
	d.pulls = without(d.pulls, p)
	delete(d.pullOf, p.peer)
}

func (d *Directory) release(waiters []func(error), err error) {
	d.soon(func() {
		for _, then := range waiters {
			then(err)
		}
	})
}
