package host

import (
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/hosting"
)

// poisonWait is how long protoactor's own PoisonFuture waits.
const poisonWait = 10 * time.Second

// actorContext is the context of one message of an adapted actor. Its sends are
// safe from any goroutine, since protoactor's scheduler makes them from timers.
type actorContext struct {
	actor.Context
	adapter *adapter
	via     *cell // whose channels carry what it sends to names
	message any
	sender  *actor.PID
	header  map[string]string
}

func (x *actorContext) Message() any         { return x.message }
func (x *actorContext) Sender() *actor.PID   { return x.sender }
func (x *actorContext) Self() *actor.PID     { return hosting.PID(x.adapter.cell.name) }
func (x *actorContext) Actor() actor.Actor   { return x.adapter.actor }
func (x *actorContext) Logger() *slog.Logger { return x.adapter.cell.Logger() }
func (x *actorContext) Respond(msg any)      { x.Send(x.sender, msg) }
func (x *actorContext) Poison(p *actor.PID)  { x.Send(p, &actor.PoisonPill{}) }

// Stash does nothing: protoactor replays a stash when it replaces a failed
// actor, and here the failed message returns to its sender.
func (*actorContext) Stash() {}

func (x *actorContext) MessageHeader() actor.ReadonlyMessageHeader {
	return (&actor.MessageEnvelope{Header: x.header}).Header
}

func (x *actorContext) Send(to *actor.PID, msg any) { x.RequestWithCustomSender(to, msg, nil) }

func (x *actorContext) Request(to *actor.PID, msg any) {
	if _, _, named := parsePID(to); named {
		x.Send(to, msg) // a receiver always knows the sender's name
	} else {
		x.RequestWithCustomSender(to, msg, x.Context.Self())
	}
}

func (x *actorContext) Forward(to *actor.PID) {
	x.Send(to, &actor.MessageEnvelope{Header: x.header, Message: x.message, Sender: x.sender})
}

func (x *actorContext) RequestWithCustomSender(to *actor.PID, msg any, sender *actor.PID) {
	switch _, _, named := parsePID(to); {
	case named:
		x.via.sendToPID(to, msg, sender)
	case to == nil:
		x.ActorSystem().DeadLetter.SendUserMessage(nil, msg)
	case sender == nil:
		x.Context.Send(to, msg)
	default:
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
		x.adapter.enqueue(local{owner: x.adapter, run: func() { then(result, err) }})
	})
}

func (x *actorContext) ReceiveTimeout() time.Duration { return x.adapter.timeout }
func (x *actorContext) CancelReceiveTimeout()         { x.adapter.setTimeout(0) }

func (x *actorContext) SetReceiveTimeout(d time.Duration) {
	if d < time.Millisecond { // as in protoactor
		d = 0
	}
	x.adapter.setTimeout(d)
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

// PoisonFuture sends the pill behind what the actor itself has sent.
func (x *actorContext) PoisonFuture(who *actor.PID) *actor.Future {
	future := actor.NewFuture(x.ActorSystem(), poisonWait)
	process, _ := x.ActorSystem().ProcessRegistry.Get(who)
	process.SendSystemMessage(who, &actor.Watch{Watcher: future.PID()})
	x.Poison(who)
	return future
}

func (x *actorContext) Children() []*actor.PID {
	return slices.DeleteFunc(slices.Clone(x.Context.Children()), func(child *actor.PID) bool {
		return slices.ContainsFunc(x.adapter.retired, child.Equal)
	})
}

func (x *actorContext) SpawnNamed(props *actor.Props, name string) (*actor.PID, error) {
	if n := x.adapter.restarts; n > 0 {
		name = strconv.Itoa(n) + "/" + name
	}
	return x.Context.SpawnNamed(props, name)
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
