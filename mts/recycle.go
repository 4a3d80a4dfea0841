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
	// Borrows only marks the type, and is never called.
	Borrows()
}

// stockSize is how many envelopes a sender keeps before it shares them.
const stockSize = 128

type stock struct{ envelopes []*Envelope }

var (
	stocks      sync.Pool // of *stock, none of them empty
	emptyStocks = sync.Pool{New: func() any { return new(stock) }}
	scratches   = sync.Pool{New: func() any { return new([codec.Small]byte) }}
)

// Spares hands out envelopes, to the transport and to the links' decoder. The zero
// value is ready. It is not safe for concurrent use.
type Spares struct {
	// Those in used may still refer to a small message. Either may be nil.
	ready, used *stock
}

// Arrived returns an envelope for a message that a link has read. It copies a
// payload of up to [codec.Small] bytes, and keeps a larger one.
func (s *Spares) Arrived(ch *Channel, seq uint64, p *codec.Payload, h *Header) *Envelope {
	e := s.take(ch, p, h, overhead+p.Size()+h.size())
	e.Seq, e.remote = seq, true
	return e
}

// ArrivedAgain is [Spares.Arrived] for a copy whose payload came with an earlier
// one. A large one is in memory already, and is not counted again.
func (s *Spares) ArrivedAgain(ch *Channel, seq uint64, p *codec.Payload, h *Header) *Envelope {
	e := s.Arrived(ch, seq, p, h)
	if size := p.Size(); size > codec.Small {
		e.size -= int32(size - codec.Small - 1) // so that it does not pass for plain
	}
	return e
}

func (s *Spares) take(ch *Channel, p *codec.Payload, h *Header, size int) (e *Envelope) {
	if s.ready != nil && len(s.ready.envelopes) > 0 || s.restock() {
		all := s.ready.envelopes
		last := len(all) - 1
		e, all[last], s.ready.envelopes = all[last], nil, all[:last]
	} else {
		e = new(Envelope)
	}
	e.Channel, e.size = ch, int32(size)
	e.payload().Set(p)
	e.setHeader(h)
	return e
}

// restock reports whether it found any envelopes. They were last on another core
// or long ago, so it cleans them in one loop, in which the cache misses overlap.
func (s *Spares) restock() bool {
	if s.used != nil && len(s.used.envelopes) > 0 {
		s.ready, s.used = s.used, s.ready
	} else if shared, ok := stocks.Get().(*stock); ok {
		s.ready.share()
		s.ready = shared
	} else {
		return false
	}
	for _, e := range s.ready.envelopes {
		e.Seq, e.remote, e.tracked, e.share = 0, false, false, nil
		e.payload().Clear()
		if e.header.Load() != nil {
			e.header.Store(nil)
		}
	}
	return true
}

// plain reports whether e holds so little that it need not be cleaned at once.
func (e *Envelope) plain() bool {
	h := e.header.Load()
	return e.size <= overhead+codec.Small && (h == nil || !h.Receipt && h.Attributes == nil) && !e.tracked && !e.Withdrawn()
}

// add takes any envelope, and addPlain does not touch one.
func (s *Spares) add(e *Envelope) {
	if !e.plain() {
		e.header.Store(nil)
		e.payload().Clear()
	}
	s.addPlain(e)
}

func (s *Spares) addPlain(e *Envelope) {
	if s.used == nil || len(s.used.envelopes) == stockSize {
		s.used.share()
		s.used, _ = emptyStocks.Get().(*stock)
	}
	s.used.envelopes = append(s.used.envelopes, e)
}

func (s *Spares) share() {
	s.ready.share()
	s.used.share()
	*s = Spares{}
}

func (s *stock) share() {
	switch {
	case s == nil:
	case len(s.envelopes) == 0:
		emptyStocks.Put(s)
	default:
		stocks.Put(s)
	}
}
