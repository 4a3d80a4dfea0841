package host

import (
	"fmt"
	"slices"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/params"
)

// instantiate returns a new value of the tenant's kind, with its parameters.
func instantiate(t *tenant) (value any, err error) {
	err = fault.Guard(func() error {
		if value = t.kind.New(); len(t.spec.GetParams()) == 0 {
			return nil
		}
		return params.Apply(t.spec.GetParams(), value)
	})
	if err != nil {
		return value, fault.Invalid.New("parameters of kind %s: %v", t.kind.Name, err)
	}
	return value, nil
}

// revive returns a value of the tenant's kind with a saved state.
func revive(t *tenant, state []byte) (any, error) {
	if t.kind.State == nil {
		return nil, t.kind.Immovable
	}
	// A parameter that this build no longer has must not stop a move.
	value, err := instantiate(t)
	if value == nil {
		return nil, err
	}
	return value, t.kind.State.Restore(value, state)
}

// become makes value the agent of the cell.
func (c *cell) become(value any) {
	if c.kind.Actor {
		old, _ := c.agent.(*adapter)
		c.agent = newAdapter(c, value, old)
	} else {
		c.agent, _ = value.(agent.Agent)
	}
	if relay, ok := value.(hosting.Relay); ok {
		c.relay = &post{cell: c, relay: relay}
		c.context = hosting.NewContext(c.relay)
	}
}

// value is the inverse of become.
func (c *cell) value() any {
	if a, ok := c.agent.(*adapter); ok {
		return a.actor
	}
	return c.agent
}

// run lets a held cell handle messages.
func (c *cell) run() {
	if c.phase == held {
		c.phase = running
		if c.relay != nil {
			c.ep.SetRelay()
		}
		c.ep.Thaw()
		c.resumeWaits()
	}
}

// startOver gives the agent its first state again, after a panic.
func (c *cell) startOver() {
	value, err := instantiate(&c.tenant)
	if err != nil {
		c.h.complain("cannot restart an agent", "agent", c.name, "error", err)
		return
	}
	c.dropWaits()
	c.dropInterests()
	mail := slices.DeleteFunc(c.notices, func(notice any) bool {
		_, ok := notice.(local)
		return !ok
	})
	c.notices, c.started = slices.Insert(mail, 0, any(agent.Started{})), false
	c.replace(value)
}

// restart replaces the agent by one restored from its snapshot.
func (c *cell) restart() error {
	if c.phase != running {
		return errGone
	}
	state, err := c.saveState()
	if err != nil {
		return err
	}
	value, err := revive(&c.tenant, state)
	if err != nil {
		c.releaseValue(value)
		return fault.Refused.New("cannot restore it: %v", err)
	}
	c.notices = append(c.notices, agent.Restarted{})
	c.replace(value)
	return nil
}

func (c *cell) replace(value any) {
	defer c.become(value) // even if Release ends its goroutine
	c.release()
}

var errGone = fault.Elsewhere.New("the agent is no longer here")

// end stops the agent. Mail in its mailbox fails with cause or, if that is nil,
// waits for the name's next bearer.
func (c *cell) end(cause error, then func()) {
	if c.durable != nil {
		c.endDurably(cause, then)
		return
	}
	// All is deferred, since the last handler may end its goroutine.
	if then != nil {
		defer c.h.do(then)
	}
	if c.phase == ended {
		return
	}
	defer c.h.do(func() { c.h.cellEnded(c, cause != nil) })
	defer c.discard()
	defer c.ep.End(cause)
	if c.run(); c.started {
		c.tell(agent.Stopping{})
	}
}

// vacate frees a held cell whose agent runs elsewhere, or nowhere. It is for the
// control agent, which may use the endpoint since a held cell does not touch it.
func (c *cell) vacate() {
	c.ep.Leave()
	c.post(c.discard)
}

// discard frees a cell whose endpoint has ended or left.
func (c *cell) discard() {
	defer c.h.cfg.Runtime.Stop(&c.mailbox)
	c.phase = ended
	c.dismantle()
}

// dismantle lets go of the agent, and of all that it waits for.
func (c *cell) dismantle() {
	if c.durable != nil && c.durable.alarm != nil {
		c.durable.alarm.Stop()
	}
	c.dropWaits()
	c.release()
	if a, ok := c.agent.(*adapter); ok {
		for _, notice := range c.notices {
			if l, ok := notice.(local); ok {
				a.passOn(l)
			}
		}
		a.actor = nil
	} else {
		c.agent = nil
	}
	c.notices, c.relay = nil, nil
}

func (c *cell) release() {
	if a, ok := c.agent.(*adapter); ok {
		a.release()
	}
	c.releaseValue(c.value())
}

func (c *cell) releaseValue(value any) { c.h.releaseValue(c.name, value) }

func (h *Host) releaseValue(name string, value any) {
	if r, ok := value.(agent.Releaser); ok {
		if err := fault.Guard(func() error { r.Release(); return nil }); err != nil {
			h.complain("a Release method failed", "agent", name, "error", err)
		}
	}
}

func (c *cell) saveState() ([]byte, error) {
	if c.kind.State == nil {
		return nil, fault.Refused.New("kind %s cannot be saved: %v", c.kind.Name, c.kind.Immovable)
	}
	state, err := c.kind.State.Save(c.value())
	if err != nil {
		return nil, fault.Refused.New("cannot save its state: %v", err)
	}
	// A limit that has been lowered only keeps a stored state from growing.
	if limit := c.h.transport.Limits().Message; len(state) > limit && (c.durable == nil || len(state) > len(c.durable.state)) {
		return nil, fault.TooBig.New("its state of %d bytes is over the limit of %d (limits.message)", len(state), limit)
	}
	return state, nil
}

// String makes a cell readable in protoactor's log.
func (c *cell) String() string { return fmt.Sprintf("agent %q", c.name) }
