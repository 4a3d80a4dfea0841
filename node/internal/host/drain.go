package host

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// A drain runs as many moves at once as keep about drainBytes of snapshots in
	// transit. It starts with a few, until it knows how large they are.
	drainBytes               = 16 << 20
	fewestAtOnce, mostAtOnce = 4, 4096
	// slowMove is the age by which a move that waits for a handler, or for its
	// commit to be confirmed, lets another begin in its place.
	slowMove = 250 * time.Millisecond
)

// Drain has a node move all its agents away and then shut down. If some cannot
// be moved, the error names them and the node goes back to work.
func (h *Host) Drain(node string, timeout time.Duration, done func(error)) {
	h.submit(&agentpb.Order{Verb: agentpb.Order_DRAIN, Node: node}, timeout, done)
}

// Evacuate is [Host.Drain] for this node, without the shutdown.
func (h *Host) Evacuate(timeout time.Duration, done func(error)) {
	deadline := h.cfg.Clock.Now().Add(timeout)
	h.do(func() { h.evacuate(deadline, done) })
}

func (h *Host) drainAndQuit(j *job) {
	j.waitsFor = "its agents to move"
	h.evacuate(h.sooner(j.deadline), func(err error) {
		if j.finish(err); err == nil {
			h.cfg.Quit(nil)
		}
	})
}

func (h *Host) setDraining(draining bool) {
	if draining && !h.draining {
		h.drained = progress{began: h.cfg.Clock.Now()}
	}
	h.draining = draining
	h.cfg.Cluster.SetDraining(draining)
	h.readMembers()
}

// progress is that of all the drains since the node began draining.
type progress struct {
	began time.Time
	moved int
}

// drain is one attempt to empty the node.
type drain struct {
	h        *Host
	deadline time.Time
	timer    clock.Timer
	done     func(error) // nil once it has ended

	queue   []*cell
	tried   map[*cell][]string // the nodes that would not take each agent
	stuck   map[*cell]error
	load    map[string]int
	began   []*drainMove // those that may yet count as slow
	moving  int          // not counting slow moves
	moved   int
	polling bool
	due     bool // advance has been posted
}

type drainMove struct {
	cell    *cell
	counted bool // in moving
	seen    bool // by the last look
}

func (h *Host) evacuate(deadline time.Time, done func(error)) {
	if !h.opened { // it would seem empty, and leave with agents in its ledger
		done(fault.Refused.New("it is still starting"))
		return
	}
	h.setDraining(true)
	h.drains++
	d := &drain{h: h, deadline: deadline, done: done, tried: map[*cell][]string{}, stuck: map[*cell]error{}, load: map[string]int{}}
	// In the order of the ledger's keys, a batch of moves rewrites few of its pages.
	d.queue = h.tenants()
	slices.SortFunc(d.queue, func(a, b *cell) int { return cmp.Compare(a.name, b.name) })
	d.timer = h.later(deadline.Sub(h.cfg.Clock.Now()), d.advance)
	d.advance()
	h.later(slowMove/2, d.look)
}

func (d *drain) advance() {
	h := d.h
	if d.done == nil {
		return
	}
	if !h.cfg.Clock.Now().Before(d.deadline) || h.closing.Load() {
		d.finish()
		return
	}
	for len(d.queue) > 0 && d.moving < min(fewestAtOnce+8*d.moved, mostAtOnce, max(1, drainBytes/max(1, h.snapshotSize))) {
		c := d.queue[0]
		d.queue = d.queue[1:]
		d.move(c)
	}
	if d.moving > 0 || d.polling {
		return
	}
	// Agents may have arrived meanwhile, or been busy with another operation.
	d.queue = slices.DeleteFunc(h.tenants(), func(c *cell) bool { return d.stuck[c] != nil })
	if len(d.queue)+h.outgoing.Len()+h.arriving.Len()+h.replacing.Len() == 0 {
		d.finish()
		return
	}
	d.polling = true
	h.later(pollEvery, func() {
		d.polling = false
		d.advance()
	})
}

func (d *drain) finish() {
	h := d.h
	var left failures
	for _, m := range h.outgoing.Values() {
		left.add(m.next.name, fault.Timeout.New("its move waits for %s", m.waitsFor()))
	}
	cause := fault.Timeout.New("the drain's time ran out")
	if h.closing.Load() {
		cause = h.errClosed()
	}
	for _, c := range h.tenants() {
		if c.moving() == nil {
			left.add(c.name, cmp.Or(d.stuck[c], cause))
		}
	}
	for name := range h.replacing.All() {
		if h.cells.Get(name) == nil {
			left.add(name, fault.Timeout.New("it has yet to start as its new kind"))
		}
	}
	for _, r := range h.reserved.Values() {
		if r.why == wanted && r.spec.GetHome() != h.cfg.Node { // no other node would start it
			left.add(r.name, fault.Unreachable.New("%s", r.problem(h.cfg.Node)))
		}
	}
	err, done := h.db.explain(left.err("did not move")), d.done
	if h.drains--; err != nil && h.drains == 0 && !h.closing.Load() {
		h.setDraining(false)
	}
	if err == nil {
		for _, r := range h.reserved.Values() {
			if r.why == outranked { // or the node would stay on the roster for it
				h.renounce(r)
			}
		}
	}
	d.done = nil
	d.timer.Stop()
	done(err)
}

func (d *drain) move(c *cell) {
	h := d.h
	if h.cells.Get(c.name) != c || c.operation != nil || d.stuck[c] != nil {
		return
	}
	target := d.leastLoaded(c)
	if target == "" {
		d.stuck[c] = fault.Refused.New("no other node can take it")
		return
	}
	d.load[target]++
	d.moving++
	m := &drainMove{cell: c, counted: true}
	d.began = append(d.began, m)
	h.moveCell(c, target, d.deadline, func(err error) {
		d.ended(c, target, err)
		d.release(m)
	})
}

// release lets another move begin in the place of m.
func (d *drain) release(m *drainMove) {
	if m.counted {
		m.counted = false
		d.moving--
	}
	if !d.due {
		d.due = true
		d.h.do(func() {
			d.due = false
			d.advance()
		})
	}
}

// look releases the moves that are slow.
func (d *drain) look() {
	if d.done == nil {
		return
	}
	d.began = slices.DeleteFunc(d.began, func(m *drainMove) bool {
		if move := m.cell.moving(); m.counted && m.seen && (move == nil || move.step == pausing) {
			d.release(m)
		}
		m.seen = true
		return !m.counted
	})
	d.h.later(slowMove/2, d.look)
}

func (d *drain) ended(c *cell, target string, err error) {
	if err == nil {
		d.moved++
		d.h.drained.moved++
		return
	}
	if d.load[target]--; c.durable != nil && errors.Is(err, fault.Elsewhere) {
		return // it is being put away or resumed, and the next look finds it if it stays
	}
	d.tried[c] = append(d.tried[c], target)
	if errors.Is(err, fault.Timeout) || d.leastLoaded(c) == "" {
		d.stuck[c] = err
	} else {
		d.queue = append(d.queue, c)
	}
}

func (d *drain) leastLoaded(c *cell) (best string) {
	for _, m := range d.h.roster.view().open {
		if _, counted := d.load[m.Name]; !counted {
			d.load[m.Name] = d.h.cfg.Pages.Count(m.Name)
		}
		if (best == "" || d.load[m.Name] < d.load[best]) && !slices.Contains(d.tried[c], m.Name) && suits(&m, c.kind.Name, c.spec) == nil {
			best = m.Name
		}
	}
	return best
}
