package host

import (
	"slices"
	"strconv"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/proto/agentpb"
)

// encryptedMark ends the address of a sender whose message required encryption.
const encryptedMark = "!"

func isEncrypted(pid *actor.PID) bool { return strings.HasSuffix(pid.GetAddress(), encryptedMark) }

// senderPID returns the PID through which the present message is answered, from
// any node, or nil.
func (c *cell) senderPID() *actor.PID {
	name, request := c.Caller()
	if name == "" {
		return nil
	}
	pid := hosting.PID(name)
	if request != 0 {
		pid.Address += "#" + strconv.FormatUint(request, 16)
	}
	if c.Encrypted() {
		pid.Address += encryptedMark
	}
	return pid
}

func parsePID(pid *actor.PID) (name string, request uint64, named bool) {
	address, number, _ := strings.Cut(strings.TrimSuffix(pid.GetAddress(), encryptedMark), "#")
	request, _ = strconv.ParseUint(number, 16, 64)
	return pid.GetId(), request, address == hosting.Address
}

// Resolve is the [actor.AddressResolver] for PIDs that stand for names.
func (h *Host) Resolve(pid *actor.PID) (actor.Process, bool) {
	_, _, named := parsePID(pid)
	return nameProcess{h}, named
}

// sendToPID sends on the cell's own channel. A reply goes to sender, if there is one.
func (c *cell) sendToPID(to *actor.PID, msg any, sender *actor.PID) {
	header, msg, inner := actor.UnwrapEnvelope(msg)
	if sender == nil {
		sender = inner
	}
	name, answers, _ := parsePID(to)
	o := &hosting.SendOptions{Answers: answers, Encrypted: isEncrypted(to) || isEncrypted(sender)}
	if header != nil && header.Length() > 0 {
		o.Attributes = header.ToMap()
	}
	replyTo, request, named := parsePID(sender)
	if !named && sender != nil {
		replyTo, request = c.h.gateway.name, c.h.proxyFor(sender)
	}
	if o.Request = request; replyTo != c.name {
		o.ReplyTo = replyTo
	}
	if err := c.Send(name, msg, o); err != nil {
		c.refuse(name, msg, err)
		c.failCaller(replyTo, request, err)
	}
}

// failCaller ends a request that the cell sent in another's name.
func (c *cell) failCaller(name string, request uint64, cause error) {
	gateway := c.h.gateway
	switch {
	case request == 0:
	case name == gateway.name: // its channel may be what is full
		gateway.post(func() { _, _ = gateway.answerFrom(c.name, request, nil, cause) })
	default:
		// Should this fail too, the caller still has its time-out.
		_ = c.Send(name, &agentpb.Outcome{Fault: fault.Encode(cause)}, &hosting.SendOptions{Answers: request})
	}
}

// actorWatchers are the ordinary actors that watch each name.
type actorWatchers map[string][]*actor.PID

// nameProcess is what ordinary actors of the node reach through a name's PID.
// Their sends are the node's.
type nameProcess struct{ h *Host }

func (p nameProcess) SendUserMessage(pid *actor.PID, msg any) { p.h.gateway.sendToPID(pid, msg, nil) }

func (p nameProcess) Stop(pid *actor.PID) {
	p.h.Stop(pid.GetId(), false, orderTimeout, func(err error) {
		if err != nil {
			p.h.complain("cannot stop an agent", "agent", pid.GetId(), "error", err)
		}
	})
}

func (p nameProcess) SendSystemMessage(pid *actor.PID, msg any) {
	c, name := p.h.gateway, pid.GetId()
	watchers := p.h.actorWatchers
	switch m := msg.(type) {
	case *actor.Watch:
		at, _ := p.h.Lookup(name) // now, since StopFuture stops it next
		c.post(func() {
			watchers[name] = append(slices.DeleteFunc(watchers[name], m.GetWatcher().Equal), m.GetWatcher())
			c.watchLife(name, at.Incarnation)
		})
	case *actor.Unwatch:
		c.post(func() {
			if watchers[name] = slices.DeleteFunc(watchers[name], m.GetWatcher().Equal); len(watchers[name]) == 0 {
				delete(watchers, name)
				c.Unwatch(name)
			}
		})
	}
}

// tellActors passes the end of an agent on to the ordinary actors that watch it.
func (h *Host) tellActors(name string) {
	for _, watcher := range h.actorWatchers[name] {
		process, _ := h.cfg.Runtime.System.ProcessRegistry.Get(watcher)
		process.SendSystemMessage(watcher, &actor.Terminated{Who: hosting.PID(name)})
	}
	delete(h.actorWatchers, name)
}
