package cluster

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster/internal/wire"
	"github.com/rove-agents/rove/proto/gossippb"
)

// versionSize is the most that its version adds to an encoded profile.
const versionSize = 11

// greeting returns what this node says at the start of a meeting.
func (t *table) greeting() greeting {
	t.mu.Lock()
	defer t.mu.Unlock()
	g := greeting{self: t.self.report, starting: t.starting, gone: slices.Clone(t.gone)}
	for _, l := range t.listed {
		if l.entry != t.self {
			g.members = append(g.members, l.report)
		}
	}
	return g
}

// wanted returns the ids of the peer's members whose profiles this node should
// ask for. A newcomer takes them all, and so learns who failed or left before
// it came; later that would undo Forget.
func (t *table) wanted(theirs greeting) (ids []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range theirs.members {
		e := t.runs[r.id]
		if r.name == t.me.name || e != nil && (e.profile != nil || e.left) {
			continue
		}
		if e != nil || t.starting || !t.joined {
			ids = append(ids, r.id)
		}
	}
	return ids
}

// profiles returns this node's own unless the peer is sure to have it, and as many of the
// wanted ones as surely fit a frame. The peer gets the rest from their owners.
func (t *table) profiles(theirs greeting, wanted []string) *gossippb.Profiles {
	t.mu.Lock()
	defer t.mu.Unlock()
	out := &gossippb.Profiles{ById: map[string]*gossippb.Profile{}}
	if _, known := theirs.about(t.me.id); !known || t.self.profileVersion > 0 {
		out.ById[t.me.id] = t.self.profile
	}
	room := wire.MaxFrame / 2
	for _, id := range wanted {
		if e := t.runs[id]; e != nil && e.profile != nil && room > 0 {
			out.ById[id] = e.profile
			room -= len(id) + proto.Size(e.profile)
		}
	}
	return out
}

// merge takes in what a peer said at a meeting. Its word counts for what runs
// have said of themselves; who has failed, each node finds out for itself.
func (t *table) merge(theirs greeting, profiles map[string]*gossippb.Profile) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.joined = true
	peer := theirs.self
	peer.failed = false
	for _, r := range append([]report{peer}, theirs.members...) {
		if e := t.learn(r, profiles[r.id]); e != nil {
			e.met = e.met || r.id == peer.id
			t.settle(e)
		}
	}
	for _, id := range theirs.gone {
		if e := t.runs[id]; e != nil {
			e.adopt(state{version: e.version + 1, left: true})
			t.settle(e)
		}
	}
}

// learn returns the entry for r, or nil if there is none and no profile to make
// one with.
func (t *table) learn(r report, profile *gossippb.Profile) *entry {
	e := t.runs[r.id]
	usable := profile != nil && r.id != t.me.id && proto.Size(profile) <= MaxProfile+versionSize
	if usable && e == nil {
		e = &entry{since: time.Now()}
		t.runs[r.id] = e
	}
	if usable && e.profile == nil {
		e.claim, e.profile, e.failed = r.claim, profile, r.failed
	} else if usable && profile.GetVersion() > e.profile.GetVersion() {
		e.profile = profile
	}
	if e != nil {
		e.adopt(r.state)
	}
	return e
}

// isUp reports whether memberlist holds a run alive.
func (t *table) isUp(id string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.runs[id]
	return e != nil && e.up
}

// established ends the time in which this node gives way to any rival.
func (t *table) established() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.starting = false
}
