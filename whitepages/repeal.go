package whitepages

import (
	"maps"
	"slices"
	"time"
)

// A failed node cannot delete its binding of an agent that has failed over. When
// the agent stops, that binding would win again. A repeal is an item in another
// set that hides it on every replica, for as long as it exists.

// repealIndex holds the repeals of all sets.
type repealIndex struct {
	repeals map[string][]*item // by name
	// lapsed says when to delete the own repeals whose bindings have gone.
	lapsed map[*item]time.Time
}

// Repeal hides for good the rivals of the own binding of a name that have fewer
// fail-overs. Later bindings of the name are not affected.
func (d *Directory) Repeal(name string) {
	d.whenOpen(func() {
		own := d.find(d.own, name)
		if own == nil {
			return
		}
		for it := d.names[name]; it != nil; it = it.rival {
			if it.failovers < own.failovers && it.epoch > 0 && !it.spent && !d.repealed(it) {
				d.uphold(it)
			}
		}
	})
}

// Repeals returns the repealed bindings of a name, without Kind, Spec and
// Interests. One is listed for about a minute after it has gone.
func (d *Directory) Repeals(name string) []Binding {
	d.mu.RLock()
	defer d.mu.RUnlock()
	var repealed []Binding
	for _, r := range d.repeals[name] {
		repealed = append(repealed, r.binding())
	}
	return repealed
}

// uphold writes an own repeal of the binding that an item is, or repeals.
func (d *Directory) uphold(it *item) {
	at := it.at()
	r := d.newItem(Binding{Name: it.name, Incarnation: it.incarnation, Epoch: it.epoch, Failovers: it.failovers})
	r.repeal, r.handOff = true, &handOff{target: stamp{node: at.node, run: at.run}}
	d.write(r)
	d.keepTicking()
}

// sameBinding leaves out the epoch, which a copy that is cut off may raise.
func sameBinding(a, b *item) bool {
	x, y := a.at(), b.at()
	return x.node == y.node && x.run == y.run && a.incarnation == b.incarnation && a.failovers == b.failovers
}

func (d *Directory) repealed(it *item) bool {
	return slices.ContainsFunc(d.repeals[it.name], func(r *item) bool { return sameBinding(r, it) })
}

// hides reports whether this replica holds the binding that r repeals.
func (d *Directory) hides(r *item) bool {
	for it := d.names[r.name]; it != nil; it = it.rival {
		if !it.spent && sameBinding(r, it) {
			return true
		}
	}
	return false
}

// orphaned reports whether a repeal is needed, and in no live node's set.
func (d *Directory) orphaned(r *item) bool {
	return d.hides(r) && !slices.ContainsFunc(d.repeals[r.name], func(o *item) bool {
		return sameBinding(r, o) && d.reachable(o.set.node, o.set.run)
	})
}

func (d *Directory) findRepeal(s *set, like *item) *item {
	for _, r := range d.repeals[like.name] {
		if r.set == s && sameBinding(r, like) {
			return r
		}
	}
	return nil
}

func (d *Directory) linkRepeal(r *item) {
	put(&d.repeals, r.name, append(d.repeals[r.name], r))
	r.set.repeals++
	d.markRivals(r.name)
}

func (d *Directory) unlinkRepeal(r *item) {
	if d.repeals[r.name] = without(d.repeals[r.name], r); len(d.repeals[r.name]) == 0 {
		delete(d.repeals, r.name)
	}
	delete(d.lapsed, r)
	r.set.repeals--
	d.markRivals(r.name)
}

func (d *Directory) markRivals(name string) {
	for it := d.names[name]; it != nil; it = it.rival {
		it.void = d.isVoid(it)
	}
}

// repealsIn returns the repeals of a set, which may be nil.
func repealsIn(s *set) (repeals []*item) {
	if s == nil || s.repeals == 0 {
		return nil
	}
	for it := range s.items() {
		if it.repeal {
			repeals = append(repeals, it)
		}
	}
	return repeals
}

// tendRepeals takes over the orphaned repeals of the names for which this node is
// the first arbiter, and deletes the own ones that have lapsed.
func (d *Directory) tendRepeals() {
	if d.own == nil || len(d.repeals) == 0 {
		return
	}
	now := d.clock.Now()
	for _, name := range slices.Sorted(maps.Keys(d.repeals)) {
		for _, r := range slices.Clone(d.repeals[name]) {
			switch due, lapsed := d.lapsed[r]; {
			case d.orphaned(r):
				if arbiters := d.arbiters(name); arbiters == nil || arbiters[0] == d.node {
					d.uphold(r)
				}
			case r.set != d.own || d.hides(r):
			case !lapsed:
				put(&d.lapsed, r, now.Add(linger))
			case !now.Before(due):
				d.write(&item{name: name, deleted: true, repeal: true, handOff: r.handOff, incarnation: r.incarnation, failovers: r.failovers})
			}
		}
	}
}
