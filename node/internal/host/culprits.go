package host

import (
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
)

// A panic may leave a state half changed, so the cell is abandoned and the agent
// resumes from its last commit. Everything since then comes again, and the next
// cell fails the culprit without showing it to the agent. The same goes for a
// message after which the state cannot be saved.

// maxCulprits bounds those that have yet to come again. Some never do.
const maxCulprits = 1024

// occasion identifies one call of a handler, in this cell and in the next.
type occasion struct {
	sender, number uint64
	text           string
}

type culprit struct {
	occasion
	err error
}

// recovery is what a cell knows of the failures of those before it.
type recovery struct {
	culprits []culprit
	// careful is for how many more steps the state is checked after each.
	careful int
	// keepUntil is when its row may be deleted; see lateClaim.
	keepUntil int64

	about   occasion // of the present step, if it is not mail
	last    occasion // of the last handler, while careful
	spoiled bool
	urgent  bool // a culprit has been failed, which must not be undone by the next
}

// inherited returns the part that the next cell needs.
func (r *recovery) inherited() recovery {
	return recovery{culprits: r.culprits, careful: r.careful, keepUntil: r.keepUntil}
}

// about says what a step that is not for mail is for.
func (c *cell) about(o occasion) {
	if c.durable != nil {
		c.durable.about = o
	}
}

func (c *cell) occasion(msg any) occasion {
	if e := c.current; e != nil {
		return occasion{sender: e.Channel.Incarnation, number: e.Seq}
	}
	switch msg.(type) {
	case local: // it does not come again
		return occasion{}
	case resumed, agent.Started, agent.Moved, agent.MoveFailed, agent.Restarted, agent.Terminated, agent.Unreachable, agent.Reachable:
		return occasion{text: fmt.Sprintf("%T%v", msg, msg)}
	}
	return c.durable.about
}

func (c *cell) invokeDurably(msg any) (err error) {
	d := c.durable
	if len(d.culprits)+d.careful > 0 {
		d.last = c.occasion(msg)
		if i := slices.IndexFunc(d.culprits, func(k culprit) bool { return k.occasion == d.last }); i >= 0 {
			if a, ok := c.agent.(*adapter); ok {
				a.begun = true // or a panic on *actor.Started would fail its next message too
			}
			d.urgent = true
			return d.culprits[i].err
		}
	}
	returned := false
	defer func() {
		if returned {
			return
		}
		if r := recover(); r != nil {
			c.h.complain("a handler panicked", "agent", c.name, "panic", r, "stack", string(debug.Stack()))
			err = fault.HandlerFailed.New("%s panicked on %T: %v", c.name, msg, r)
		} else {
			err = fault.HandlerFailed.New("%s ended its goroutine", c.name)
		}
		d.spoil(c.occasion(msg), err)
	}()
	d.touched = true
	err = c.agent.Receive((*agent.Context)(&c.context), msg)
	if returned = true; err != nil {
		return fault.HandlerFailed.New("%s failed to handle %T: %v", c.name, msg, err)
	}
	return nil
}

func (r *recovery) spoil(o occasion, err error) {
	if r.spoiled = true; o != (occasion{}) {
		r.culprits = append(r.culprits[max(0, len(r.culprits)+1-maxCulprits):], culprit{o, err})
	}
}

// acquit forgets a culprit whose failure is in a checkpoint.
func (r *recovery) acquit() {
	if r.urgent {
		r.culprits = slices.DeleteFunc(r.culprits, func(k culprit) bool { return k.occasion == r.last })
	}
}

// checkState blames the last handler if the state cannot be saved.
func (c *cell) checkState() {
	d := c.durable
	if d.careful--; !d.touched || d.spoiled {
		return
	}
	err := errSnapshotExited
	defer func() {
		if err != nil {
			d.careful = 0
			d.spoil(d.last, fault.ClassOf(err).New("%s is durable, and went back to before this message: %v", c.name, err))
		}
	}()
	_, err = c.saveState()
}
