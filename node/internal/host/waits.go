package host

import (
	"container/heap"
	"context"
	"sync/atomic"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/internal/clock"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/table"
	"github.com/rove-agents/rove/proto/agentpb"
)

const (
	// waitSize is what a wait counts for, beyond a timer's message. An agent's
	// waits are held to the limit of a channel.
	waitSize = 128
	// maxWork is how many background functions one agent may have running.
	maxWork = 10_000
)

// waits is what an agent is waiting for. A wait stays here until the agent is
// handed its message, so it can be cancelled or moved up to the last moment.
type waits struct {
	lastID  uint64
	pending table.Table[uint64, *wait]
	byDue   waitHeap
	flushes table.Table[uint64, *wait]
	bytes   int
	working int

	alarm    clock.Timer // one for all of byDue
	alarmFor int64
	ringing  atomic.Bool

	watches table.Table[string, *watch]
	changed []string // watched names to look at
}

type wait struct {
	id    uint64
	sort  agentpb.Pending_Sort
	due   int64 // Unix nanoseconds
	index int   // in byDue, or -1
	size  int

	to      string        // of a request
	payload codec.Payload // of a timer
	marks   map[string]uint64
	cancel  context.CancelFunc // of work that is running
	result  any
	err     error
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
	w.size = waitSize
	if w.payload.Type != nil {
		w.size += w.payload.Size()
	}
	c.waits.pending.Put(w.id, w)
	c.waits.bytes += w.size
	if w.sort == agentpb.Pending_FLUSH {
		c.waits.flushes.Put(w.id, w)
		c.ep.WatchProgress(true)
	}
}

func (c *cell) checkRoom() error {
	if ws := c.waiting(); ws.bytes > c.h.transport.Limits().Channel {
		return fault.Full.New("%s has %d timers and requests of %d bytes, which is the limit", c.name, ws.pending.Len(), ws.bytes)
	}
	return nil
}

func (c *cell) schedule(w *wait, due int64) {
	w.due = due
	heap.Push(&c.waits.byDue, w)
	c.setAlarm()
}

// setAlarm leaves an alarm that is too early alone, since most requests are
// answered long before they are due.
func (c *cell) setAlarm() {
	ws := c.waits
	if len(ws.byDue) == 0 || ws.ringing.Load() || ws.alarm != nil && ws.alarmFor <= ws.byDue[0].due {
		return
	}
	if ws.alarm != nil {
		ws.alarm.Stop()
	}
	ws.alarm, ws.alarmFor = nil, ws.byDue[0].due
	ring := func() {
		ws.ringing.Store(true)
		c.Wake()
	}
	if d := time.Duration(ws.alarmFor - c.h.after(0)); d > 0 {
		ws.alarm = c.h.cfg.Clock.AfterFunc(d, ring)
	} else {
		ring()
	}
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
	for _, w := range ws.flushes.All() {
		if c.ep.Passed(w.marks) {
			if r, ok := c.ep.Returned(); ok { // what failed comes before the flush's end
				c.takeReturned(r)
			} else {
				c.finish(w)
			}
			return true
		}
	}
	if !ws.ringing.Load() {
		return false
	}
	if len(ws.byDue) > 0 && ws.byDue[0].due <= c.h.after(0) {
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
	switch w.sort {
	case agentpb.Pending_TIMER:
		if msg, err := w.payload.Value(); err != nil {
			c.ep.Return(c.name, w.payload, err)
		} else {
			c.tell(msg)
		}
	case agentpb.Pending_REQUEST:
		c.tell(agent.Response{ID: agent.ID(w.id), Err: fault.Timeout.New("%s did not reply in time", w.to)})
	default:
		c.tell(agent.Response{ID: agent.ID(w.id), Message: w.result, Err: w.err})
	}
}

// answer ends a request, and reports whether anyone waited and how its handler did.
func (c *cell) answer(id uint64, reply any, cause error) (awaited bool, err error) {
	if outcome, ok := reply.(*agentpb.Outcome); ok {
		reply, cause = nil, fault.Decode(outcome.GetFault())
	}
	if c.calls != nil {
		return c.calls.end(id, reply, cause), nil
	}
	if w := c.waiting().pending.Get(id); w == nil || w.sort != agentpb.Pending_REQUEST {
		return false, nil
	}
	c.Cancel(id)
	response := agent.Response{ID: agent.ID(id), Message: reply, Err: asTimeout(cause)}
	if c.current == nil {
		c.tell(response)
		return true, nil
	}
	return true, c.invoke(response)
}

// asTimeout gives a request one error for being late, whichever end noticed first.
func asTimeout(err error) error {
	if fault.ClassOf(err) == fault.Expired {
		return fault.Timeout.New("no reply in time: %v", err)
	}
	return err
}

func (c *cell) Cancel(id uint64) bool {
	ws := c.waiting()
	w := ws.pending.Get(id)
	if w == nil {
		return false
	}
	ws.pending.Delete(id)
	ws.bytes -= w.size
	if w.index >= 0 {
		heap.Remove(&ws.byDue, w.index)
	}
	if w.cancel != nil {
		w.cancel()
	}
	if w.sort == agentpb.Pending_FLUSH {
		ws.flushes.Delete(id)
		c.ep.WatchProgress(ws.flushes.Len() > 0)
	}
	return true
}

func (c *cell) After(d time.Duration, msg any) uint64 {
	w, ok := c.newWait(agentpb.Pending_TIMER), false
	if err := c.checkRoom(); err != nil {
		c.refuse(c.name, msg, err)
	} else if w.payload, ok = c.pack(msg); ok {
		c.addWait(w)
		c.schedule(w, c.h.after(d))
	}
	return w.id
}

func (c *cell) Request(to string, msg any, o *hosting.SendOptions) (uint64, error) {
	if o.Timeout <= 0 {
		return 0, fault.Invalid.New("a request to %s needs a time-out above zero", to)
	}
	if err := c.checkRoom(); err != nil {
		return 0, err
	}
	w := c.newWait(agentpb.Pending_REQUEST)
	w.to, o.Request = to, w.id
	if err := c.Send(to, msg, o); err != nil {
		return 0, err
	}
	c.addWait(w)
	c.schedule(w, c.h.after(o.Timeout))
	return w.id, nil
}

func (c *cell) Flush() uint64 {
	w := c.newWait(agentpb.Pending_FLUSH)
	if w.err = c.checkRoom(); w.err == nil {
		w.marks = c.ep.Marks()
	}
	c.addWait(w)
	return w.id
}

func (c *cell) Go(work func(context.Context) (any, error)) uint64 {
	w, ws := c.newWait(agentpb.Pending_WORK), c.waits
	c.addWait(w)
	if ws.working >= maxWork {
		w.err = fault.Full.New("%s has %d functions in the background, which is the limit", c.name, maxWork)
		c.schedule(w, 0)
		return w.id
	}
	ctx, cancel := context.WithCancel(context.Background())
	w.cancel = cancel
	ws.working++
	c.h.cfg.Runtime.Dispatcher.Schedule(func() {
		var result any
		var err error = fault.Interrupted
		defer c.post(func() {
			cancel()
			if ws.working--; ws.pending.Get(w.id) == w {
				w.cancel, w.result, w.err = nil, result, err
				c.schedule(w, c.h.after(0))
			}
		})
		err = fault.Guard(func() (err error) { result, err = work(ctx); return err })
	})
	return w.id
}

// dropWaits cancels everything that the agent waits for.
func (c *cell) dropWaits() {
	ws := c.waits
	if ws == nil {
		return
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

// waitHeap orders waits by when they are due, and then by when they were made.
type waitHeap []*wait

func (h waitHeap) Len() int { return len(h) }

func (h waitHeap) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].id < h[j].id
}

func (h waitHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *waitHeap) Push(x any) {
	w, _ := x.(*wait)
	w.index = len(*h)
	*h = append(*h, w)
}

func (h *waitHeap) Pop() any {
	last := len(*h) - 1
	w := (*h)[last]
	(*h)[last], w.index = nil, -1
	*h = (*h)[:last]
	return w
}
