package mts

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/ring"
	"github.com/rove-agents/rove/internal/table"
)

// A receiver that wants only the latest messages gets few of them in its channel.
// The rest wait beside it, where they have no number yet, so the oldest can be
// dropped and the sender is not paused for them. Any other message to that receiver
// first moves them into the channel, which keeps the order.

// latestBytes is from where a channel takes no more such messages.
const latestBytes = 64 << 10

type spills struct {
	mu   sync.Mutex
	byTo table.Table[string, *spill]
	some atomic.Bool // any message waits
}

type spill struct {
	to      string
	waiting ring.Ring[Fanout]
	bytes   int
	keep    int
	room    int    // how many messages the channel may have
	dropped uint64 // of which the receiver has yet to be told
}

func (f *Fanout) size() int { return overhead + f.payload.Size() }

// SendLatest is [Fanout.Send] to a receiver for which about keep messages may wait.
// It returns how many older ones it has dropped.
func (f *Fanout) SendLatest(to string, keep int) (dropped int, err error) {
	ep := f.ep
	if ep.hold != nil { // what waits beside a channel is in no checkpoint
		return 0, f.Send(to)
	}
	if ep.spills.Load() == nil {
		ep.spills.CompareAndSwap(nil, new(spills))
	}
	all := ep.spills.Load()
	all.mu.Lock()
	defer all.mu.Unlock()
	s, room := all.byTo.Get(to), max(1, keep/2)
	if s == nil {
		if ep.out.hasRoom(to, room) {
			if err := f.send(to, f.header); !errors.Is(err, fault.Full) {
				return 0, err
			}
		}
		s = &spill{to: to}
		all.byTo.Put(to, s)
		all.some.Store(true)
		ep.out.keepTicking()
	}
	s.room, s.keep = max(s.room, room), max(s.keep, keep) // of several subscriptions, the largest
	s.waiting.Push(*f)
	s.resize(ep, f.size())
	all.refill(ep, s, false)
	for s.waiting.Len() > max(1, s.keep-s.room) || s.waiting.Len() > 1 && (s.bytes > ep.t.limits.Load().Window || ep.t.Crowded()) {
		s.pop(ep)
		s.dropped++
		dropped++
	}
	return dropped, nil
}

func (s *spill) resize(ep *Endpoint, by int) {
	s.bytes += by
	ep.t.outbound.Add(int64(by))
}

func (s *spill) pop(ep *Endpoint) {
	oldest := s.waiting.Pop()
	s.resize(ep, -oldest.size())
}

func (o *outbox) keepTicking() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.list()
}

func (o *outbox) hasRoom(to string, messages int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	b := o.backlogs.Get(to)
	return b == nil || b.queue.Len() < messages && b.bytes < latestBytes
}

// refill moves messages into the channel: those that it has room for or, with
// flush, all. What is then refused comes back to the sender.
func (all *spills) refill(ep *Endpoint, s *spill, flush bool) {
	for s.waiting.Len() > 0 && (flush || ep.out.hasRoom(s.to, s.room)) {
		f := s.waiting.At(0)
		h := f.header
		if s.dropped > 0 {
			h = new(*cmp.Or(h, &noHeader))
			h.Dropped = s.dropped
		}
		switch err := f.send(s.to, h); {
		case err == nil:
			s.dropped = 0
		case !flush && errors.Is(err, fault.Full):
			return
		default:
			f.Return(s.to, 0, err)
		}
		s.pop(ep)
	}
	if s.waiting.Len() == 0 {
		all.byTo.Delete(s.to)
		all.some.Store(all.byTo.Len() > 0)
	}
}

// spilling returns nil unless some message waits beside a channel.
func (ep *Endpoint) spilling() *spills {
	if all := ep.spills.Load(); all != nil && all.some.Load() {
		return all
	}
	return nil
}

func (all *spills) flush(ep *Endpoint, to string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byTo.Get(to); s != nil {
		all.refill(ep, s, true)
	}
}

// Refill is called at the start of each of the agent's turns.
func (ep *Endpoint) Refill() { ep.refill(false) }

func (ep *Endpoint) refill(flush bool) {
	all := ep.spilling()
	if all == nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range all.byTo.Values() {
		all.refill(ep, s, flush)
	}
}

// dropSpills is for an endpoint that leaves without a snapshot.
func (ep *Endpoint) dropSpills() {
	if all := ep.spills.Swap(nil); all != nil {
		all.mu.Lock()
		defer all.mu.Unlock()
		for _, s := range all.byTo.Values() {
			s.resize(ep, -s.bytes)
		}
	}
}
