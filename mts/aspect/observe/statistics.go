package observe

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/mts"
)

// Statistics is the report of "statistics": what it has counted since it was added.
// Nodes' own messages, such as the steps of a move, are among them.
type Statistics struct {
	// Sent is what the SendLinks accepted, and Refused what they did not.
	Sent    Count  `json:"sent"`
	Refused uint64 `json:"refused"`
	// Returned were sent, and failed.
	Returned uint64 `json:"returned"`
	// Forwarded is what each type of link was given, repetitions included.
	Forwarded map[string]Count `json:"forwarded"`
	// Received is what reached the ReceiveLinks, repetitions included.
	Received Count `json:"received"`
	// Sizes counts the messages sent by the least power of two that holds their size.
	Sizes map[uint64]uint64 `json:"sizes"`
	// Queues has the present lengths of "send", "destination", "pending" and
	// "mailboxes", which [mts.Queues] explains.
	Queues map[string]int `json:"queues"`
}

// Count is a number of messages, and their bytes as [mts.Envelope.Size] gives them.
type Count struct {
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

func (c *Count) add(batch ...*mts.Envelope) {
	c.Messages += uint64(len(batch))
	for _, e := range batch {
		c.Bytes += uint64(e.Size())
	}
}

func newStatistics(_ struct{}, env mts.Env) (mts.Aspect, error) {
	s := &statistics{registry: env.Registry, forwarded: map[string]*counter{}}
	return mts.Aspect{
		Pace: mts.Prompt, SendLink: s.sendLink, DestinationLink: s.destinationLink, ReceiveLink: s.receiveLink,
		Failed: func(mts.Agent, *mts.Envelope, error) { s.returned.Add(1) },
		Report: func() any { return s.report() },
	}, env.Metrics.Register(newCollector(s.report))
}

type statistics struct {
	registry          mts.Registry
	sent, received    counter
	refused, returned atomic.Uint64
	sizes             [33]atomic.Uint64

	mu        sync.Mutex
	forwarded map[string]*counter
}

type counter struct{ messages, bytes atomic.Uint64 }

func (c *counter) add(batch ...*mts.Envelope) {
	var sum Count
	sum.add(batch...)
	c.messages.Add(sum.Messages)
	c.bytes.Add(sum.Bytes)
}

func (c *counter) read() Count { return Count{c.messages.Load(), c.bytes.Load()} }

func (s *statistics) sendLink(_ mts.Agent, next mts.SendLink) mts.SendLink {
	return mts.SendLinkFunc(func(e *mts.Envelope) error {
		if err := next.Send(e); err != nil {
			s.refused.Add(1)
			return err
		}
		s.sent.add(e)
		s.sizes[bits.Len32(uint32(e.Size()-1))].Add(1)
		return nil
	})
}

func (s *statistics) destinationLink(_, _, link string, next mts.DestinationLink) mts.DestinationLink {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.forwarded[link]
	if c == nil {
		c = new(counter)
		s.forwarded[link] = c
	}
	return mts.Forwarding(next, func(f *mts.Frame) {
		c.add(f.Envelopes...)
		next.Forward(f)
	})
}

func (s *statistics) receiveLink(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
	return mts.FrameFunc(func(f *mts.Frame) {
		s.received.add(f.Envelopes...)
		next.Receive(f)
	})
}

func (s *statistics) report() Statistics {
	q := s.registry.Queues()
	r := Statistics{
		Sent: s.sent.read(), Refused: s.refused.Load(), Returned: s.returned.Load(), Received: s.received.read(),
		Forwarded: map[string]Count{}, Sizes: map[uint64]uint64{},
		Queues: map[string]int{"send": q.Send, "destination": q.Destination, "pending": q.Pending, "mailboxes": q.Mailboxes},
	}
	for i := range s.sizes {
		if n := s.sizes[i].Load(); n > 0 {
			r.Sizes[1<<i] = n
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for link, c := range s.forwarded {
		r.Forwarded[link] = c.read()
	}
	return r
}
