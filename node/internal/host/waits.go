package host

import (
	"container/heap"
	"context"
	"slices"
	"sync/atomic"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/proto/agentpb"
)

// waitSize is what a wait counts for, beyond a timer's message. An agent's
// waits are held to the limit of a channel.
const waitSize = 128

// waits is what an agent is waiting for. A wait stays here until the agent is
// handed its message, so it can be cancelled or moved up to the last moment.
type waits struct {
	lastID   uint64
	pending  table.Table[uint64, *wait]
	byDue    waitHeap
	flushes  []*wait // oldest first
	bytes    int
	working  int
	requests int

	alarm    clock.Timer // one for all of byDue
	alarmFor int64
	ringing  atomic.Bool

	watches table.Table[string, *watch]
	changed []string // watched names to look at

	interests interests
}

type wait struct {
	id    uint64
	sort  agentpb.Pending_Sort
	due   int64 // Unix nanoseconds
	index int   // in byDue, or -1
	size  int

	to        string        // of a request
	payload   codec.Payload // of a timer
	marks     map[string]uint64
	cancel    context.CancelFunc // of work that is running
	gathering *gathering
	result    any
	err       error
}

func (c *cell) waiting() *waits {
	if c.waits == nil {
		// Requests of an earlier life of the name may still be answered.
		c.waits = &waits{lastID: c.ep.Incarnation() >> 12}
	}
	return c.waits
}

func (c *cell) newWait(sort agentpb.Pending_Sort) *wait {
	ws := c.waiting()
	ws.lastID++
	return &wait{id: ws.lastID, sort: sort, index: -1}
}

func (c *cell) addWait(w *wait) {
	w.size = waitSize + waitSize/2*len(w.marks)
	if w.payload.Type != nil {
		w.size += w.payload.Size()
	}
	if w.gathering != nil {
		w.size += waitSize / 2 * w.gathering.Subscribers
	} else if w.sort == agentpb.Pending_REQUEST {
		c.waits.requests++
	}
	c.waitChanged(w.id)
	c.waits.pending.Put(w.id, w)
	c.waits.bytes += w.size
	if w.sort == agentpb.Pending_FLUSH {
		c.waits.flushes = append(c.waits.flushes, w)
		c.ep.WatchProgress(true)
	}
}

func (c *cell) checkRoom() error {
	if ws := c.waiting(); ws.bytes > c.h.transport.Limits().Channel {
		return fault.Full.New("%s has %d timers and requests of %d bytes, which is the limit", c.name, ws.pending.Len(), ws.bytes)
	}
	return nil
}

// takeDue handles one wait that is over, and reports false if there is none.
func (c *cell) takeDue() bool {
	ws := c.waits
	if ws == nil {
		return false
	}
	if len(ws.changed) > 0 {
		c.takeWatch()
		return true
	}
	if c.takeFlush() {
		return true
	}
	if !ws.ringing.Load() {
		return false
	}
	if len(ws.byDue) > 0 && ws.byDue[0].due <= c.h.after(0) {
		if !c.mayEnd(ws.byDue[0]) {
			return false
		}
		c.finish(ws.byDue[0])
		return true
	}
	ws.ringing.Store(false)
	if ws.alarm != nil {
		ws.alarm.Stop()
		ws.alarm = nil
	}
	c.setAlarm()
	return false
}

func (c *cell) finish(w *wait) {
	c.Cancel(w.id)
	c.about(occasion{number: w.id})
	switch w.sort {
	case agentpb.Pending_TIMER:
		if msg, err := w.payload.Value(); err != nil {
			c.ep.Return(c.name, w.id, w.payload, err)
		} else {
			c.tell(msg)
		}
	case agentpb.Pending_REQUEST:
		c.tell(agent.Response{ID: agent.ID(w.id), Err: fault.Timeout.New("%s did not reply in time", w.to)})
	case agentpb.Pending_GATHER:
		gathered, err := w.gathering.result()
		c.tell(agent.Response{ID: agent.ID(w.id), Message: gathered, Err: err})
	default:
		c.tell(agent.Response{ID: agent.ID(w.id), Message: w.result, Err: w.err})
	}
}

func (c *cell) Cancel(id uint64) bool {
	ws := c.waiting()
	w := ws.pending.Get(id)
	if w == nil {
		return false
	}
	c.waitChanged(id)
	ws.pending.Delete(id)
	ws.bytes -= w.size
	if w.sort == agentpb.Pending_REQUEST {
		ws.requests--
	}
	if w.index >= 0 {
		heap.Remove(&ws.byDue, w.index)
	}
	if w.cancel != nil {
		w.cancel()
	}
	if w.sort == agentpb.Pending_FLUSH {
		if i := slices.Index(ws.flushes, w); i == 0 {
			ws.flushes[0], ws.flushes = nil, ws.flushes[1:]
		} else {
			ws.flushes = slices.Delete(ws.flushes, i, i+1)
		}
		c.ep.WatchProgress(len(ws.flushes) > 0)
	}
	return true
}

// dropWaits cancels everything that the agent waits for.
func (c *cell) dropWaits() {
	ws := c.waits
	if ws == nil {
		return
	}
	for len(ws.flushes) > 0 { // oldest first, which needs no search
		c.Cancel(ws.flushes[0].id)
	}
	for id := range ws.pending.All() {
		c.Cancel(id)
	}
	for name := range ws.watches.All() {
		c.Unwatch(name)
	}
	if ws.changed = nil; ws.alarm != nil {
		ws.alarm.Stop()
		ws.alarm = nil
	}
}
