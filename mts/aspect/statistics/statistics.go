// Package statistics is an aspect that counts a node's messages.
package statistics

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/mts"
)

// Report is what the aspect has counted since its node started. Nodes' own
// messages, such as the steps of a move, are among them.
type Report struct {
	// Sent is what the SendLinks accepted, and Refused what they did not.
	Sent    Count  `json:"sent"`
	Refused uint64 `json:"refused"`
	// Forwarded is what each type of link was given, repetitions included.
	Forwarded map[string]Count `json:"forwarded"`
	// Received is what reached the ReceiveLinks, repetitions included.
	Received Count `json:"received"`
	// Sizes counts the messages sent by the power of two that their size is below.
	Sizes map[uint64]uint64 `json:"sizes"`
}

// Count is a number of messages, and their bytes as [mts.Envelope.Size] gives them.
type Count struct {
	Messages uint64 `json:"messages"`
	Bytes    uint64 `json:"bytes"`
}

// Plugin returns the aspect type "statistics", which has no settings. Its
// report is a [Report].
func Plugin() mts.Plugin[mts.Aspect] {
	return mts.NewPlugin("statistics", func(struct{}, mts.Env) (mts.Aspect, error) {
		s := &statistics{forwarded: map[string]*counter{}}
		return mts.Aspect{
			Pace: mts.Prompt, SendLink: s.sendLink, DestinationLink: s.destinationLink, ReceiveLink: s.receiveLink,
			Report: func() any { return s.report() },
		}, nil
	})
}

type statistics struct {
	sent, received counter
	refused        atomic.Uint64
	sizes          [33]atomic.Uint64

	mu        sync.Mutex
	forwarded map[string]*counter
}

type counter struct{ messages, bytes atomic.Uint64 }

func (c *counter) add(batch ...*mts.Envelope) {
	bytes := 0
	for _, e := range batch {
		bytes += e.Size()
	}
	c.messages.Add(uint64(len(batch)))
	c.bytes.Add(uint64(bytes))
}

func (c *counter) read() Count { return Count{c.messages.Load(), c.bytes.Load()} }

func (s *statistics) sendLink(_ mts.Agent, next mts.SendLink) mts.SendLink {
	return mts.SendLinkFunc(func(e *mts.Envelope) error {
		if err := next.Send(e); err != nil {
			s.refused.Add(1)
			return err
		}
		s.sent.add(e)
		s.sizes[bits.Len32(uint32(e.Size()))].Add(1)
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

func (s *statistics) report() Report {
	r := Report{
		Sent: s.sent.read(), Refused: s.refused.Load(), Received: s.received.read(),
		Forwarded: map[string]Count{}, Sizes: map[uint64]uint64{},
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
