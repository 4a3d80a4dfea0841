package host

import (
	"errors"
	"slices"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// A drain runs as many moves at once as keep about drainBytes of snapshots in
	// transit. It starts with a few, until it knows how large they are.
	drainBytes               = 16 << 20
	fewestAtOnce, mostAtOnce = 4, 2048
	// pollEvery is how often a drain or a shutdown looks at what it waits for.
	pollEvery = 5 * time.Millisecond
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
	h.draining = draining
	h.cfg.Cluster.SetDraining(draining)
	h.readMembers()
}

// drain is one attempt to empty the node.
type drain struct {
	h        *Host
	deadline time.Time
	done     func(error)

	queue  []*cell
	tried  map[*cell][]string // the nodes that would not take each agent
	stuck  map[*cell]bool
	failed failures
	load   map[string]int
	moving int
	moved  int
}

func (h *Host) evacuate(deadline time.Time, done func(error)) {
	h.setDraining(true)
	h.drains++
	d := &drain{h: h, deadline: deadline, done: done, tried: map[*cell][]string{}, stuck: map[*cell]bool{}, load: map[string]int{}}
	d.queue = h.cells.Values()
	d.advance()
}

func (d *drain) advance() {
	h := d.h
	for len(d.queue) > 0 && d.moving < min(fewestAtOnce+2*d.moved, mostAtOnce, max(1, drainBytes/max(1, h.snapshotSize))) {
		c := d.queue[0]
		d.queue = d.queue[1:]
		d.move(c)
	}
	if d.moving > 0 {
		return
	}
	// Agents may have arrived meanwhile, or been busy with another operation.
	late := !h.cfg.Clock.Now().Before(d.deadline)
	for _, c := range h.cells.Values() {
		if !d.stuck[c] && late {
			d.giveUp(c, fault.Timeout.New("the drain's time ran out"))
		} else if !d.stuck[c] {
			d.queue = append(d.queue, c)
		}
	}
	if len(d.queue) > 0 || !late && h.outgoing.Len()+h.arriving.Len() > 0 {
		h.later(pollEvery, d.advance)
	} else {
		d.finish()
	}
}

func (d *drain) finish() {
	h := d.h
	for _, m := range h.outgoing.Values() {
		d.failed.add(m.next.name, fault.Timeout.New("its move waits for %s", m.waitsFor()))
	}
	err := d.failed.err("did not move")
	if h.drains--; err != nil && h.drains == 0 {
		h.setDraining(false)
	}
	d.done(err)
}

func (d *drain) giveUp(c *cell, err error) {
	d.stuck[c] = true
	d.failed.add(c.name, err)
}

func (d *drain) move(c *cell) {
	h := d.h
	if h.cells.Get(c.name) != c || c.operation != nil || !h.cfg.Clock.Now().Before(d.deadline) {
		return
	}
	target := d.leastLoaded(c)
	if target == "" {
		d.giveUp(c, fault.Refused.New("no other node can take it"))
		return
	}
	d.load[target]++
	d.moving++
	over := false
	end := func(err error) {
		if !over {
			over = true
			h.do(func() { d.ended(c, target, err) })
		}
	}
	// A move that is committed has no deadline of its own.
	timer := h.later(d.deadline.Sub(h.cfg.Clock.Now())+pollEvery, func() { end(nil) })
	h.moveCell(c, target, d.deadline, func(err error) {
		timer.Stop()
		end(err)
	})
}

func (d *drain) ended(c *cell, target string, err error) {
	d.moving--
	if err == nil {
		d.moved++
	} else if d.load[target]--; d.h.cells.Get(c.name) == c {
		d.tried[c] = append(d.tried[c], target)
		if errors.Is(err, fault.Timeout) || d.leastLoaded(c) == "" {
			d.giveUp(c, err)
		}
	}
	d.advance()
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
