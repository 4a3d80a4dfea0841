package whitepages

import (
	"maps"
	"slices"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

// arbiter lets one claim to a name through at a time. Whether the name is bound
// is for the claimant to find out; the arbiter only says if it looks so.
type arbiter struct {
	grants map[string]*grant
	// deferred holds the requests that came before this replica was synced.
	deferred []request
}

// request is a claim as an arbiter sees it.
type request struct {
	name string
	id   uint64
	// by is the claimant, and the version of its set when it wrote.
	by stamp
}

type grant struct {
	request
	expires time.Time
	// rivals wait for the grant to end, or to be confirmed.
	rivals []request
	// ending says that the claimant's set is being pulled to see the outcome.
	ending bool
}

// arbiters returns the two live nodes with the highest rendezvous hash for a
// name, best first, or none on a lone node. A claim needs both: when one node
// joins or goes, the old pair and the new still have a node in common.
func (d *Directory) arbiters(name string) []string {
	if len(d.peers) == 0 {
		return nil
	}
	key := hashText(name)
	nodes, scores := []string{d.node, ""}, [2]uint64{mix(key ^ hashText(d.node))}
	for _, m := range d.peers {
		switch score := mix(key ^ m.hash); {
		case score > scores[0]:
			nodes[0], nodes[1], scores = m.node, nodes[0], [2]uint64{score, scores[0]}
		case score >= scores[1]:
			nodes[1], scores[1] = m.node, score
		}
	}
	return nodes
}

// informed reports whether this replica knows enough to grant.
func (d *Directory) informed() bool {
	if !d.small() {
		return d.synced
	}
	unheard := func(m *member) bool { return !m.synced && d.clock.Now().Sub(m.since) < greetingPatience }
	return d.synced && !slices.ContainsFunc(d.peers, unheard)
}

func (d *Directory) judge(r request) {
	if !d.informed() {
		d.postpone(r)
		return
	}
	if own := d.claims[r.name]; own != nil && own.decided && r.by.node != d.node {
		d.refuse(r, d.node)
		return
	}
	switch g := d.grants[r.name]; {
	case g == nil && len(d.grants) >= maxGrants:
	case g == nil:
		d.grant(r, nil)
	case g.by.node != r.by.node:
		g.rivals = slices.DeleteFunc(g.rivals, func(o request) bool { return o.by.node == r.by.node })
		if len(g.rivals) < maxRivals {
			g.rivals = append(g.rivals, r)
		}
		d.tell(g.by.node, &pagespb.Note{Step: pagespb.Note_STEP_QUERY, Name: g.name, Id: g.id})
	case r.by.run > g.by.run || r.by.run == g.by.run && r.id >= g.id:
		d.grant(r, g.rivals)
	}
}

func (d *Directory) postpone(r request) {
	if len(d.deferred) < maxDeferred {
		d.deferred = append(d.deferred, r)
	}
	switch {
	case d.synced || len(d.pulls) > 0:
	case len(d.peers) > 0:
		d.pullFrom(d.randomPeer())
	case r.by.node != d.node:
		d.pullFrom(r.by.node)
	}
}

func (d *Directory) judgeDeferred() {
	if len(d.deferred) == 0 || !d.informed() {
		return
	}
	deferred := d.deferred
	d.deferred = nil
	for _, r := range deferred {
		d.judge(r)
	}
}

func (d *Directory) grant(r request, rivals []request) {
	put(&d.grants, r.name, &grant{request: r, expires: d.clock.Now().Add(grantTimeout), rivals: rivals})
	d.keepTicking()
	step := pagespb.Note_STEP_GRANT
	if winner(d.names[r.name]) != nil {
		step = pagespb.Note_STEP_GRANT_IN_DOUBT
	}
	d.tell(r.by.node, &pagespb.Note{Step: step, Name: r.name, Id: r.id})
}

func (d *Directory) refuse(r request, holder string) {
	d.tell(r.by.node, &pagespb.Note{Step: pagespb.Note_STEP_REFUSE, Name: r.name, Id: r.id, Holder: holder})
}

// grantOf returns the grant that a claimant's note is about, or nil.
func (d *Directory) grantOf(r request) *grant {
	if g := d.grants[r.name]; g != nil && g.by.node == r.by.node && g.id == r.id {
		return g
	}
	return nil
}

func (d *Directory) onHold(r request) {
	if g := d.grantOf(r); g != nil {
		for _, rival := range g.rivals {
			d.refuse(rival, g.by.node)
		}
		g.rivals = nil
	}
}

// onEnd ends a grant, but not before this replica would see a binding that came of it.
func (d *Directory) onEnd(r request) {
	switch g := d.grantOf(r); {
	case g == nil || g.ending:
	case r.by.version == 0 || d.holds(r.by):
		d.endGrant(g)
	default:
		g.ending = true
		d.sync(r.by.node, func(err error) {
			if g.ending = false; err == nil && d.grants[g.name] == g {
				d.endGrant(g)
			}
		})
	}
}

// endGrantOnSight ends a grant when the claimant has since bound the name, even
// if all that is left to see is the deletion.
func (d *Directory) endGrantOnSight(it *item) {
	g := d.grants[it.name]
	if g != nil && it.handOff == nil && !it.repeal && it.set.node == g.by.node && it.set.run == g.by.run && it.version > g.by.version {
		d.endGrant(g)
	}
}

func (d *Directory) endGrant(g *grant) {
	delete(d.grants, g.name)
	for _, rival := range g.rivals {
		d.soon(func() { d.judge(rival) })
	}
}

// dropGrantsOfDead ends the grants to runs of a node that are no longer alive.
// Their rivals ask again.
func (d *Directory) dropGrantsOfDead(node string) {
	maps.DeleteFunc(d.grants, func(_ string, g *grant) bool {
		return g.by.node == node && (!d.alive(node) || g.by.run < d.members[node].run)
	})
}

func (d *Directory) expireGrants(now time.Time) {
	maps.DeleteFunc(d.grants, func(_ string, g *grant) bool { return now.After(g.expires) })
	if len(d.grants) == 0 {
		d.grants = nil
	}
	d.deferred = nil // Those who still want an answer ask again.
}
