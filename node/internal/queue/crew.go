package queue

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/ring"
)

const (
	// reviewEvery is how often consumers that have work are looked at.
	reviewEvery = int64(100 * time.Millisecond)
	// grace is how long a consumer seems gone before its work is taken back. Word of
	// a move, and the last outcomes of one that has stopped, arrive well within it.
	grace = int64(time.Second)
	// maxRun is how many letters in a row go to one consumer.
	maxRun = 64
	// maxUnreported is how many messages an agent handles before it acknowledges any.
	maxUnreported = 256
)

// crew is a queue's consumers.
type crew struct {
	q         *Queue
	all       map[string]*consumer
	last      *consumer            // of the last outcome
	line      ring.Ring[*consumer] // those that may have credit, in turn
	listeners []hosting.Listener
	flying    int // letters whose outcome is open
	reviewed  int64
	doubtful  bool // a consumer gets no work until a review
}

type consumer struct {
	name        string
	incarnation uint64
	credit      int // 0 once it no longer listens
	batch       int // the most that it may finish without saying so
	flights     ring.Ring[flight]
	open        int   // of those
	heard       int64 // about when it last began on something
	goneSince   int64
	resting     bool // until the next review
	stalled     bool // it has run out of time, and not been heard since
	givenUp     bool // the outcomes of that are still to come
	blamed      bool // one of its letters has paid for its death
	inLine      bool
}

// flight is a letter that was forwarded. It has no item once that was taken back.
type flight struct {
	number uint64
	item   *item
	ended  bool
}

func (c *consumer) free() int {
	if c.resting || c.stalled || c.givenUp || c.goneSince != 0 {
		return 0
	}
	return max(0, c.credit-c.open)
}

func (w *crew) enlist(c *consumer) {
	if !c.inLine && c.free() > 0 {
		c.inLine = true
		w.line.Push(c)
	}
}

func (w *crew) consumer(name string) *consumer {
	if w.all == nil {
		w.all = map[string]*consumer{}
	}
	if w.all[name] == nil {
		w.all[name] = &consumer{name: name, batch: 1}
	}
	return w.all[name]
}

// demand returns the credit that is free, and how many consumers have no work.
func (w *crew) demand() (credit, idle int) {
	for i := range w.line.Len() {
		c := *w.line.At(i)
		if credit += c.free(); c.open == 0 && c.free() > 0 {
			idle++
		}
	}
	return credit, idle
}

// dispatch hands out work in turn, and reports whether there may be more to.
func (w *crew) dispatch() bool {
	ready, sent := w.q.store.ready(), 0
	for passed := 0; ready.len() > 0 && passed < w.line.Len(); {
		if sent >= stride {
			return true
		}
		share := min(maxRun, max(1, ready.len()/w.line.Len()))
		c := w.line.Pop()
		n := 0
		for n < share && c.free() > 0 && ready.len() > 0 && (c.open == 0 || !ready.first().suspect) {
			w.forward(c, ready.first())
			n++
		}
		c.inLine = false
		if w.enlist(c); n > 0 {
			sent, passed = sent+n, 0
		} else if c.inLine {
			passed++
		}
	}
	return false
}

func (w *crew) forward(c *consumer, it *item) {
	q := w.q
	if q.store.take(it); it.expired(q.now) {
		q.kill(it, errExpired)
		return
	}
	l, attributes := it.letter, it.letter.Attributes
	if it.failures > 0 || attributes[hosting.AttemptAttribute] != "" {
		l.Attributes = map[string]string{}
		maps.Copy(l.Attributes, attributes)
		l.Attributes[hosting.AttemptAttribute] = strconv.Itoa(int(it.failures) + 1)
	}
	l.More = q.store.ready().len() > 0 || q.store.deep()
	number, err := q.post.Forward(c.name, l)
	switch l.Attributes = attributes; {
	case err == nil:
		if c.open == 0 {
			c.heard, c.blamed = 0, false
		}
		c.flights.Push(flight{number: number, item: it})
		c.open++
		w.flying++
	case errors.Is(err, fault.Full):
		c.resting, w.doubtful = true, true
		q.store.giveBack(it)
	default:
		q.fail(it, err)
	}
}

// review follows the listeners, and takes work back from consumers that are gone or hang.
func (w *crew) review() {
	q, listeners := w.q, w.q.post.Listeners()
	same := len(listeners) == len(w.listeners) && (len(listeners) == 0 || &listeners[0] == &w.listeners[0])
	if same && q.now < w.nextReview() && q.now >= w.reviewed {
		return
	}
	if !same {
		for _, c := range w.all {
			c.credit = 0
		}
		for _, l := range listeners {
			c := w.consumer(l.Name)
			c.credit, c.batch = l.Credit, min((l.Credit+1)/2, maxUnreported)
		}
	}
	w.listeners, w.reviewed, w.doubtful, w.last = listeners, q.now, false, nil
	for _, name := range slices.Sorted(maps.Keys(w.all)) {
		c := w.all[name]
		if c.credit == 0 && c.open == 0 {
			delete(w.all, name)
			continue
		}
		c.resting = false
		w.checkLife(c)
		w.checkTime(c)
		w.enlist(c)
	}
}

func (w *crew) nextReview() int64 {
	if w.flying == 0 && !w.doubtful {
		return never
	}
	return w.reviewed + reviewEvery
}
