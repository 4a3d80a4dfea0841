package host

import (
	"math"
	"time"

	"github.com/rove-agents/rove/mts"
)

// moreWait is how long an agent leaves other queues' work for a queue of higher
// priority that has said that it has more. Another listener may be given that.
const moreWait = 50 * time.Millisecond

// listening is how an agent takes work from queues. Its other mail comes first.
type listening struct {
	queues map[string]*listen
	ranked bool // their priorities differ
	// awaited is the queue whose next work is on its way, until then.
	awaited *listen
	until   int64
	alarm   bool
}

type listen struct {
	credit, priority int
	done             int // since the last acknowledgement
}

func (l *listening) set(queue string, to *listen) {
	if l.queues == nil {
		l.queues = map[string]*listen{}
	}
	if l.queues[queue] = to; to == nil {
		delete(l.queues, queue)
	}
	l.ranked, l.awaited = false, nil
	var last *listen
	for _, q := range l.queues {
		if l.ranked = last != nil && last.priority != q.priority; l.ranked {
			return
		}
		last = q
	}
}

func (l *listening) rank(e *mts.Envelope) int {
	if q := l.queues[e.Channel.From]; q != nil {
		return q.priority
	}
	return math.MaxInt
}

// takeWork is takeMail for an agent that listens.
func (c *cell) takeWork(l *listening) bool {
	e := c.ep.Next()
	if e != nil && l.ranked {
		var rank int
		if e, rank = c.ep.NextBy(l.rank, math.MaxInt, maxSearch); c.leavesForMore(l, rank) {
			return false
		}
	}
	if e == nil {
		return false
	}
	q, more := l.queues[e.Channel.From], e.Header().More
	if c.takeEnvelope(e); q == nil {
		return true
	}
	if l.ranked && more {
		l.awaited, l.until = q, c.h.after(moreWait)
	} else if l.awaited == q {
		l.awaited = nil
	}
	// Credit returns before it has run out, so that the next work is here in time.
	if q.done++; 2*q.done >= q.credit {
		q.done = 0
		c.ep.Acknowledge()
	}
	return true
}

// leavesForMore reports whether work of this rank is to wait. NextBy has then left
// the mailbox so that new mail wakes the agent.
func (c *cell) leavesForMore(l *listening, rank int) bool {
	if l.awaited == nil || rank >= l.awaited.priority {
		return false
	}
	left := time.Duration(l.until - c.h.after(0))
	if left > 0 && !l.alarm {
		l.alarm = true
		c.h.cfg.Clock.AfterFunc(left, func() { c.post(func() { l.alarm = false }) })
	}
	return left > 0
}
