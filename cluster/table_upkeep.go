package cluster

import (
	"slices"
	"time"
)

const (
	// lastChance is how long a run that memberlist has given up may still be
	// reached before it is called failed. Raising it delays every failure.
	lastChance = time.Second
	// admissionTime is the same for a run that memberlist has never seen alive.
	admissionTime = 5 * time.Second
	// leftListed is how long a member that left stays in Members.
	leftListed = 5 * time.Minute
	// maxGone is how many leavers are remembered after that, for peers that were
	// cut off at the time and hold them failed.
	maxGone = 256
	// hearsayDelay lets a newcomer come to us before we go to it.
	hearsayDelay = 100 * time.Millisecond
)

// expire applies the time limits that have run out, and returns the time until
// the next, or an hour.
func (t *table) expire() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	next := time.Hour
	over := func(e *entry, limit time.Duration) bool {
		remaining := limit - time.Since(e.since)
		if remaining > 0 {
			next = min(next, remaining)
		}
		return remaining <= 0
	}
	for _, e := range t.runs {
		switch {
		case e.left:
			if t.listed[e.name].entry == e && over(e, leftListed) {
				t.drop(e.name)
			}
		case e.up || e.failed:
		case e.admitted && over(e, lastChance), !e.admitted && over(e, admissionTime):
			e.failed = true
			t.settle(e)
		}
	}
	return next
}

func (t *table) forget(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if l, ok := t.listed[name]; ok && l.entry != t.self && !l.live() {
		t.drop(name)
		wake(t.changed)
	}
}

// drop removes a listed name with all its runs.
func (t *table) drop(name string) {
	if l := t.listed[name]; l.left {
		t.gone = append(t.gone, l.id)
		t.gone = slices.Delete(t.gone, 0, max(0, len(t.gone)-maxGone))
	}
	delete(t.listed, name)
	for id, e := range t.runs {
		switch {
		case !e.admitted || e.name != name:
		case e.up: // memberlist will not announce it again
			e.profile, e.admitted, e.met = nil, false, false
		default:
			delete(t.runs, id)
		}
	}
}

// unmet returns the addresses at which a meeting is due, each with the time
// from which it is.
func (t *table) unmet() map[string]time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	due := map[string]time.Time{}
	for _, e := range t.runs {
		if e.left || e.up && e.met && e.profile.GetVersion() >= e.profileVersion || e.addr == t.me.addr || e.failed && t.occupied(e.addr.String()) {
			continue
		}
		from := e.since
		if !e.admitted {
			from = from.Add(hearsayDelay)
		}
		if addr := e.addr.String(); from.After(due[addr]) {
			due[addr] = from
		}
	}
	return due
}

// reaches reports whether a live member has this id or this address.
func (t *table) reaches(id, addr string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	l, ok := t.listed[nameOf(id)]
	return ok && l.id == id && l.live() || t.occupied(addr)
}

func (t *table) occupied(addr string) bool {
	for _, l := range t.listed {
		if l.live() && l.addr.String() == addr {
			return true
		}
	}
	return false
}

// peers returns copies of the entries of the other live members.
func (t *table) peers() (peers []entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.listed {
		if l.entry != t.self && l.live() {
			peers = append(peers, *l.entry)
		}
	}
	return peers
}

// revisit makes another meeting due with a run.
func (t *table) revisit(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.runs[id]; e != nil && e.up && e.met {
		e.doubt()
		wake(t.changed)
	}
}
