package host

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/hosting"
)

// replyWait is how long a reply to an ordinary actor or a future is waited for.
const replyWait = 5 * time.Minute

// callerPID returns the PID through which a request is answered, from any node.
func callerPID(name string, request uint64) *actor.PID {
	pid := hosting.PID(name)
	if request != 0 {
		pid.Address += "#" + strconv.FormatUint(request, 16)
	}
	return pid
}

func parsePID(pid *actor.PID) (name string, request uint64, named bool) {
	address, number, _ := strings.Cut(pid.GetAddress(), "#")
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
	o := &hosting.SendOptions{Answers: answers}
	if header != nil && header.Length() > 0 {
		o.Attributes = header.ToMap()
	}
	gateway := c.h.gateway
	if replyTo, request, named := parsePID(sender); named {
		o.ReplyTo, o.Request = replyTo, request
	} else if sender != nil {
		// An ordinary actor has no name, so the node takes the reply for it.
		o.Request = gateway.calls.beginWithin(c.h.cfg.Clock, replyWait, name, func(reply any, err error) {
			if err != nil {
				reply = &actor.DeadLetterResponse{Target: to}
			}
			c.h.cfg.Runtime.System.Root.RequestWithCustomSender(sender, reply, hosting.PID(name))
		})
		if c != gateway {
			o.ReplyTo = gateway.name
		}
	}
	if err := c.Send(name, msg, o); err != nil {
		c.refuse(name, msg, err)
		gateway.calls.end(o.Request, nil, err)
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
		c.post(func() {
			watchers[name] = append(slices.DeleteFunc(watchers[name], m.GetWatcher().Equal), m.GetWatcher())
			c.Watch(name)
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
