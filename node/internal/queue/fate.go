package queue

import (
	"cmp"
	"sort"
	"time"

	"github.com/rove-agents/rove/internal/backoff"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
	"github.com/rove-agents/rove/internal/sqlqueue"
	"github.com/rove-agents/rove/proto/agentpb"
)

var errExpired = fault.Expired.New(sqlqueue.CauseExpired)

func (w *crew) checkLife(c *consumer) {
	incarnation, reachable := w.q.post.Life(c.name)
	lost := incarnation != 0 && c.incarnation != 0 && incarnation != c.incarnation
	if c.incarnation = cmp.Or(incarnation, c.incarnation); incarnation != 0 && reachable {
		c.goneSince = 0
	} else {
		c.goneSince, w.doubtful = cmp.Or(c.goneSince, w.q.now), true
		lost = lost || w.q.now-c.goneSince >= grace
	}
	if lost && c.open > 0 {
		c.givenUp = true
		w.q.post.GiveUp(c.name)
	}
}

// checkTime leaves the letters of a consumer that hangs in their channel, where they
// use up its credit, and gives their work to others.
func (w *crew) checkTime(c *consumer) {
	q, limit := w.q, w.q.settings.Timeout
	if c.heard = cmp.Or(c.heard, q.now); limit == 0 || c.open == 0 || c.stalled || c.goneSince != 0 || c.givenUp ||
		time.Duration(q.now-c.heard)/time.Duration(min(c.open, c.batch)) < limit {
		return
	}
	c.stalled = true
	for i := range c.flights.Len() {
		f := c.flights.At(i)
		switch it := f.item; {
		case it == nil:
		case i == 0:
			q.fail(it, fault.Timeout.New("%s did not finish it within the timeout of %v", c.name, limit))
		default:
			it.suspect = true
			q.store.giveBack(it)
		}
		f.item = nil
	}
}

func (w *crew) outcome(to string, number uint64, err error) {
	c := w.last
	if c == nil || c.name != to {
		if c = w.all[to]; c == nil {
			return
		}
		w.last = c
	}
	it, found := c.land(number)
	if !found {
		return
	}
	w.flying--
	if c.heard = 0; c.open == 0 {
		c.stalled, c.givenUp = false, false
	}
	switch {
	case it == nil:
	case err == nil:
		w.q.counters.Finished++
		w.q.store.finish(it)
	default:
		w.failed(c, it, err)
	}
	w.enlist(c)
}

// land ends a flight, and returns its item.
func (c *consumer) land(number uint64) (it *item, found bool) {
	i, n := 0, c.flights.Len()
	if n > 0 && c.flights.At(0).number != number {
		i = sort.Search(n, func(i int) bool { return c.flights.At(i).number >= number })
	}
	if i == n || c.flights.At(i).number != number || c.flights.At(i).ended {
		return nil, false
	}
	it = c.flights.At(i).item
	*c.flights.At(i) = flight{number: number, ended: true}
	for c.open--; c.flights.Len() > 0 && c.flights.At(0).ended; {
		c.flights.Pop()
	}
	return it, true
}

// failed charges an attempt only for work that the consumer has begun. It takes its
// work in order, so of all that it had when it died, that is known only of the first.
func (w *crew) failed(c *consumer, it *item, err error) {
	q := w.q
	switch class := fault.ClassOf(err); {
	case class == fault.Expired && it.letter.Deadline != 0:
		q.kill(it, errExpired)
	case class == fault.Stopped || class == fault.Unreachable || class == fault.UnknownName:
		c.resting, w.doubtful = true, true
		q.store.giveBack(it)
	case class == fault.OutcomeUnknown && c.blamed:
		it.suspect = true
		q.store.giveBack(it)
	case class == fault.OutcomeUnknown:
		it.suspect, c.blamed = true, true
		q.fail(it, err)
	default:
		q.fail(it, err)
	}
}

// fail uses up one of an item's attempts.
func (q *Queue) fail(it *item, err error) {
	if it.failures++; int(it.failures) >= q.settings.Attempts {
		q.kill(it, err)
		return
	}
	it.due = q.now + int64(backoff.After(int(it.failures), q.settings.Backoff, q.settings.MaxBackoff))
	q.counters.Retried++
	q.store.retry(it, causeOf(err))
}

// kill makes an item dead, and fails the request that it may be.
func (q *Queue) kill(it *item, err error) {
	if l := it.letter; l.Request != 0 && (!it.expired(q.now) || q.settings.TTL > 0) {
		// Should this fail too, the caller still has its time-out.
		_ = q.post.Send(l.Caller, &agentpb.Outcome{Fault: fault.Encode(err)}, &hosting.SendOptions{Answers: l.Request})
	}
	q.store.bury(it, causeOf(err))
}

// evict makes dead work, which the queue cannot keep, a dead letter of the node.
func (q *Queue) evict(it *item) {
	it.letter.Request = 0
	q.counters.Evicted++
	q.post.Bury(it.letter, fault.HandlerFailed.New("it was dead in queue %s, which could not keep it: %s", q.post.Name(), it.cause))
}
