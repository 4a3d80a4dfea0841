package whitepages

import (
	"cmp"
	"iter"
	"sort"
	"unique"
)

// stamp names one version of the set of one run of a node.
type stamp struct {
	node         string
	run, version uint64
}

// compare orders two stamps of the same node.
func (s stamp) compare(o stamp) int {
	return cmp.Or(cmp.Compare(s.run, o.run), cmp.Compare(s.version, o.version))
}

func (s stamp) hash() uint64 { return mix(mix(hashText(s.node)^s.run) ^ s.version) }

// class is the part of a binding that many agents have in common.
type class struct{ kind, spec, interests string }

// item is one change to a set: a binding, a hand-off, a repeal, or the deletion of one.
// Every change has a version of its own.
type item struct {
	name    string
	version uint64
	// until is the version that replaced or deleted the item, or zero.
	until                         uint64
	incarnation, epoch, failovers uint64
	class                         unique.Handle[class]
	handOff                       *handOff
	set                           *set
	// rival is the item of the same name in another set.
	rival   *item
	lineage uint32
	deleted bool
	// spent marks a hand-off whose target's set now speaks for itself here.
	spent bool
	// void marks one that is repealed, or that this replica has been told to disregard.
	void bool
	// repeal marks one that hides bindings, and is no rival itself.
	repeal bool
}

type handOff struct {
	// target has version zero until the move is settled.
	target stamp
	move   uint64
}

// at returns the node and run that an item speaks of.
func (it *item) at() stamp {
	if it.handOff != nil {
		return it.handOff.target
	}
	return it.set.stamp
}

func (it *item) binding() Binding {
	at, class := it.at(), it.class.Value()
	return Binding{
		Name: it.name, Node: at.node, Run: at.run, Kind: class.kind, Spec: class.spec, Interests: class.interests,
		Incarnation: it.incarnation, Epoch: it.epoch, Failovers: it.failovers, Lineage: it.lineage,
	}
}

// set is what one run of a node publishes.
type set struct {
	stamp
	// opened is when the run opened the set, in Unix milliseconds.
	opened uint64
	// log is in order of version. It is only appended to or replaced, so a
	// slice of it and a version are a snapshot.
	log []*item
	// floor is the oldest version since which the log has every deletion.
	floor                       uint64
	bindings, handOffs, repeals int
	// fresh says that the changes after version pushed wait to be pushed.
	fresh  bool
	pushed uint64
}

// items yields the bindings, hand-offs and repeals that the set now holds.
func (s *set) items() iter.Seq[*item] {
	return func(yield func(*item) bool) {
		for _, it := range s.log {
			if it.until == 0 && !it.deleted && !yield(it) {
				return
			}
		}
	}
}

// handsOff reports whether the set has a hand-off that is not spent.
func (s *set) handsOff() bool {
	if s.handOffs == 0 {
		return false
	}
	for it := range s.items() {
		if it.handOff != nil && !it.spent {
			return true
		}
	}
	return false
}

// update leads from any version since from to the stamp's. With from zero it is
// the whole set. Its items may include some that [update.carries] leaves out.
type update struct {
	stamp
	from, opened uint64
	items        []*item
}

// since returns the update for a replica at a version, or at zero for none. It
// stays the same however the set changes afterwards.
func (s *set) since(version uint64) update {
	if version < s.floor {
		version = 0
	}
	first := sort.Search(len(s.log), func(i int) bool { return s.log[i].version > version })
	return update{stamp: s.stamp, from: version, opened: s.opened, items: s.log[first:]}
}

// announcement returns an update that only says which version the set is at.
func (s *set) announcement() update { return update{stamp: s.stamp, from: s.version} }

func (u *update) carries(it *item) bool {
	if it.deleted {
		return u.from > 0
	}
	return it.until == 0 || it.until > u.version
}

// compact drops replaced items and old deletions once they make up a third of
// the log, which costs a constant for each change.
func (s *set) compact() {
	live := s.bindings + s.handOffs + s.repeals
	if len(s.log)-live <= 4*keptDeletions+live/2 {
		return
	}
	keep := keptDeletions + live/8
	log := make([]*item, 0, live+keep)
	surplus := -keep
	for _, it := range s.log {
		if it.deleted {
			surplus++
		}
	}
	for _, it := range s.log {
		switch {
		case it.deleted && surplus > 0:
			surplus--
			s.floor = max(s.floor, it.version)
		case it.until == 0:
			log = append(log, it)
		}
	}
	s.log = log
}

// hashText is FNV-1a, mixed. Every node must compute the same hashes.
func hashText(s string) uint64 {
	h := uint64(14695981039346656037)
	for i := range len(s) {
		h = (h ^ uint64(s[i])) * 1099511628211
	}
	return mix(h)
}

// mix is the finalizer of SplitMix64.
func mix(h uint64) uint64 {
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return h ^ h>>31
}
