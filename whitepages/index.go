package whitepages

// index joins the sets of all nodes by name.
type index struct {
	sets map[string]*set
	// names leads to the items of a name, one for each set, chained by rival.
	names map[string]*item
	// inbound holds the hand-offs that are not spent, by target.
	inbound map[string]map[*item]struct{}
	repealIndex
}

// record adds a change to a set, in place of the set's item of that name.
func (d *Directory) record(s *set, it *item) {
	old := d.find(s, it.name)
	if it.repeal {
		old = d.findRepeal(s, it)
	}
	if old != nil {
		old.until = it.version
		d.unlink(old)
	}
	it.set = s
	s.log = append(s.log, it)
	s.version = it.version
	if !it.deleted {
		d.link(it)
	}
	d.touch(it.name)
	d.endGrantOnSight(it)
}

func (d *Directory) find(s *set, name string) *item {
	it := d.names[name]
	for it != nil && it.set != s {
		it = it.rival
	}
	return it
}

func (d *Directory) link(it *item) {
	if it.repeal {
		d.linkRepeal(it)
		return
	}
	it.rival, it.void = d.names[it.name], d.isVoid(it)
	put(&d.names, it.name, it)
	if it.handOff == nil {
		it.set.bindings++
		return
	}
	it.set.handOffs++
	if it.spent = d.isSpent(it); !it.spent {
		target := it.handOff.target.node
		group := d.inbound[target]
		put(&group, it, struct{}{})
		put(&d.inbound, target, group)
	}
}

func (d *Directory) unlink(it *item) {
	if it.repeal {
		d.unlinkRepeal(it)
		return
	}
	switch before := d.names[it.name]; {
	case before == it && it.rival == nil:
		delete(d.names, it.name)
	case before == it:
		d.names[it.name] = it.rival
	default:
		for before.rival != it {
			before = before.rival
		}
		before.rival = it.rival
	}
	it.rival = nil
	if it.handOff == nil {
		it.set.bindings--
		return
	}
	it.set.handOffs--
	d.removeInbound(it)
}

func (d *Directory) removeInbound(it *item) {
	target := it.handOff.target.node
	delete(d.inbound[target], it)
	if len(d.inbound[target]) == 0 {
		delete(d.inbound, target)
	}
}

// isSpent reports whether a hand-off is settled and no longer needed here.
func (d *Directory) isSpent(it *item) bool {
	target := it.handOff.target
	return target.version > 0 && (d.holds(target) || d.beyondHorizon(target.node, it.set.opened))
}

// spendHandOffs follows any advance in what is known of a node's set.
func (d *Directory) spendHandOffs(target string) {
	var waits *item // many hand-offs are settled at one version
	for it := range d.inbound[target] {
		if at := it.handOff.target; at.version == 0 || waits != nil && waits.set == it.set && waits.handOff.target == at {
			continue
		}
		if !d.isSpent(it) {
			waits = it
		} else {
			it.spent = true
			d.removeInbound(it)
			d.touch(it.name)
		}
	}
}

// holds reports whether this replica has nothing to learn from that version.
func (d *Directory) holds(v stamp) bool {
	if s := d.sets[v.node]; s != nil && s.compare(v) >= 0 {
		return true
	}
	return d.forgotten.covers(v) || d.departed.covers(v)
}

// replaceSet puts an empty set of a run in place of whatever its node had.
func (d *Directory) replaceSet(node string, run, opened uint64) *set {
	d.dropSet(node)
	s := &set{stamp: stamp{node: node, run: run}, opened: opened}
	put(&d.sets, node, s)
	return s
}

func (d *Directory) dropSet(node string) {
	d.nodesChanged = true
	s := d.sets[node]
	if s == nil {
		return
	}
	for it := range s.items() {
		d.unlink(it)
		d.touch(it.name)
	}
	delete(d.sets, node)
}

// wants reports whether an update is news that this replica may take.
func (d *Directory) wants(u *update) bool {
	if u.node == d.node && (u.run >= d.run || d.own != nil) {
		return false
	}
	return !d.holds(u.stamp) && (u.from > 0 || !d.beyondHorizon(u.node, u.opened))
}

// follows reports whether an update starts from what this replica has.
func (d *Directory) follows(u *update) bool {
	s := d.sets[u.node]
	return u.from == 0 || s != nil && s.run == u.run && s.version >= u.from
}

// apply takes in an update that is wanted and follows. With relay it also
// passes it on.
func (d *Directory) apply(u *update, relay bool) {
	s := d.sets[u.node]
	if u.from == 0 {
		s = d.replaceSet(u.node, u.run, u.opened)
		s.floor, s.log = u.version, make([]*item, 0, len(u.items))
		if len(d.names) == 0 {
			d.names = make(map[string]*item, len(u.items))
		}
	}
	if relay {
		d.spread(s)
	}
	for _, it := range u.items {
		if it.version > s.version {
			d.record(s, it)
		}
	}
	s.version = u.version
	s.compact()
	d.spendHandOffs(u.node)
}
