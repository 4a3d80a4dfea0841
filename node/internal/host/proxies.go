package host

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/table"
)

// proxySweep is how often the proxies of actors that have ended are dropped.
const proxySweep = 10 * time.Second

// proxies let ordinary actors and futures, which have no name, take replies from
// any node. Each has one request number of the gateway for as long as it lives,
// so it may get many replies to one message, and one that gets none costs no more.
type proxies struct {
	byPID     table.Table[proxyKey, uint64]
	byRequest table.Table[uint64, *actor.PID]
	sweep     clock.Timer
}

type proxyKey struct{ address, id string }

func keyOf(pid *actor.PID) proxyKey { return proxyKey{pid.GetAddress(), pid.GetId()} }

func (ps *proxies) remove(request uint64, pid *actor.PID) {
	if ps.byRequest.Get(request) != nil {
		ps.byRequest.Delete(request)
		ps.byPID.Delete(keyOf(pid))
	}
}

func (ps *proxies) clear() {
	if ps.sweep != nil {
		ps.sweep.Stop()
	}
	*ps = proxies{}
}

// proxyFor returns the request number under which replies reach pid.
func (h *Host) proxyFor(pid *actor.PID) uint64 {
	cs := h.gateway.calls
	cs.mu.Lock()
	defer cs.mu.Unlock()
	ps := &cs.proxies
	if request := ps.byPID.Get(keyOf(pid)); request != 0 {
		return request
	}
	cs.last++
	ps.byPID.Put(keyOf(pid), cs.last)
	ps.byRequest.Put(cs.last, pid)
	if ps.sweep == nil {
		ps.sweep = h.cfg.Clock.AfterFunc(proxySweep, h.sweepProxies)
	}
	return cs.last
}

func (h *Host) sweepProxies() {
	cs := h.gateway.calls
	cs.mu.Lock()
	defer cs.mu.Unlock()
	ps := &cs.proxies
	for request, pid := range ps.byRequest.All() {
		if !h.actorLives(pid) {
			ps.remove(request, pid)
		}
	}
	if ps.sweep = nil; ps.byRequest.Len() > 0 && !h.closing.Load() {
		ps.sweep = h.cfg.Clock.AfterFunc(proxySweep, h.sweepProxies)
	}
}

func (h *Host) actorLives(pid *actor.PID) bool {
	_, ok := h.cfg.Runtime.System.ProcessRegistry.Get(pid)
	return ok
}

// answerActor passes a reply or a failure on to the ordinary actor that has the
// request number, and reports false if none has.
func (c *cell) answerActor(request uint64, reply any, cause error) bool {
	cs := c.calls
	cs.mu.Lock()
	pid := cs.proxies.byRequest.Get(request)
	cs.mu.Unlock()
	if pid == nil || !c.h.actorLives(pid) {
		return false
	}
	if cause != nil {
		reply = new(actor.DeadLetterResponse)
	}
	c.h.cfg.Runtime.System.Root.RequestWithCustomSender(pid, reply, c.senderPID())
	if !c.h.actorLives(pid) { // a future ends with its reply
		cs.mu.Lock()
		cs.proxies.remove(request, pid)
		cs.mu.Unlock()
	}
	return true
}
