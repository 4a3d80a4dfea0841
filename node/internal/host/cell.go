package host

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/stage"
	"github.com/rove-agents/rove/mts"
)

// turnSize is how many messages an agent handles before it acknowledges them
// and lets other agents have its worker.
const turnSize = 256

type phase uint8

const (
	held    phase = iota // not yet started, or paused for a move
	running              // handling messages
	ended                // stopped, or gone to another node
	// Only for a durable agent.
	leaving   // storing its last commit here
	lingering // stopped, and storing what becomes of its messages
)

// cell is the protoactor actor that one agent lives in. Unless a field says
// otherwise it is the actor's own; everyone else posts tasks.
//
// It is 384 bytes, a whole number of cache lines. A neighbour that shared one
// would slow both, when they are busy on two cores.
type cell struct {
	mailbox stage.Mailbox
	tasks   stage.Queue[func()]
	h       *Host
	ep      *mts.Endpoint
	context hosting.Context
	agent   agent.Agent

	current  *mts.Envelope // the mail being handled
	notices  []any         // the platform's messages
	waits    *waits        // nil until the agent first waits for something
	calls    *calls        // set for the node's own agents
	durable  *durable      // set for a durable agent
	relay    *post         // set for a relay
	traced   *traced       // set if the node traces; anyone may read it
	nextNode string        // where the agent has asked to go
	phase    phase
	started  bool
	stopping bool
	stepped  atomic.Int64 // the host's coarse time when its step began, or 0 between turns; anyone may read it

	// The name and kind never change, and the spec only while the cell is held. The
	// rest is the control agent's.
	tenant
	operation *operation
	published *string // its interests, if it has ever had any
}

func (h *Host) newCell(t tenant) *cell {
	c := &cell{h: h, tenant: t, traced: h.newTraced(&t)}
	c.context = hosting.NewContext(c)
	h.cfg.Runtime.Spawn(c, &c.mailbox)
	return c
}

// Wake implements [mts.Waker].
func (c *cell) Wake() { c.mailbox.Wake() }

// post runs task between two of the agent's messages, ahead of any that wait.
func (c *cell) post(task func()) {
	c.tasks.Add(task)
	c.mailbox.Wake()
}

// Receive implements [actor.Actor].
func (c *cell) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case stage.Turn:
		c.turn(ctx)
	case stage.Panicked:
		c.h.complain("a callback panicked", "agent", c.name, "panic", msg.Value)
	default:
		if a, ok := c.agent.(*adapter); ok {
			a.receiveLocal(ctx)
		}
	}
}

// Finish implements [stage.Finisher]: whoever posts a task waits for its result.
func (c *cell) Finish(ctx actor.Context) { c.turn(ctx) }

func (c *cell) turn(ctx actor.Context) {
	finished := false
	defer func() {
		if !finished && c.current != nil { // the handler called runtime.Goexit
			c.current = nil
			c.ep.Done(fault.HandlerFailed.New("%s ended its goroutine", c.name))
			c.ep.Acknowledge()
		}
		if c.stepped.Store(0); !finished {
			c.Wake()
		}
	}()
	if c.phase == running {
		c.ep.Refill()
	}
	more := true
	for n := 0; more && n < turnSize; n++ {
		if now := c.h.coarse.Load(); now != c.stepped.Load() {
			c.stepped.Store(now)
		}
		if c.tasks.Len() > 0 {
			c.runTasks(ctx)
		}
		if c.durable != nil {
			more = c.stepDurably(n)
		} else {
			more = c.phase == running && c.step(n)
		}
		if c.stopping && c.phase == running {
			c.end(fault.Stopped.New("agent %s stopped", c.name), nil)
		}
	}
	if c.phase == running {
		c.ep.Acknowledge()
	}
	if c.durable != nil {
		c.keep()
	}
	finished = !more
}

func (c *cell) runTasks(ctx actor.Context) {
	c.tasks.Drain(func(tasks []func()) {
		defer func() { c.tasks.PutBack(tasks) }() // if an agent's hook ends the goroutine
		for len(tasks) > 0 {
			task := tasks[0]
			tasks = tasks[1:]
			task()
		}
	})
	if a, ok := c.agent.(*adapter); ok {
		a.base = ctx
	}
}

// step handles the turn's n-th message, and reports false if there is none.
// Timers and mail take turns, so that neither can starve the other.
func (c *cell) step(n int) bool {
	if len(c.notices) > 0 {
		c.takeNotice()
		return true
	}
	if r, ok := c.ep.Returned(); ok {
		c.takeReturned(r)
		return true
	}
	if c.relay != nil {
		return c.takeDue() || c.relay.step()
	}
	if c.ep.Paused() && c.calls == nil { // pausing the gateway would slow no sender
		return false
	}
	if n%2 == 0 {
		return c.takeDue() || c.takeMail()
	}
	return c.takeMail() || c.takeDue()
}
