package clock

import (
	"container/heap"
	"time"
)

// Virtual is a clock that moves only when it is stepped, and runs due
// functions on the goroutine that steps it: by time, then in the order in
// which they were set. It is not safe for concurrent use.
type Virtual struct {
	now    time.Time
	set    uint64
	events eventHeap
}

// NewVirtual returns a clock that stands at the start of the year 2000.
func NewVirtual() *Virtual {
	return &Virtual{now: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)}
}

// Now returns the time of the last step.
func (v *Virtual) Now() time.Time { return v.now }

// AfterFunc schedules f for a later step.
func (v *Virtual) AfterFunc(d time.Duration, f func()) Timer {
	v.set++
	e := &event{due: v.now.Add(max(d, 0)).UnixNano(), order: v.set, run: f}
	heap.Push(&v.events, e)
	return e
}

// Step runs the next function that is due by limit. If there is none it moves
// the clock to limit and returns false.
func (v *Virtual) Step(limit time.Time) bool {
	for len(v.events) > 0 && v.events[0].due <= limit.UnixNano() {
		e, _ := heap.Pop(&v.events).(*event)
		if run := e.run; e.Stop() {
			v.now = time.Unix(0, e.due).UTC()
			run()
			return true
		}
	}
	if limit.After(v.now) {
		v.now = limit
	}
	return false
}

// Advance runs everything that falls due in the next d.
func (v *Virtual) Advance(d time.Duration) {
	for limit := v.now.Add(d); v.Step(limit); {
	}
}

type event struct {
	due   int64
	order uint64
	run   func()
}

func (e *event) Stop() bool {
	pending := e.run != nil
	e.run = nil
	return pending
}

type eventHeap []*event

func (h eventHeap) Len() int      { return len(h) }
func (h eventHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h eventHeap) Less(i, j int) bool {
	return h[i].due < h[j].due || h[i].due == h[j].due && h[i].order < h[j].order
}

func (h *eventHeap) Push(x any) {
	e, _ := x.(*event)
	*h = append(*h, e)
}

func (h *eventHeap) Pop() any {
	last := len(*h) - 1
	e := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return e
}
