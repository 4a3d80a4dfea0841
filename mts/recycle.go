package mts

import (
	"sync"

	"github.com/rove-agents/rove/internal/codec"
)

// Envelopes and their small payloads are used again, since otherwise collecting
// them takes nearly half of a busy node's time. Only one that nobody can still
// hold is: it was transmitted once and handled without trouble, on a node that
// has no aspect, and whose links are all Borrowers.

// Borrower is a [Link] that is done with an envelope by the time that the
// receiver can have read its message.
type Borrower interface {
	Link
	Borrows()
}

// spareChain is how many envelopes a sender keeps before it shares them.
const spareChain = 256

var (
	chains    sync.Pool // of *Envelope, each the head of a chain
	scratches = sync.Pool{New: func() any { return new([codec.Small]byte) }}
)

// Spares hands out envelopes. The zero value is ready. It is not safe for
// concurrent use.
type Spares struct {
	// Two chains, linked through alone. Were they one, it could grow without end.
	head, back *Envelope
	added      int // to back
}

// Arrived returns an envelope for a message that a link has read. It copies a
// payload of up to [codec.Small] bytes, and keeps a larger one.
func (s *Spares) Arrived(ch *Channel, seq uint64, p *codec.Payload, h *Header) *Envelope {
	e := s.take(ch, p, h, overhead+p.Size()+h.size())
	e.Seq, e.remote = seq, true
	return e
}

func (s *Spares) take(ch *Channel, p *codec.Payload, h *Header, size int) *Envelope {
	e := s.head
	if e == nil {
		e, s.back, s.added = s.back, nil, 0
	}
	if e == nil {
		if e, _ = chains.Get().(*Envelope); e == nil {
			e = new(Envelope)
		}
	}
	s.head = e.alone[0]
	e.alone[0], e.Channel, e.size, e.released, e.remote = nil, ch, int32(size), false, false
	e.Payload.Set(p)
	e.setHeader(h)
	return e
}

func (s *Spares) add(e *Envelope) {
	if e.header.Load() != nil {
		e.header.Store(nil)
	}
	e.Payload.Clear()
	e.Channel, e.alone[0], s.back = nil, s.back, e
	if s.added++; s.added == spareChain {
		chains.Put(s.back)
		s.back, s.added = nil, 0
	}
}

func (s *Spares) share() {
	for _, chain := range [...]*Envelope{s.head, s.back} {
		if chain != nil {
			chains.Put(chain)
		}
	}
	*s = Spares{}
}
