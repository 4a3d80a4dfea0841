package whitepages

import (
	"slices"
	"time"
	"unique"
)

// writer is the state behind this run's own set.
type writer struct {
	// own is nil until Open.
	own *set
	// early holds the writes made before Open.
	early []func()
	// disowned says that the society has forgotten this run.
	disowned bool
	// settled holds the own settled hand-offs, in the order in which they fall due.
	settled []settlement
	// lastClass spares a run of like bindings from hashing their spec.
	lastClass unique.Handle[class]
}

type settlement struct {
	handOff *item
	due     time.Time
}

// Open publishes this run's set, which replaces the set of the node's earlier
// run in one step on every replica. Until then that run's names stay, as
// unreachable, and writes are put off to take effect with Open. A second call
// is like [Directory.Bind].
func (d *Directory) Open(initial []Binding) {
	d.mu.Lock()
	defer d.unlock()
	if d.disowned {
		return
	}
	if d.own == nil {
		inherited := repealsIn(d.sets[d.node])
		d.own = d.replaceSet(d.node, d.run, d.millis())
		d.spread(d.own)
		d.own.version = 1
		for _, r := range inherited {
			d.uphold(r)
		}
	}
	d.bind(initial)
	for _, write := range d.early {
		write()
	}
	d.early = nil
	d.spendHandOffs(d.node)
}

// Bind puts bindings into the own set, with Node and Run filled in. Each
// replaces an own binding or hand-off of its name, and ends an own claim to it.
// They can be looked up here on return, and on peers moments later, all at once.
func (d *Directory) Bind(bs ...Binding) {
	d.mu.Lock()
	defer d.unlockAfterWrite()
	if d.own == nil {
		kept := slices.Clone(bs)
		d.early = append(d.early, func() { d.bind(kept) })
		return
	}
	d.bind(bs)
}

func (d *Directory) bind(bs []Binding) {
	for _, b := range bs {
		d.write(d.newItem(b))
		d.endClaimOnBind(b.Name)
	}
}

// Unbind removes the own bindings of these names. It leaves hand-offs alone.
func (d *Directory) Unbind(names ...string) {
	names = slices.Clone(names)
	d.whenOpen(func() {
		for _, name := range names {
			if it := d.find(d.own, name); it != nil && it.handOff == nil {
				d.erase(it, nil)
			}
		}
	})
}

// Version returns the version of the own set: zero before Open, and higher
// after every change.
func (d *Directory) Version() uint64 {
	d.mu.RLock()
	defer d.mu.RUnlock()
	return d.version()
}

func (d *Directory) version() uint64 {
	if d.own == nil {
		return 0
	}
	return d.own.version
}

// HandOff replaces the own binding of b.Name, if there is one, by a hand-off
// in one step. Until it is settled, the hand-off competes in look-ups as the
// binding b; it yields to the target's own binding of equal rank.
func (d *Directory) HandOff(b Binding, move uint64) {
	d.whenOpen(func() {
		it := d.newItem(b)
		it.handOff = &handOff{target: stamp{node: b.Node, run: b.Run}, move: move}
		d.write(it)
	})
}

// Settle records that the set of the target's run held the name at
// targetVersion. A replica that has that version or a later one, or has
// forgotten the target, ignores the hand-off from then on; one that is behind
// still sees no gap. The hand-off is deleted about a minute later, or at once
// if targetVersion is zero. Settle does nothing unless the own set holds the
// hand-off of that move.
func (d *Directory) Settle(name string, move uint64, targetRun, targetVersion uint64) {
	d.whenOpen(func() {
		old := d.find(d.own, name)
		if old == nil || old.handOff == nil || old.handOff.move != move {
			return
		}
		settled := &handOff{target: stamp{old.handOff.target.node, targetRun, targetVersion}, move: move}
		switch {
		case targetVersion == 0:
			d.erase(old, settled)
		case old.handOff.target.version == 0:
			it := d.newItem(old.binding())
			it.handOff = settled
			d.write(it)
			d.settled = append(d.settled, settlement{it, d.clock.Now().Add(linger)})
			d.keepTicking()
		}
	})
}

// deleteSettled deletes only hand-offs that are spent here. Whoever pulls the
// deletion then gets the target's set with it.
func (d *Directory) deleteSettled(now time.Time) {
	for len(d.settled) > 0 && !now.Before(d.settled[0].due) {
		it := d.settled[0].handOff
		d.settled[0] = settlement{}
		d.settled = d.settled[1:]
		switch {
		case it.until != 0 || d.disowned:
		case it.spent:
			d.erase(it, it.handOff)
		default:
			d.settled = append(d.settled, settlement{it, now.Add(linger)})
		}
	}
	if len(d.settled) == 0 {
		d.settled = nil
	}
}

func (d *Directory) whenOpen(write func()) {
	d.mu.Lock()
	defer d.unlockAfterWrite()
	if d.own == nil {
		d.early = append(d.early, write)
		return
	}
	write()
}

func (d *Directory) newItem(b Binding) *item {
	if size := len(b.Spec) + len(b.Interests); size > MaxSpec {
		d.calls = append(d.calls, func() {
			d.log.Error("binding published without its spec", "agent", b.Name, "bytes", size, "limit", MaxSpec)
		})
		b.Spec, b.Interests = "", ""
	}
	if c := (class{b.Kind, b.Spec, b.Interests}); d.lastClass == (unique.Handle[class]{}) || d.lastClass.Value() != c {
		d.lastClass = unique.Make(c)
	}
	return &item{name: b.Name, class: d.lastClass, incarnation: b.Incarnation, epoch: b.Epoch, failovers: b.Failovers, lineage: b.Lineage}
}

func (d *Directory) erase(it *item, h *handOff) {
	d.write(&item{name: it.name, deleted: true, handOff: h})
}

func (d *Directory) write(it *item) {
	if d.disowned {
		return
	}
	d.spread(d.own)
	it.version = d.own.version + 1
	d.record(d.own, it)
	d.own.compact()
}
