package whitepages

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A failed node cannot delete its binding of an agent that has failed over, nor
// settle its hand-off of one that has moved. When the agent stops, those would win
// again. A repeal is an item in another set that hides them for as long as they exist.

// repealIndex holds the repeals of all sets.
type repealIndex struct {
	repeals map[string][]*item // by name
	// lapsed says when to delete the own repeals whose bindings have gone.
	lapsed map[*item]time.Time
}

// Repeal hides for good whatever has the name and lineage of an own binding, and
// no higher fail-overs and epoch. It does nothing unless there is such a rival.
func (d *Directory) Repeal(name string) {
	d.whenOpen(func() {
		if own := d.find(d.own, name); own != nil && own.lineage != 0 && d.hides(own) {
			d.uphold(own)
		}
	})
}

// Repeals returns the repeals of a name, each with Lineage, Failovers and Epoch. One
// is listed for about a minute after all that it hides has gone.
func (d *Directory) Repeals(name string) []Binding {
	d.mu.RLock()
	defer d.mu.RUnlock()
	var repeals []Binding
	for _, r := range d.repeals[name] {
		repeals = append(repeals, Binding{Name: name, Lineage: r.lineage, Failovers: r.failovers, Epoch: r.epoch})
	}
	return repeals
}

// uphold writes an own repeal with the name, lineage and rank of an item.
func (d *Directory) uphold(it *item) {
	r := d.newItem(Binding{Name: it.name, Lineage: it.lineage, Failovers: it.failovers, Epoch: it.epoch})
	r.repeal = true
	d.write(r)
	d.keepTicking()
}

func (it *item) supersedes(o *item) bool {
	return it.lineage == o.lineage && cmp.Or(cmp.Compare(it.failovers, o.failovers), cmp.Compare(it.epoch, o.epoch)) >= 0
}

func (d *Directory) repealed(it *item) bool {
	return slices.ContainsFunc(d.repeals[it.name], func(r *item) bool { return r.supersedes(it) })
}

// hides reports whether this replica holds another binding or a hand-off that r supersedes.
func (d *Directory) hides(r *item) bool {
	for it := d.names[r.name]; it != nil; it = it.rival {
		if it != r && !it.spent && r.supersedes(it) {
			return true
		}
	}
	return false
}

// orphaned reports whether a repeal is needed, and in no live node's set.
func (d *Directory) orphaned(r *item) bool {
	return d.hides(r) && !slices.ContainsFunc(d.repeals[r.name], func(o *item) bool {
		return o.supersedes(r) && d.reachable(o.set.node, o.set.run)
	})
}

func (d *Directory) findRepeal(s *set, like *item) *item {
	for _, r := range d.repeals[like.name] {
		if r.set == s && r.lineage == like.lineage {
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
				delete(d.lapsed, r)
			case !lapsed:
				put(&d.lapsed, r, now.Add(linger))
			case !now.Before(due):
				d.write(&item{name: name, deleted: true, repeal: true, lineage: r.lineage, failovers: r.failovers, epoch: r.epoch})
			}
		}
	}
}
