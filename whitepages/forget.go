package whitepages

import (
	"math"
	"slices"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

// Forget drops a node's set on every replica, for all its runs up to the newest
// that this replica knows from a set, a hand-off or [Directory.SetMember]. Those
// runs are no longer members, and nothing that they write counts. A later run
// is a member as usual. [Directory.Publish] says when the peers have heard.
func (d *Directory) Forget(node string) {
	d.mu.Lock()
	defer d.unlock()
	run := d.newestRun(node)
	for it := range d.inbound[node] {
		run = max(run, it.handOff.target.run)
	}
	wasAlive := d.alive(node)
	e := d.end(&d.forgotten, stamp{node, run, math.MaxUint64})
	d.spreadForgetting(e)
	if wasAlive {
		d.send(pushMessage(&pagespb.Push{Forgotten: []*pagespb.Ending{e.encode()}}), node)
	}
}

// ForgetRun is [Directory.Forget] for a node's runs up to a given one, for a
// replica that has stored what the society once agreed.
func (d *Directory) ForgetRun(node string, run uint64) {
	d.mu.Lock()
	defer d.unlock()
	if !d.forgotten.covers(stamp{node: node, run: run}) {
		d.spreadForgetting(d.end(&d.forgotten, stamp{node, run, math.MaxUint64}))
	}
}

// Forgotten reports whether this replica knows that a run of a node was
// forgotten. It answers for this run, and for the last 1,024 nodes forgotten.
func (d *Directory) Forgotten(node string, run uint64) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.forgotten.covers(stamp{node: node, run: run}) || d.disowned && node == d.node && run <= d.run
}

// end makes a new entry in a ledger.
func (d *Directory) end(l *ledger, last stamp) ending {
	e := ending{last, max(d.millis(), l.latest+1)}
	if s := d.sets[last.node]; s != nil {
		e.at = max(e.at, s.opened)
	}
	d.learnEnding(l, e)
	l.prune(0)
	return e
}

// learnEnding enters e in a ledger, removes what it covers, and reports whether
// it was news.
func (d *Directory) learnEnding(l *ledger, e ending) bool {
	if !l.add(e) {
		return false
	}
	d.nodesChanged = true
	forgotten := l == &d.forgotten
	if s := d.sets[e.node]; s != nil && l.covers(s.stamp) && (s != d.own || forgotten) {
		d.dropSet(e.node)
	}
	d.spendHandOffs(e.node)
	if forgotten && e.node == d.node && e.run >= d.run {
		d.disowned = true
		d.failClaims(ErrForgotten)
	}
	switch m := d.members[e.node]; {
	case m == nil || m.run > e.run:
	case forgotten:
		d.changeMember(e.node, nil)
	case m.state == MemberFailed:
		d.changeMember(e.node, &member{node: m.node, run: m.run, state: MemberLeft, since: m.since})
	}
	return true
}

func (d *Directory) learnLedger(l *ledger, theirs *pagespb.Ledger) {
	if theirs == nil {
		return
	}
	for _, e := range theirs.GetEndings() {
		d.learnEnding(l, decodeEnding(e))
	}
	l.prune(theirs.GetHorizon())
}

// retireLeavers replaces the set of a node that left with nothing by an entry
// in the ledger. The entry names the version, so that a later one still counts
// should this replica have been behind.
func (d *Directory) retireLeavers(now time.Time) {
	for _, m := range slices.Clone(d.leavers) {
		s := d.sets[m.node]
		switch {
		case s == nil && now.Sub(m.since) > linger:
			d.changeMember(m.node, nil)
		case s != nil && s.run <= m.run && s.bindings == 0 && !s.handsOff() && !slices.ContainsFunc(repealsIn(s), d.orphaned):
			d.end(&d.departed, s.stamp)
		}
	}
}

func (d *Directory) horizon() uint64 { return max(d.forgotten.horizon, d.departed.horizon) }

// traceless reports whether this replica has neither a set nor an ending of a node.
func (d *Directory) traceless(node string) bool {
	return d.sets[node] == nil && !d.forgotten.names(node) && !d.departed.names(node)
}

// beyondHorizon reports whether a set opened at that time must have ended so
// long ago that the ledgers no longer name it. A replica takes over a horizon
// only together with all its peer's sets, so it cannot simply have missed one.
func (d *Directory) beyondHorizon(node string, opened uint64) bool {
	return max(opened, 1) <= d.horizon() && node != d.node && !d.alive(node) && d.traceless(node)
}

// dropBeyondHorizon is the same judgement from the side of the stale replica:
// it drops the old sets of which a peer with that horizon has no trace.
func (d *Directory) dropBeyondHorizon(unknown []string, horizon uint64) {
	for _, node := range unknown {
		if s := d.sets[node]; s != nil && s != d.own && s.opened <= horizon && !d.alive(node) {
			d.dropSet(node)
			d.changeMember(node, nil)
		}
	}
}
