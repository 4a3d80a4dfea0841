package observe

import (
	"maps"
	"sync"

	"github.com/rove-agents/rove/mts"
)

// Beyond these, one receiver's arrivals take a repetition for a new message.
const (
	maxSenders = 4096
	maxEarly   = 1 << 14
)

// arrivals tells the messages that reach one ReceiveLink from their repetitions.
type arrivals struct {
	mu      sync.Mutex
	senders map[uint64]*progress // by incarnation
}

type progress struct {
	next  uint64 // all below have come
	early map[uint64]bool
}

// onArrival returns next, and before that calls f for each message that is new.
func onArrival(next mts.ReceiveLink, f func([]*mts.Envelope)) mts.ReceiveLink {
	seen := new(arrivals)
	return mts.FrameFunc(func(frame *mts.Frame) {
		if fresh := seen.sift(frame); len(fresh) > 0 {
			f(fresh)
		}
		next.Receive(frame)
	})
}

func (a *arrivals) sift(f *mts.Frame) (fresh []*mts.Envelope) {
	if len(f.Envelopes) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	p := a.senders[f.Channel.Incarnation]
	if p == nil {
		if a.senders == nil || len(a.senders) == maxSenders {
			a.senders = map[uint64]*progress{}
		}
		p = new(progress)
		a.senders[f.Channel.Incarnation] = p
	}
	if f.Low > p.next {
		maps.DeleteFunc(p.early, func(seq uint64, _ bool) bool { return seq < f.Low })
		p.advance(f.Low)
	}
	for _, e := range f.Envelopes {
		if p.note(e.Seq) && !e.Withdrawn() {
			fresh = append(fresh, e)
		}
	}
	return fresh
}

// note reports whether seq comes for the first time.
func (p *progress) note(seq uint64) bool {
	switch {
	case seq < p.next || p.early[seq]:
		return false
	case seq == p.next:
		p.advance(seq + 1)
	case p.early == nil:
		p.early = map[uint64]bool{seq: true}
	case len(p.early) < maxEarly:
		p.early[seq] = true
	}
	return true
}

func (p *progress) advance(to uint64) {
	for p.next = to; p.early[p.next]; p.next++ {
		delete(p.early, p.next)
	}
	if len(p.early) == 0 {
		p.early = nil
	}
}
