package host

import (
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/node/internal/vault"
)

const (
	// maxSteps bounds what one commit covers, and so what a panic does again.
	maxSteps = 1 << 16
	// lastCommitWait is how long a shutdown waits for an agent's commit. Without it
	// the agent's next owner has more to do again, and nothing is lost.
	lastCommitWait = time.Second
)

// durable is the part of a cell that only a durable agent has. The agent goes on
// with its mail while one commit is under way, and all that it does meanwhile
// goes into the next.
type durable struct {
	epoch, commits uint64
	image
	recovery

	steps   int  // since the last checkpoint
	dirty   bool // there is something to commit
	writing bool
	fate    vault.Fate // of the next commit
	// after is called when the next commit has ended, or it is clear that none will.
	after []func(stored bool)
	lost  bool // this cell is not how the agent goes on
	// rowEnded says that its stop is stored. Only then may it delete the row, since a
	// deletion counts as stored for a copy that has been replaced, too.
	rowEnded bool
	// stopped is the control agent's copy of that.
	stopped bool

	// The node of the commit that it resumed from, and whether it has moved from there.
	lastNode string
	moved    bool

	wish, boundFor string // the node that it has asked for, and that of an open move
	active, idle   int64  // when it last had work, and how long until it is put away
	respec         []byte // for the claim that follows its end
	alarm          clock.Timer
}

// stepDurably is step for a durable agent.
func (c *cell) stepDurably(n int) bool {
	d := c.durable
	if c.phase != running || d.spoiled {
		return false
	}
	if d.steps >= maxSteps || d.urgent || c.ep.Ahead() {
		if d.writing {
			return false
		}
		c.commit()
	}
	// An agent that ran on behind a commit that hangs would fill its node.
	if c.phase != running || d.writing && (c.h.db.away.Load() || c.h.transport.Crowded()) || !c.step(n) {
		return false
	}
	d.steps++
	d.dirty, d.about = true, occasion{}
	if d.careful > 0 {
		c.checkState()
	}
	return true
}

// keep ends a turn with a commit, if one is needed and none is under way.
func (c *cell) keep() {
	switch d := c.durable; {
	case c.phase == ended || c.ep == nil:
	case d.spoiled:
		c.abandon()
	case d.writing:
	case d.rowEnded && c.phase == lingering && c.ep.Spent() && c.mayDelete():
		d.fate = vault.Delete
		c.commit()
	case d.dirty || d.steps > 0 || c.ep.Due():
		c.commit()
	}
}

// mayDelete reports whether a stopped agent's row can go. If not, it is woken when it can.
func (c *cell) mayDelete() bool {
	d := c.durable
	left := time.Duration(d.keepUntil - c.h.after(0))
	if left > 0 {
		if d.alarm != nil {
			d.alarm.Stop()
		}
		d.alarm = c.h.cfg.Clock.AfterFunc(left, c.Wake)
	}
	return left <= 0
}

func (c *cell) whenStored(then func(stored bool)) {
	c.durable.dirty = true
	c.durable.after = append(c.durable.after, then)
}

func (c *cell) commit() {
	d := c.durable
	err := errSnapshotExited
	defer func() {
		if err != nil {
			c.h.complain("cannot save a durable agent; looking for the message at fault", "agent", c.name, "error", err)
			d.careful = 2*d.steps + 1
			c.abandon()
		}
	}()
	w, checkpoint, err := c.checkpoint()
	if err != nil {
		return
	}
	if d.steps > 0 && d.alarm != nil {
		d.active = c.h.after(0)
	}
	after, lastID := d.after, d.savedID
	d.steps, d.dirty, d.urgent, d.writing, d.after = 0, false, false, true, nil
	c.h.committer.add(commit{w, func(stored bool) {
		if stored {
			checkpoint.Stored() // here, so that it does not wait for the agent's handler
		}
		c.post(func() {
			d.writing, d.storedID = false, lastID
			c.committed(w.Fate, stored)
			for _, then := range after {
				then(stored && !d.lost)
			}
			if c.phase == ended {
				c.noMoreCommits()
			}
		})
	}})
}

func (c *cell) committed(fate vault.Fate, stored bool) {
	h := c.h
	switch {
	case c.durable.lost:
		h.do(func() { h.recall(c) })
	case c.phase == ended:
	case !stored:
		h.complain("another node has taken a durable agent over", "agent", c.name)
		c.abandon()
	case fate == vault.PutAway:
		c.depart()
		h.do(func() { h.durableEnded(c, false) })
	case fate == vault.End:
		c.durable.rowEnded = true
		h.do(func() {
			c.durable.stopped = true
			h.durableEnded(c, true)
		})
	case fate == vault.Delete:
		c.ep.Bury()
		c.discard()
		h.do(func() { h.durableEnded(c, false) })
	}
}

// depart frees a cell whose agent lives on in its row.
func (c *cell) depart() {
	if c.phase != ended {
		c.ep.Leave()
		c.discard()
	}
}

// abandon drops all that is not committed. The agent then resumes from its row,
// here if that is still this node's.
func (c *cell) abandon() {
	d, h := c.durable, c.h
	if c.phase == ended {
		return
	}
	d.lost = true
	defer func() { // even if Release ends its goroutine
		if !d.writing { // or the row would be read, and then change
			h.do(func() { h.recall(c) })
		}
		c.noMoreCommits()
	}()
	c.depart()
}

func (c *cell) noMoreCommits() {
	after := c.durable.after
	c.durable.after = nil
	for _, then := range after {
		then(false)
	}
}

// endDurably is end for a durable agent. A stop is a commit like any other.
func (c *cell) endDurably(cause error, then func()) {
	h, d := c.h, c.durable
	if cause == nil {
		c.shutDown()
		return
	}
	done := func(bool) {
		if then != nil {
			h.do(then)
		}
	}
	if d.spoiled {
		c.abandon()
	}
	if c.phase == ended {
		done(false)
		return
	}
	if c.whenStored(done); c.phase != running && c.phase != held {
		return
	}
	defer func() { // even if the last handler ends its goroutine
		c.phase, d.fate, d.spoiled = lingering, vault.End, false
		c.ep.End(cause)
		c.dismantle()
	}()
	if c.run(); c.started {
		c.tell(agent.Stopping{})
	}
}

// shutDown leaves the agent to its next owner.
func (c *cell) shutDown() {
	h, d := c.h, c.durable
	leave := func(bool) {
		defer h.do(func() {
			if h.cells.Get(c.name) == c {
				h.cells.Delete(c.name)
			}
		})
		c.depart()
	}
	if c.phase == running {
		c.phase = held
	}
	if c.phase != held || d.boundFor != "" || !d.dirty && !d.writing && !c.ep.Changed() {
		leave(false)
		return
	}
	c.phase = leaving
	c.whenStored(leave)
	h.cfg.Clock.AfterFunc(lastCommitWait, func() { c.post(func() { leave(false) }) })
}

// durableEnded frees the name of an agent that is stopped or put away. A remnant
// is the cell of a stopped one, for as long as it has messages to deliver.
func (h *Host) durableEnded(c *cell, remnant bool) {
	if h.remnants.Delete(c.ep.Incarnation()); remnant {
		h.remnants.Put(c.ep.Incarnation(), c)
	}
	if h.cells.Get(c.name) == c {
		h.cells.Delete(c.name)
		h.cfg.Pages.Unbind(c.name)
		h.report(News{Kind: Stopped, Agent: c.name})
		h.interrupt(c)
	}
}

// interrupt ends the move of a cell that is no more.
func (h *Host) interrupt(c *cell) {
	if m := c.moving(); m != nil {
		h.endHandOver(m, errGone)
	}
}
