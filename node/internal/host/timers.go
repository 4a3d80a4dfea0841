package host

import (
	"container/heap"
	"time"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/agentpb"
)

func (c *cell) After(d time.Duration, msg any) uint64 {
	w := c.newWait(agentpb.Pending_TIMER)
	var err error
	if w.payload, err = c.packTimer(msg); err != nil {
		c.refuse(c.name, msg, err)
	} else {
		c.addWait(w)
		c.schedule(w, c.h.after(d))
	}
	return w.id
}

func (c *cell) packTimer(msg any) (codec.Payload, error) {
	p, err := c.h.cfg.Types.Pack(msg, false)
	if err != nil {
		return p, err
	}
	if size, limit := p.Size(), c.h.transport.Limits().Message; size > limit {
		return p, fault.TooBig.New("a %s of %d bytes is over the limit of %d (limits.message)", p.Type.Name, size, limit)
	}
	return p, c.checkRoom()
}

func (c *cell) schedule(w *wait, due int64) {
	if w.due = due; w.index >= 0 {
		heap.Fix(&c.waits.byDue, w.index)
	} else {
		heap.Push(&c.waits.byDue, w)
	}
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
