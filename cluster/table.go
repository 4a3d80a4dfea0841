package cluster

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/rove-agents/rove/proto/gossippb"
)

// entry is what this node knows of one run.
type entry struct {
	report
	profile  *gossippb.Profile // nil while only memberlist has named the run
	up       bool              // memberlist holds it alive or suspect
	met      bool              // we have met since there was last cause for doubt
	admitted bool              // its status is known, so it may be listed
	since    time.Time         // when it went down or left, or a meeting became due
}

func (e *entry) member() Member {
	return Member{
		Name: e.name, Run: e.run, Identity: e.identity, Status: e.status(),
		Gossip: e.addr.String(), Profile: decodeProfile(e.profile),
	}
}

func (e *entry) live() bool { return e.admitted && e.status().Live() }

// listing is the run that stands for a name, and what watchers last heard.
type listing struct {
	*entry
	told        Status
	toldProfile uint64
}

// table holds every known run, and lists one for each name. It does no I/O and
// never calls memberlist, which calls it with its own lock held.
type table struct {
	me      claim
	changed chan struct{} // wakes the seeker

	mu       sync.Mutex
	self     *entry
	runs     map[string]*entry  // by id; self is not among them
	listed   map[string]listing // by name; self is
	gone     []string           // ids of runs that left and were dropped, oldest first
	watchers map[*watcher]struct{}
	starting bool
	joined   bool // some meeting has succeeded
}

func newTable(me claim, profile *gossippb.Profile) *table {
	self := &entry{report: report{claim: me}, profile: profile, up: true, met: true, admitted: true}
	return &table{
		me:       me,
		changed:  make(chan struct{}, 1),
		self:     self,
		runs:     map[string]*entry{},
		listed:   map[string]listing{me.name: {self, Alive, 0}},
		watchers: map[*watcher]struct{}{},
		starting: true,
	}
}

// heard records that memberlist holds a run alive.
func (t *table) heard(id string, addr netip.AddrPort, s state) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if id == t.me.id {
		return
	}
	e := t.runs[id]
	if e == nil {
		e = &entry{report: report{claim: claim{id: id, addr: addr}}}
		e.left = slices.Contains(t.gone, id)
		t.runs[id] = e
	}
	if !e.up && !e.left {
		e.since = time.Now()
	}
	e.up = true
	e.adopt(s)
	t.settle(e)
}

// lost records that memberlist has given a run up. It is not yet failed: that
// waits for a last attempt to reach it.
func (t *table) lost(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.runs[id]; e != nil {
		e.up = false
		e.doubt()
		t.settle(e)
	}
}

func (e *entry) adopt(s state) {
	if s.version > e.version && !e.left {
		e.state = s
		if s.left {
			e.since = time.Now()
		}
	}
}

// doubt makes a meeting due.
func (e *entry) doubt() {
	if !e.left {
		e.met, e.since = false, time.Now()
	}
}

// settle draws the conclusions from a change to e.
func (t *table) settle(e *entry) {
	defer wake(t.changed)
	if e.profile == nil {
		if !e.up {
			delete(t.runs, e.id)
		}
		return
	}
	// Gossip can be stale, so only a meeting brings back a run that failed.
	if e.up && (e.met || !e.admitted) {
		e.failed = false
	}
	e.admitted = e.admitted || e.up || e.left || e.failed
	t.relist(e.name)
}

// relist chooses the run that stands for a name, and drops the others once
// memberlist is done with them.
func (t *table) relist(name string) {
	var runs []*entry
	for _, e := range t.runs {
		if e.admitted && e.name == name {
			runs = append(runs, e)
		}
	}
	best := t.self
	if name != t.me.name {
		best = holder(runs)
	}
	for _, e := range runs {
		if e != best && !e.up {
			delete(t.runs, e.id)
		}
	}
	if best == nil {
		return
	}
	if now := (listing{best, best.status(), best.profile.GetVersion()}); now != t.listed[name] {
		t.listed[name] = now
		for w := range t.watchers {
			w.add(best.member())
		}
	}
}

// holder prefers, among runs that no other supersedes, the first to start of
// those that live, or else the last to start.
func holder(runs []*entry) (best *entry) {
	for _, e := range runs {
		switch {
		case slices.ContainsFunc(runs, func(other *entry) bool { return other.supersedes(e.claim) }):
		case best == nil, e.live() && !best.live():
			best = e
		case e.live() == best.live() && e.live() == (e.seniority(best.claim) < 0):
			best = e
		}
	}
	return best
}

// change applies edit to this node's own state, and reports whether that made a
// difference.
func (t *table) change(edit func(*state)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.self.state
	if edit(&s); s == t.self.state || t.self.left {
		return false
	}
	s.version++
	t.self.state = s
	t.relist(t.me.name)
	return true
}

// setProfile reports whether the profile is a new one.
func (t *table) setProfile(p Profile) bool {
	return t.change(func(s *state) {
		if !s.left && !p.Equal(decodeProfile(t.self.profile)) {
			s.profileVersion++
			t.self.profile = p.encode()
			t.self.profile.Version = s.profileVersion
		}
	})
}

func (t *table) ownState() state {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.self.state
}

func (t *table) members() []Member {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sorted()
}

func (t *table) sorted() []Member {
	members := make([]Member, 0, len(t.listed))
	for _, name := range slices.Sorted(maps.Keys(t.listed)) {
		members = append(members, t.listed[name].member())
	}
	return members
}

// lookup returns a copy of the entry that is listed under name.
func (t *table) lookup(name string) (entry, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l, ok := t.listed[name]; ok {
		return *l.entry, true
	}
	return entry{}, false
}

// wake signals on a channel of capacity one, without blocking.
func wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
