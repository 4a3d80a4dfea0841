package whitepages

import (
	"slices"
	"time"
)

// roster is what membership has said about the other nodes.
type roster struct {
	members map[string]*member
	// peers holds the members that are alive, sorted by name.
	peers []*member
	// leavers holds the members that left, until their sets are gone.
	leavers []*member
}

// member is the newest known run of a node.
type member struct {
	node  string
	hash  uint64
	run   uint64
	state MemberState
	since time.Time
	// synced says that a pull from it has finished since it came alive.
	synced bool
	// What [Directory.Disregard] was given, for this run or an earlier one.
	voidRun, voidFrom uint64
}

// SetMember tells the directory what membership knows about a run of a node.
// A member that has come alive is synced at once. News of this node itself, of
// a run older than one already reported, or of a forgotten run is ignored.
func (d *Directory) SetMember(node string, run uint64, state MemberState) {
	d.mu.Lock()
	defer d.unlock()
	old := d.members[node]
	if old != nil && (run < old.run || run == old.run && state == old.state) {
		return
	}
	if node == d.node || d.closed || d.forgotten.covers(stamp{node: node, run: run}) {
		return
	}
	d.changeMember(node, &member{node: node, hash: hashText(node), run: run, state: state, since: d.clock.Now()})
}

// changeMember puts m, or nothing if it is nil, in place of a node's entry.
func (d *Directory) changeMember(node string, m *member) {
	old, wasAlive := d.members[node], d.alive(node)
	if wasAlive {
		d.peers = without(d.peers, old)
	} else if old != nil {
		d.leavers = without(d.leavers, old)
	}
	delete(d.members, node)
	if m != nil && old != nil && (m.run > old.voidRun || m.state != MemberAlive) {
		m.voidRun, m.voidFrom = old.voidRun, old.voidFrom
	}
	if m != nil {
		d.addMember(m)
	}
	if d.nodesChanged = true; old != nil && old.voidFrom != 0 {
		d.markVoid(node)
	}
	if !d.alive(node) {
		d.partFrom(node)
		d.soon(d.tendRepeals)
	}
	if wasAlive || d.alive(node) {
		d.touchAllOn(node)
		d.dropGrantsOfDead(node)
	}
}

func (d *Directory) addMember(m *member) {
	put(&d.members, m.node, m)
	switch m.state {
	case MemberAlive:
		d.peers = slices.Insert(d.peers, d.peerAfter(m.node), m)
		d.greet(m.node)
	case MemberLeft:
		d.leavers = append(d.leavers, m)
	case MemberFailed:
	}
	d.keepTicking()
}

// greet starts the exchange with a member that has come alive. In a large
// society each side only announces its own set, and pulls if it lacks the other's.
func (d *Directory) greet(node string) {
	if d.own != nil && !d.disowned {
		d.announce(d.own, node)
	}
	if d.small() || !d.synced && len(d.pulls) == 0 {
		d.pullFrom(node)
	}
}

// partFrom stops waiting for a node that is not alive.
func (d *Directory) partFrom(node string) {
	if p := d.pullOf[node]; p != nil {
		d.abandon(p, ErrNotAlive)
		d.schedulePulls()
	}
	delete(d.snapshots, node)
	d.excuse(node, d.serial)
	if len(d.peers) == 0 {
		d.synced = false
	}
}

func (d *Directory) touchAllOn(node string) {
	if s := d.sets[node]; s != nil && len(d.lengths) > 0 {
		for it := range s.items() {
			d.touch(it.name)
		}
	}
	for it := range d.inbound[node] {
		d.touch(it.name)
	}
}

// Opened reports whether this replica holds the whole opened set of the newest
// known run of a node. That of a run which left with nothing counts as held;
// that of a forgotten run does not.
func (d *Directory) Opened(node string) bool {
	d.mu.RLock()
	defer d.mu.RUnlock()
	first := stamp{node: node, run: d.newestRun(node), version: 1}
	return d.holds(first) && !d.forgotten.covers(first)
}

func (d *Directory) newestRun(node string) uint64 {
	if node == d.node {
		return d.run
	}
	run := max(d.forgotten.endings[node].run, d.departed.endings[node].run)
	if m := d.members[node]; m != nil {
		run = max(run, m.run)
	}
	if s := d.sets[node]; s != nil {
		run = max(run, s.run)
	}
	return run
}

func (d *Directory) reachable(node string, run uint64) bool {
	if node == d.node {
		return run == d.run
	}
	m := d.members[node]
	return m != nil && m.state == MemberAlive && m.run == run
}

// alive reports whether some run of another node is alive.
func (r *roster) alive(node string) bool {
	m := r.members[node]
	return m != nil && m.state == MemberAlive
}

func (r *roster) small() bool { return len(r.peers) <= directPeers }

// peerAfter returns the index of the first peer whose name sorts after node.
func (r *roster) peerAfter(node string) int {
	i, _ := slices.BinarySearchFunc(r.peers, node, func(m *member, node string) int {
		if m.node > node {
			return 1
		}
		return -1
	})
	return i
}

func (r *roster) peerNames() []string {
	names := make([]string, len(r.peers))
	for i, m := range r.peers {
		names[i] = m.node
	}
	return names
}

func (d *Directory) randomPeer() string { return d.peers[d.rand.IntN(len(d.peers))].node }
