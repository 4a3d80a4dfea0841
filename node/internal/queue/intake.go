package queue

import (
	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/fault"
)

// takeMail reports whether there may be more that it could take.
func (q *Queue) takeMail() bool {
	p := q.post
	var full error // one for a run of letters
	for range stride {
		l := p.Peek()
		if l == nil {
			return false
		}
		open, err := q.store.open()
		size := sizeOf(l)
		switch {
		case err != nil:
			p.Done(err)
		case !open:
			return false
		case size > int64(q.settings.Bytes):
			p.Done(fault.TooBig.New("a %s that counts for %d bytes is over the limit of queue %s, %v", l.Type, size, p.Name(), q.settings.Bytes))
		case q.hasRoom(size):
			q.admit(newItem(l, q.now, q.settings.TTL))
		case q.settings.Full == queue.Wait:
			return false
		case q.settings.Full == queue.Drop && l.Request == 0:
			q.counters.Dropped++
			p.Done(nil)
		default:
			if full == nil {
				full = fault.Full.New("queue %s is full: it takes %d messages and %v", p.Name(), q.settings.Messages, q.settings.Bytes)
			}
			q.counters.Returned++
			p.Done(full)
		}
	}
	return true
}

func (q *Queue) hasRoom(size int64) bool {
	held := q.store.held()
	return !load{held.messages + 1, held.bytes + size}.exceeds(q.settings.Messages, q.settings.Bytes)
}

func (q *Queue) admit(it *item, err error) {
	if err != nil {
		q.post.Done(err)
		return
	}
	q.counters.Taken++
	q.store.add(it)
}
