package whitepages

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/pagespb"
)

// pusher spreads fresh changes, and takes in those of others.
type pusher struct {
	pushAlarm      alarm
	freshSets      []*set
	freshForgotten []*pagespb.Ending
	// quietUntil holds back the push after one that needed connections.
	quietUntil time.Time
	// held keeps pushed updates that came before one on which they depend.
	held []update
}

// spread has the changes that s is about to get pushed.
func (d *Directory) spread(s *set) {
	if !s.fresh && len(d.peers) > 0 {
		s.fresh, s.pushed = true, s.version
		d.freshSets = append(d.freshSets, s)
		d.pushSoon()
	}
}

func (d *Directory) spreadForgetting(e ending) {
	if len(d.peers) > 0 && len(d.freshForgotten) < keptEndings {
		d.freshForgotten = append(d.freshForgotten, e.encode())
		d.pushSoon()
	}
}

func (d *Directory) pushSoon() {
	d.arm(&d.pushAlarm, max(batchDelay, d.quietUntil.Sub(d.clock.Now())), (*Directory).push)
}

func (d *Directory) push() {
	p := packer{room: min(pushBytes, d.pageBytes)}
	for _, s := range d.freshSets {
		if s.fresh = false; d.sets[s.node] == s {
			p.addOrAnnounce(s)
		}
	}
	msg := pushMessage(&pagespb.Push{Classes: p.classes, Updates: p.updates, Forgotten: d.freshForgotten})
	if len(p.updates)+len(d.freshForgotten) > 0 {
		d.send(msg, d.audience()...)
	}
	if p.changes > datagramBytes || proto.Size(msg) > datagramBytes {
		d.quietUntil = d.clock.Now().Add(bulkPushDelay)
	}
	d.freshSets, d.freshForgotten = nil, nil
}

// addOrAnnounce packs the fresh changes of s if they make a delta that fits.
func (p *packer) addOrAnnounce(s *set) {
	u := s.since(s.pushed)
	if u.from != s.pushed || !u.fits(p.room) {
		u = s.announcement()
	}
	p.add(&u, 0)
}

func (d *Directory) announce(s *set, to string) {
	u, p := s.announcement(), packer{}
	p.add(&u, 0)
	d.send(pushMessage(&pagespb.Push{Updates: p.updates}), to)
}

func pushMessage(p *pagespb.Push) *pagespb.Message {
	return &pagespb.Message{Body: &pagespb.Message_Push{Push: p}}
}

// audience returns the receivers of a push. In a large society the random ones
// make it fast, and the next by name makes sure that nobody is left out.
func (d *Directory) audience() []string {
	if d.small() {
		return d.peerNames()
	}
	to := append(make([]string, 0, fanOut), d.peers[d.peerAfter(d.node)%len(d.peers)].node)
	for len(to) < fanOut {
		if peer := d.randomPeer(); !slices.Contains(to, peer) {
			to = append(to, peer)
		}
	}
	return to
}

func (d *Directory) onPush(from string, updates []update, forgotten []*pagespb.Ending) {
	for _, in := range forgotten {
		e := decodeEnding(in)
		if d.learnEnding(&d.forgotten, e) && e.at > d.forgotten.horizon && !d.small() {
			d.spreadForgetting(e)
		}
	}
	if len(forgotten) > 0 {
		d.forgotten.prune(0)
	}
	for _, u := range updates {
		if d.tryUpdate(&u) {
			continue
		}
		var wait time.Duration
		if u.from < u.version && len(u.items) <= maxHeldChanges {
			wait = reorderDelay
			if d.held = append(d.held, u); len(d.held) > maxHeldUpdates {
				d.held = slices.Delete(d.held, 0, 1)
			}
		}
		d.pullUnlessHeld(from, u.stamp, wait)
	}
	d.applyHeld()
}

// tryUpdate applies a pushed update if it can, and reports whether that is the
// end of it.
func (d *Directory) tryUpdate(u *update) bool {
	if !d.wants(u) {
		return true
	}
	if !d.follows(u) || d.opensGap(u) {
		return false
	}
	d.apply(u, !d.small())
	return true
}

// opensGap reports whether u may delete a hand-off or a repeal that this replica
// still needs. A pull brings such a deletion together with the target's set.
func (d *Directory) opensGap(u *update) bool {
	if s := d.sets[u.node]; u.from == 0 {
		return s != nil && (s.run == u.run || s.handsOff() || s.repeals > 0)
	}
	return slices.ContainsFunc(u.items, func(it *item) bool {
		if it.repeal {
			return it.deleted && d.hides(it)
		}
		return it.deleted && it.handOff != nil && it.handOff.target.version > 0 && !d.holds(it.handOff.target)
	})
}

func (d *Directory) applyHeld() {
	for before := 0; before != len(d.held); {
		before = len(d.held)
		d.held = slices.DeleteFunc(d.held, func(u update) bool { return d.tryUpdate(&u) })
	}
}

// probe starts, or answers, a round of anti-entropy.
func (d *Directory) probe(peer string, reply bool) {
	d.send(&pagespb.Message{Body: &pagespb.Message_Probe{Probe: &pagespb.Probe{Hash: d.hash(), Reply: reply}}}, peer)
}

func (d *Directory) onProbe(from string, p *pagespb.Probe) {
	if p.GetHash() == d.hash() {
		return
	}
	if !p.GetReply() {
		d.probe(from, true)
	}
	d.pullFrom(from)
}

// hash is equal on two replicas that have nothing to tell each other.
func (d *Directory) hash() uint64 {
	h := d.ledgerHash()
	for _, s := range d.sets {
		h ^= s.hash()
	}
	return h
}

func (d *Directory) ledgerHash() uint64 { return mix(mix(d.forgotten.hash()) ^ d.departed.hash()) }
