package whitepages

// Disregard hides, on this replica, the bindings of a run that is not alive which
// have at least so many fail-overs: the caller knows from elsewhere that they are
// void. They count again if the run comes alive, or after a call with 0.
// It reports whether that is news.
func (d *Directory) Disregard(node string, run, failovers uint64) bool {
	d.mu.Lock()
	defer d.unlock()
	m := d.members[node]
	if m == nil || m.run != run || m.state == MemberAlive || m.voidFrom == failovers && (m.voidRun == run || failovers == 0) {
		return false
	}
	m.voidRun, m.voidFrom = run, failovers
	d.markVoid(node)
	return true
}

func (d *Directory) isVoid(it *item) bool {
	if d.repealed(it) {
		return true
	} else if it.failovers == 0 {
		return false
	}
	at := it.at()
	m := d.members[at.node]
	return m != nil && m.voidFrom != 0 && at.run <= m.voidRun && it.failovers >= m.voidFrom
}

func (d *Directory) markVoid(node string) {
	mark := func(it *item) {
		if void := d.isVoid(it); void != it.void {
			it.void = void
			d.touch(it.name)
		}
	}
	if s := d.sets[node]; s != nil {
		for it := range s.items() {
			mark(it)
		}
	}
	for it := range d.inbound[node] {
		mark(it)
	}
}
