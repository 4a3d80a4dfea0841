package host

import (
	"slices"
	"sync"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/node/internal/vault"
)

// watch is one agent's watch of a name. It needs no message to the watched
// agent: the white pages already tell every node what becomes of it.
type watch struct {
	incarnation uint64 // 0 until the name has been seen
	unreachable bool   // what the agent was told last
	// confirmed says that this node's white pages have shown that incarnation.
	// Until then its absence may only mean that they are behind.
	confirmed bool
	grace     clock.Timer
	graceOver bool
	listed    bool // among the changed names
	// Only the database can say that a durable agent has ended. Its name also
	// lapses when it is put away, or between two owners.
	durable, lives, over bool
	asked                uint32
}

// watchers are the cells that watch each name.
type watchers struct {
	mu     sync.Mutex
	byName table.Table[string, *table.Table[*cell, *cell]]
}

func (ws *watchers) add(name string, c *cell) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	cells := ws.byName.Get(name)
	if cells == nil {
		cells = new(table.Table[*cell, *cell])
		ws.byName.Put(name, cells)
	}
	cells.Put(c, c)
}

func (ws *watchers) remove(name string, c *cell) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if cells := ws.byName.Get(name); cells != nil {
		if cells.Delete(c); cells.Len() == 0 {
			ws.byName.Delete(name)
		}
	}
}

func (ws *watchers) notify(names []string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	for _, name := range names {
		if cells := ws.byName.Get(name); cells != nil {
			for c := range cells.All() {
				c.post(func() { c.watchChanged(name) })
			}
		}
	}
}

func (c *cell) Watch(name string) {
	at, _ := c.h.Lookup(name)
	c.watchLife(name, at.Incarnation)
}

// watchLife watches an incarnation that this node has seen or, for 0, the next.
func (c *cell) watchLife(name string, incarnation uint64) {
	if c.waiting().watches.Get(name) != nil {
		return
	}
	c.waits.watches.Put(name, &watch{incarnation: incarnation, confirmed: incarnation != 0})
	c.h.watchers.add(name, c)
	c.watchChanged(name)
	c.watchesChanged()
}

func (c *cell) Unwatch(name string) {
	if w := c.waiting().watches.Get(name); w != nil {
		w.stopGrace()
		c.watchesChanged()
		c.waits.watches.Delete(name)
		c.h.watchers.remove(name, c)
	}
}

func (w *watch) stopGrace() {
	if w.grace != nil {
		w.grace.Stop()
	}
	w.grace, w.graceOver = nil, false
}

func (c *cell) watchChanged(name string) {
	w := c.waits.watches.Get(name)
	if w == nil {
		return
	}
	if w.lives = false; !w.listed {
		w.listed = true
		c.waits.changed = append(c.waits.changed, name)
	}
}

// resumeWaits makes a cell that has been held look at all that it waits for.
func (c *cell) resumeWaits() {
	if c.waits == nil {
		return
	}
	for name := range c.waits.watches.All() {
		c.h.watchers.add(name, c)
		c.watchChanged(name)
	}
	slices.Sort(c.waits.changed)
}

// takeWatch looks at one watched name, and tells the agent if there is news.
func (c *cell) takeWatch() {
	name := c.waits.changed[0]
	c.waits.changed = c.waits.changed[1:]
	w := c.waits.watches.Get(name)
	if w == nil {
		return
	}
	w.listed = false
	e, bound := c.h.cfg.Pages.Lookup(name)
	at, known := c.h.locate(name, e, bound)
	if known && w.incarnation == 0 {
		w.incarnation = at.Incarnation
	}
	c.watchesChanged()
	same := e.Incarnation == w.incarnation
	w.durable = c.h.cfg.Vault != nil && (w.durable || same && w.incarnation != 0 && IsDurable(e.Binding))
	lives := w.lives
	if w.lives = false; w.durable && !w.over && !lives && (!same || !e.Reachable) {
		c.askWhetherOver(name, w)
		return
	}
	switch {
	case w.over:
		c.Unwatch(name)
		c.tell(agent.Terminated{Name: name})
	case known && at.Incarnation == w.incarnation:
		w.stopGrace()
		w.confirmed = w.incarnation != 0
		if e.Reachable && w.unreachable {
			w.unreachable = false
			c.tell(agent.Reachable{Name: name, Node: at.Node})
		} else if !e.Reachable && !w.unreachable && w.confirmed && c.h.roster.view().lostRun(at.Node, e.Run) {
			w.unreachable = true
			c.tell(agent.Unreachable{Name: name, Node: at.Node})
		}
	case w.durable:
	case w.confirmed || w.graceOver:
		c.Unwatch(name)
		c.tell(agent.Terminated{Name: name})
	case w.grace == nil:
		w.grace = c.h.cfg.Clock.AfterFunc(c.h.transport.Limits().Grace, func() {
			c.post(func() {
				w.graceOver = w.grace != nil
				c.watchChanged(name)
			})
		})
	}
}

// askWhetherOver takes the agent to live if the database does not answer soon.
func (c *cell) askWhetherOver(name string, w *watch) {
	w.asked++
	incarnation, asked := w.incarnation, w.asked
	answer := func(over bool) {
		c.post(func() {
			if w.over = w.over || over; w.over || w.asked == asked && !w.listed {
				c.watchChanged(name)
				w.lives = true
			}
		})
	}
	patience := c.h.cfg.Clock.AfterFunc(surveyEvery, func() { answer(false) })
	c.h.do(func() {
		c.h.find(name, func(row *vault.Row) {
			patience.Stop()
			answer(row == nil || row.Incarnation != incarnation)
		})
	})
}
