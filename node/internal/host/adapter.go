package host

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/stage"
)

// adapter is the agent that runs a protoactor actor. The actor gets the cell's
// own protoactor context, so its children, futures and time-outs are real ones;
// only what concerns names is turned towards the transport.
type adapter struct {
	cell  *cell
	actor actor.Actor
	base  actor.Context
	begun bool
}

func newAdapter(c *cell, value any, old *adapter) *adapter {
	a := &adapter{cell: c}
	a.actor, _ = value.(actor.Actor)
	if old != nil {
		a.base = old.base
	}
	return a
}

// Receive implements [agent.Agent].
func (a *adapter) Receive(_ *agent.Context, msg any) error {
	switch m := msg.(type) {
	case local:
		m.run()
		return nil
	case agent.Started:
		a.begin()
		return nil
	case agent.Stopping:
		msg = &actor.Stopping{}
	case agent.Terminated:
		msg = &actor.Terminated{Who: hosting.PID(m.Name)}
	case *actor.PoisonPill:
		a.cell.Stop()
		return nil
	}
	a.begin()
	ctx := &actorContext{Context: a.base, adapter: a, message: msg}
	if name, request := a.cell.Caller(); name != "" {
		ctx.sender = callerPID(name, request)
	}
	if a.cell.current != nil {
		ctx.header = a.cell.current.Header().Attributes
	}
	a.actor.Receive(ctx)
	if auto, ok := msg.(actor.AutoRespond); ok {
		ctx.Respond(auto.GetAutoResponse(ctx))
	}
	return nil
}

func (a *adapter) begin() {
	if !a.begun {
		a.begun = true
		a.actor.Receive(&actorContext{Context: a.base, adapter: a, message: &actor.Started{}})
	}
}

// local is something from the node's own actor system: a child's message, a
// time-out or a continuation. It waits while the agent is held.
type local struct {
	run     func()
	message *actor.MessageEnvelope // if it can follow the agent
}

func (a *adapter) enqueue(l local) { a.cell.notices = append(a.cell.notices, l) }

func (a *adapter) receiveLocal(ctx actor.Context) {
	a.base = ctx
	from := &actorContext{Context: ctx, adapter: a, message: ctx.Message(), sender: ctx.Sender()}
	l := local{run: func() { a.actor.Receive(from) }}
	switch ctx.Message().(type) {
	case stage.StopRequest:
		a.cell.Stop()
		return
	case *actor.Stopping, *actor.Stopped:
		return
	case actor.SystemMessage, actor.AutoReceiveMessage, *actor.ReceiveTimeout:
	default:
		l.message = &actor.MessageEnvelope{Message: from.message, Sender: from.sender}
	}
	if a.cell.phase == ended {
		a.passOn(l)
	} else {
		a.enqueue(l)
	}
}

// passOn sends by name what came for a copy that no longer runs.
func (a *adapter) passOn(l local) {
	if l.message != nil {
		nameProcess{a.cell.h}.SendUserMessage(hosting.PID(a.cell.name), l.message)
	}
}

func (a *adapter) release() {
	if a.base == nil || !a.begun {
		return
	}
	for _, child := range a.base.Children() {
		a.base.Stop(child)
	}
	a.begun = false
	err := fault.Guard(func() error {
		a.actor.Receive(&actorContext{Context: a.base, adapter: a, message: &actor.Stopped{}})
		return nil
	})
	if err != nil {
		a.cell.h.complain("a handler failed", "agent", a.cell.name, "error", err)
	}
}

// HandleFailure makes the cell supervise an actor's children as the actor would.
func (c *cell) HandleFailure(system *actor.ActorSystem, supervisor actor.Supervisor, child *actor.PID,
	stats *actor.RestartStatistics, reason, message any,
) {
	strategy, ok := c.value().(actor.SupervisorStrategy)
	if !ok {
		strategy = actor.DefaultSupervisorStrategy()
	}
	strategy.HandleFailure(system, lastSupervisor{supervisor, child}, child, stats, reason, message)
}

// lastSupervisor stops a child whose failure is escalated: above it there is
// only the root, which would replace the cell.
type lastSupervisor struct {
	actor.Supervisor
	child *actor.PID
}

func (s lastSupervisor) EscalateFailure(_, _ any) { s.StopChildren(s.child) }

// actorContext is the context of one message of an adapted actor.
type actorContext struct {
	actor.Context
	adapter *adapter
	message any
	sender  *actor.PID
	header  map[string]string
}

func (x *actorContext) Message() any        { return x.message }
func (x *actorContext) Sender() *actor.PID  { return x.sender }
func (x *actorContext) Self() *actor.PID    { return hosting.PID(x.adapter.cell.name) }
func (x *actorContext) Actor() actor.Actor  { return x.adapter.actor }
func (x *actorContext) Respond(msg any)     { x.Send(x.sender, msg) }
func (x *actorContext) Poison(p *actor.PID) { x.Send(p, &actor.PoisonPill{}) }

// Stash does nothing: protoactor replays a stash when it replaces a failed
// actor, and here the failed message returns to its sender.
func (*actorContext) Stash() {}

func (x *actorContext) MessageHeader() actor.ReadonlyMessageHeader {
	return (&actor.MessageEnvelope{Header: x.header}).Header
}

func (x *actorContext) Send(to *actor.PID, msg any) {
	if to == nil {
		x.Context.Send(x.ActorSystem().NewLocalPID("nobody"), msg)
		return
	}
	x.RequestWithCustomSender(to, msg, nil)
}

func (x *actorContext) Request(to *actor.PID, msg any) {
	if _, _, named := parsePID(to); named {
		x.Send(to, msg) // a receiver always knows the sender's name
	} else {
		x.Context.Request(to, msg)
	}
}

func (x *actorContext) Forward(to *actor.PID) { x.RequestWithCustomSender(to, x.message, x.sender) }

func (x *actorContext) RequestWithCustomSender(to *actor.PID, msg any, sender *actor.PID) {
	if _, _, named := parsePID(to); named {
		x.adapter.cell.sendToPID(to, msg, sender)
	} else if sender == nil {
		x.Context.Send(to, msg)
	} else {
		x.Context.RequestWithCustomSender(to, msg, sender)
	}
}

func (x *actorContext) RequestFuture(to *actor.PID, msg any, timeout time.Duration) *actor.Future {
	future := actor.NewFuture(x.ActorSystem(), timeout)
	x.RequestWithCustomSender(to, msg, future.PID())
	return future
}

func (x *actorContext) ReenterAfter(f *actor.Future, then func(any, error)) {
	x.Context.ReenterAfter(f, func(result any, err error) {
		if x.adapter.cell.phase != ended {
			x.adapter.enqueue(local{run: func() { then(result, err) }})
		}
	})
}

func (x *actorContext) Watch(who *actor.PID) {
	if name, _, named := parsePID(who); named {
		x.adapter.cell.Watch(name)
	} else {
		x.Context.Watch(who)
	}
}

func (x *actorContext) Unwatch(who *actor.PID) {
	if name, _, named := parsePID(who); named {
		x.adapter.cell.Unwatch(name)
	} else {
		x.Context.Unwatch(who)
	}
}

func (x *actorContext) Stop(who *actor.PID) {
	if name, _, named := parsePID(who); named && name == x.adapter.cell.name {
		x.adapter.cell.Stop()
	} else {
		x.Context.Stop(who)
	}
}
