package flows

import (
	"maps"
	"slices"

	"github.com/rove-agents/rove/proto/flowpb"
)

// A stage never waits for room for its output, since flows go in circles and would
// deadlock. Instead a node tells the others whose messages pile up at it, by the
// endpoint at which their flows began, and initiations to that endpoint wait.

// An origin is congested at a node from when its messages there take congestedAt
// bytes, until they take half of that.
const congestedAt = 4 << 20

type congestion struct {
	loads   map[string]*load        // by origin
	waiting map[string][]*admission // likewise
	ever    bool
}

type load struct {
	bytes     int
	congested bool
}

// admission is an initiation that waits.
type admission struct{ admit func() }

// originOf keeps interactive flows from waiting for ordinary ones.
func originOf(e *flowpb.Envelope) string {
	if e.GetInteractive() {
		return e.GetOrigin() + "\n"
	}
	return e.GetOrigin()
}

// charge changes what a job counts for.
func (e *Engine) charge(j *job, bytes int) {
	m, origin := &e.memory, originOf(j.envelope)
	l := m.loads[origin]
	if l == nil {
		l = new(load)
		m.loads[origin] = l
	}
	j.size, l.bytes, m.bytes = j.size+bytes, l.bytes+bytes, m.bytes+bytes
	if l.bytes == 0 {
		delete(m.loads, origin)
	}
	if now := l.bytes >= congestedAt || l.congested && l.bytes > congestedAt/2; now != l.congested {
		l.congested, m.ever = now, true
		for _, p := range e.peers.all {
			if p.live {
				e.greet(p)
			}
		}
		e.later(0, e.admitWaiting)
	}
}

// greet tells a peer what is congested here. A node with no endpoint does so in any
// case, or it could flood its peers before gossip had told them whom to warn.
func (e *Engine) greet(p *peer) {
	if e.memory.ever || len(e.cfg.Endpoints) == 0 {
		origins := slices.Sorted(maps.Keys(e.memory.loads))
		e.port.warn(p.port, slices.DeleteFunc(origins, func(origin string) bool { return !e.memory.loads[origin].congested }))
	}
}

func (e *Engine) congested(origin string) bool {
	if l := e.memory.loads[origin]; l != nil && l.congested {
		return true
	}
	for _, p := range e.peers.all {
		if slices.Contains(p.congested, origin) {
			return true
		}
	}
	return false
}

// admit calls f once a new flow may begin, unless withdraw is called first.
func (e *Engine) admit(envelope *flowpb.Envelope, f func()) (withdraw func()) {
	m, origin := &e.memory, originOf(envelope)
	if len(m.waiting[origin]) == 0 && !e.congested(origin) {
		f()
		return func() {}
	}
	a := &admission{f}
	m.waiting[origin] = append(m.waiting[origin], a)
	return func() {
		if m.waiting[origin] = slices.DeleteFunc(m.waiting[origin], func(other *admission) bool { return other == a }); len(m.waiting[origin]) == 0 {
			delete(m.waiting, origin)
		}
	}
}

func (e *Engine) admitWaiting() {
	m := &e.memory
	for origin, waiting := range m.waiting {
		for ; len(waiting) > 0 && !e.congested(origin); waiting = waiting[1:] {
			waiting[0].admit()
		}
		if m.waiting[origin] = waiting; len(waiting) == 0 {
			delete(m.waiting, origin)
		}
	}
}
