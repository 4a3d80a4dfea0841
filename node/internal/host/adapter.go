package host

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/stage"
)

// adapter is the agent that runs one value of a protoactor actor. The actor gets
// the cell's own protoactor context, so its children and futures are real ones;
// only what concerns names is turned towards the transport.
type adapter struct {
	cell     *cell
	actor    actor.Actor
	base     actor.Context
	begun    bool
	released bool

	// A restart stops the children without waiting for them. They are hidden from
	// the new value, which names its own children apart by the count of restarts.
	restarts int
	retired  []*actor.PID

	// protoactor's own receive time-out would take each turn of the cell for a message.
	timeout   time.Duration
	idleSince time.Time
	idleTimer clock.Timer
}

func newAdapter(c *cell, value any, old *adapter) *adapter {
	a := &adapter{cell: c}
	a.actor, _ = value.(actor.Actor)
	if old != nil {
		a.base, a.restarts, a.retired = old.base, old.restarts+1, old.retired
	}
	return a
}

// local is something from the node's own actor system, such as a child's
// message. It waits while the agent is held.
type local struct {
	envelope actor.MessageEnvelope
	// A continuation or a time-out has these instead, and ends with its owner.
	owner *adapter
	run   func()
}

// resumed is the notice that only begins a durable actor.
type resumed struct{}

// Receive implements [agent.Agent].
func (a *adapter) Receive(_ *agent.Context, msg any) error {
	if !a.begun {
		a.begun = true
		a.deliver(a.contextFor(&actor.Started{}))
	}
	switch m := msg.(type) {
	case agent.Started, resumed:
	case agent.Stopping:
		defer a.release() // now, while what it sends on Stopped is still in order
		a.deliver(a.contextFor(&actor.Stopping{}))
	case agent.Terminated:
		a.deliver(a.contextFor(&actor.Terminated{Who: hosting.PID(m.Name)}))
	case local:
		a.takeLocal(m)
	default:
		ctx := a.contextFor(msg)
		if ctx.sender = a.cell.senderPID(); a.cell.current != nil {
			ctx.header = a.cell.current.Header().Attributes
		}
		a.deliver(ctx)
		if auto, ok := msg.(actor.AutoRespond); ok {
			ctx.Respond(auto.GetAutoResponse(ctx))
		}
	}
	return nil
}

func (a *adapter) contextFor(msg any) *actorContext {
	return &actorContext{Context: a.base, adapter: a, via: a.cell, message: msg}
}

func (a *adapter) deliver(ctx *actorContext) {
	if _, poisoned := ctx.message.(*actor.PoisonPill); poisoned {
		a.cell.Stop()
		return
	}
	a.actor.Receive(ctx)
	if _, quiet := ctx.message.(actor.NotInfluenceReceiveTimeout); a.timeout > 0 && !quiet {
		a.idleSince = a.cell.h.cfg.Clock.Now()
	}
}

func (a *adapter) receiveLocal(ctx actor.Context) {
	a.base = ctx
	l := local{envelope: actor.MessageEnvelope{Message: ctx.Message(), Sender: ctx.Sender()}}
	switch ctx.Message().(type) {
	case *actor.Stopping, *actor.Stopped:
		return
	case stage.StopRequest:
		l.envelope.Message = &actor.PoisonPill{}
	}
	if header := ctx.MessageHeader(); header != nil && header.Length() > 0 {
		l.envelope.Header = header.ToMap()
	}
	a.enqueue(l)
}

func (a *adapter) enqueue(l local) {
	if a.cell.phase >= ended {
		a.passOn(l)
	} else {
		a.cell.notices = append(a.cell.notices, l)
	}
}

func (a *adapter) takeLocal(l local) {
	if l.run != nil {
		if !l.owner.released {
			l.run()
		}
		return
	}
	if end, ok := l.envelope.Message.(*actor.Terminated); ok && slices.ContainsFunc(a.retired, end.GetWho().Equal) {
		a.retired = slices.DeleteFunc(a.retired, end.GetWho().Equal)
		return
	}
	ctx := a.contextFor(l.envelope.Message)
	ctx.sender, ctx.header = l.envelope.Sender, l.envelope.Header
	a.deliver(ctx)
}

// passOn sends by name what came for a copy that no longer runs.
func (a *adapter) passOn(l local) {
	if _, system := l.envelope.Message.(actor.SystemMessage); !system && l.run == nil {
		a.cell.h.gateway.sendToPID(hosting.PID(a.cell.name), &l.envelope, nil)
	}
}

func (a *adapter) setTimeout(d time.Duration) {
	if d == a.timeout {
		return
	}
	if a.idleTimer != nil {
		a.idleTimer.Stop()
	}
	if a.timeout, a.idleTimer = d, nil; d > 0 {
		a.idleSince = a.cell.h.cfg.Clock.Now()
		a.checkIdle()
	}
}

// checkIdle tells the actor, once, that its receive time-out has passed.
func (a *adapter) checkIdle() {
	if a.timeout == 0 {
		return
	}
	c := a.cell
	left := a.timeout - c.h.cfg.Clock.Now().Sub(a.idleSince)
	if left <= 0 {
		a.setTimeout(0)
		a.deliver(a.contextFor(&actor.ReceiveTimeout{}))
		return
	}
	if a.idleTimer != nil {
		a.idleTimer.Stop()
	}
	a.idleTimer = c.h.cfg.Clock.AfterFunc(left, func() {
		c.post(func() { a.enqueue(local{owner: a, run: a.checkIdle}) })
	})
}

func (a *adapter) release() {
	if !a.begun || a.released {
		return
	}
	a.released = true
	defer a.setTimeout(0)
	a.retired = slices.Clone(a.base.Children())
	for _, child := range a.retired {
		a.base.Stop(child)
	}
	ctx := a.contextFor(&actor.Stopped{})
	if a.cell.phase >= ended { // its channels have gone
		ctx.via = a.cell.h.gateway
	}
	if err := fault.Guard(func() error { a.actor.Receive(ctx); return nil }); err != nil {
		a.cell.h.complain("a handler failed", "agent", a.cell.name, "error", err)
	}
}
